/* SPDX-License-Identifier: MIT */
/*
 * Which events an input holds, so that none is read twice. A part is a file or a folder,
 * as a tracer wrote it. Its identity is a hash of its contents, and so is the same in every copy.
 * A merge leaves a hidden file in each folder that it writes, which names the parts behind it.
 */
#ifndef DSU_INPUT_ORIGIN_H
#define DSU_INPUT_ORIGIN_H

#include "capture/capture.h"

/* Sorted, without repeats. */
typedef DSU_VECTOR(uint64_t) dsu_numbers;

/* A part of a selection, other than its times. */
struct dsu_filter {
	/* This is a hash of the kind and of what the user typed. */
	uint64_t hash;
	/* The values are stored in files. */
	enum dsu_filter_kind {
		DSU_FILTER_CONDITION = 0,
		DSU_FILTER_SOURCES = 1,
		DSU_FILTER_EVENTS = 2,
		/* The field whose name has this hash is an integer from low to high. */
		DSU_FILTER_RANGE = 3,
	} kind;
	uint64_t field;
	int64_t low, high;
};

struct dsu_origin {
	/* It is empty for an input that has nothing to be known by. */
	dsu_numbers parts;
	bool is_merged;
	/* That merge wrote so many folders, and this one lies so many levels below its top. */
	uint64_t folders, depth;
	/* The size of its captures or streams. */
	uint64_t bytes;

	/* Whether a selection has left events out. The members that follow then say which are there. */
	bool is_narrowed;
	/* The first and the last event, in nanoseconds from the clock's zero. */
	int64_t first_ns, last_ns;
	/* Each event has passed all of these, in this merge or in an earlier one. */
	DSU_VECTOR(struct dsu_filter) filters;
	/* The sources that have events, by cluster and core, and hashes of those events' names. */
	dsu_numbers sources, events;
	/* The sources that a filter has left out. */
	dsu_numbers dropped_sources;

	/* What was wrong with the merge's inputs, in one warning, and what has been cut since. */
	struct dsu_damage inherited, own_damage;
};

/* These give false if memory is short. The caller frees @origin in any case. */
bool dsu_origin_of_capture(struct dsu_origin *origin, const char *path);
bool dsu_origin_of_file(struct dsu_origin *origin, const char *path);
bool dsu_origin_of_folder(struct dsu_origin *origin, const char *folder);
void dsu_origin_free(struct dsu_origin *origin);

/* Write the hidden file into @folder, whose streams are complete. @damage is the inputs'. */
struct dsu_error *dsu_origin_write(const struct dsu_origin *origin, const char *folder,
				   const struct dsu_damage *damage);

/* For a part that both have: whether @whole is sure to hold each event of it that @piece does. */
bool dsu_origin_covers(const struct dsu_origin *whole, const struct dsu_origin *piece);
/* Whether the two may have an event of a common part in common. */
bool dsu_origins_overlap(const struct dsu_origin *a, const struct dsu_origin *b);

/* Gives false if memory is short. */
bool dsu_numbers_add(dsu_numbers *set, uint64_t number);
bool dsu_numbers_are_subset(const dsu_numbers *part, const dsu_numbers *whole);

#endif
