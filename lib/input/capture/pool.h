/* SPDX-License-Identifier: MIT */
/* What the captures of one timeline share: catalogues, classes and a few descriptors. */
#ifndef DSU_INPUT_CAPTURE_POOL_H
#define DSU_INPUT_CAPTURE_POOL_H

#include <sys/stat.h>
#include "input/card.h"
#include "input/input.h"

#define DSU_OPEN_CAPTURES_MAX 64

struct dsu_capture_pool {
	struct dsu_table catalogs;
	/* These are the classes of each catalogue by id, and those of processes by their contents. */
	struct dsu_table classes_by_catalog, process_classes;
	/* Only these have a descriptor. The one that was opened first gives it up first. */
	struct dsu_capture *open[DSU_OPEN_CAPTURES_MAX];
	size_t open_max, next;
	/* A file is opened again from here, since the program may change its folder. */
	char *working_folder;
};

/* The streams go through a file side by side, and tell each other what is not theirs. */
struct dsu_seen_chunk {
	uint64_t offset, next;
	unsigned int slot;
};

struct dsu_capture_input {
	struct dsu_input input;
	struct dsu_card card;
	struct dsu_capture_pool *pool;
	dev_t device;
	ino_t inode;
	/* This goes before the card's name, and may be empty. */
	char *folder;
	/* For each catalogue, these are its classes by id. */
	const struct dsu_class ***classes;
	/* The table exists while any of the streams is being decoded. */
	struct dsu_seen_chunk *seen;
	size_t seen_count, decoders;
};

/* Gives the timeline's pool, which is made by the first call; NULL if memory is short. */
struct dsu_capture_pool *dsu_capture_pool_of(struct dsu_opening *opening);

/* This opens the capture of @input, which has its pool. */
struct dsu_error *dsu_pool_open(struct dsu_capture_input *input, const char *path,
				struct dsu_damage *damage);
/* This gives the capture a descriptor, which serves until the next call for another capture. */
struct dsu_error *dsu_pool_reopen(struct dsu_capture_input *input);
/* The caller closes the capture. */
void dsu_pool_forget(struct dsu_capture_input *input);

/* This fills in the classes of @input. It gives false if memory is short. */
bool dsu_pool_add_classes(struct dsu_capture_input *input, struct dsu_timeline *timeline);

#endif
