/* SPDX-License-Identifier: MIT */
/* The folder of a recording: claiming it, listing its parts in the manifest, and sealing it. */
#ifndef DSU_RECORD_FOLDER_H
#define DSU_RECORD_FOLDER_H

#include "capture/manifest.h"
#include "record/rank.h"

#define DSU_LTTNG_PART "lttng"
#define DSU_REFUSALS_PART "unpatched.txt"

/* All zeroes is one that has not been claimed. */
struct dsu_folder {
	const char *path;
	const struct dsu_rank *rank;
	/* While the folder is claimed, @fd holds a lock on it. */
	bool is_claimed;
	int fd;
	struct dsu_manifest_writer manifest;
	/* The first folder on the way to @path that did not exist, or NULL. */
	char *first_made;
	/* The recording that was there waits in a subfolder until the new one has started. */
	bool holds_replaced;
};

/* Makes a folder with the time in its name, and gives that name; NULL if memory is short. */
char *dsu_folder_default_name(void);

/* Makes the folder of @rank's plan, with a manifest. Of two recorders only one succeeds. */
struct dsu_error *dsu_folder_claim(struct dsu_folder *folder, const struct dsu_rank *rank);
/* After a failed start, this leaves everything as it was before the claim. */
void dsu_folder_undo(struct dsu_folder *folder);
/* After a good start, this deletes what --overwrite replaces. */
void dsu_folder_commit(struct dsu_folder *folder);

/* Creates a file and begins its part. Gives its descriptor, or -1 with errno set. */
int dsu_folder_create_part(struct dsu_folder *folder, const char *name);
/* Creates a subfolder for another tracer, and begins its part. */
struct dsu_error *dsu_folder_create_subfolder(struct dsu_folder *folder, const char *name);
/* Ends a part that is no capture: a file, or a subfolder with each file below it. */
struct dsu_error *dsu_folder_end_files(struct dsu_folder *folder, const char *name);
/* Opens each capture once, and seals the manifest. An error means that a reader will object. */
struct dsu_error *dsu_folder_seal(struct dsu_folder *folder);
/* From here on another recorder may replace the recording. */
void dsu_folder_release(struct dsu_folder *folder);

#endif
