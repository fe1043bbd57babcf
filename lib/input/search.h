/* SPDX-License-Identifier: MIT */
/* Finding the inputs under the paths that a user names. */
#ifndef DSU_INPUT_SEARCH_H
#define DSU_INPUT_SEARCH_H

#include "input/input.h"

struct dsu_found_manifest {
	char *path;
	/* Its folder lies below the path that the user has named. */
	bool in_subfolder;
};

/* All zeroes but for the timeline is an empty one. */
struct dsu_search {
	struct dsu_opening opening;
	DSU_VECTOR(struct dsu_found_manifest) manifests;
	/* By device and inode, so that what is named twice is read once. */
	struct dsu_table seen;
	/* The index of the path that is being searched. */
	size_t root;
	size_t found;
	/* Why the first input that could not be read at all was left out. */
	struct dsu_error *refusal;
};

/* This adds the candidates and the manifests under the next of the user's paths. */
struct dsu_error *dsu_search_under(struct dsu_search *search, const char *path);
/* One input that cannot be read does not take the others with it. This takes @err over. */
void dsu_search_leave_out(struct dsu_search *search, struct dsu_error *err, uint64_t bytes);
void dsu_search_free(struct dsu_search *search);

/* Once the inputs are open, this reports as damage what their manifests list and they lack. */
struct dsu_error *dsu_verify_recordings(struct dsu_search *search);

#endif
