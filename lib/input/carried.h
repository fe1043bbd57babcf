/* SPDX-License-Identifier: MIT */
/*
 * What a merge carries over from the events that its selection leaves out: the names of threads, and
 * what is open where its window begins. It lies in a hidden file of each folder, as events that only
 * the model sees. docs/capture-format.md describes the file.
 */
#ifndef DSU_INPUT_CARRIED_H
#define DSU_INPUT_CARRIED_H

#include "base/units.h"
#include "input/input.h"

#define DSU_CARRIED_FILE ".dsutrace-state"
#define DSU_CARRIED_MAGIC "DSUSTAT1"

enum {
	DSU_CARRIED_HAS_BEGIN = 1 << 0,
	DSU_CARRIED_HAS_END = 1 << 1,
	DSU_CARRIED_HAS_LAST = 1 << 2,
};

/* Times are nanoseconds from the origin of the folder's clock. Records and a checksum follow. */
struct dsu_carried_head {
	char magic[8];
	uint64_t flags;
	/* These are the window, and the time of the input's last record. */
	int64_t begin, end, last;
};

/* The source's place and the event's name follow, each with a NUL, and then the values. */
struct dsu_carried_record {
	int64_t time;
	uint64_t order;
	uint32_t thread, generation;
	uint32_t field_count, context_count;
	uint32_t kind; /* enum dsu_carried_kind */
	uint32_t domain;
};

/* Its name follows, and then its string if it has one, each with a NUL. */
struct dsu_carried_value {
	uint64_t bits;
	uint32_t span;
	uint8_t type, size, is_hex, has_string;
};

/* This tells a source from the others of its folder. */
struct dsu_label dsu_carried_place(const struct dsu_source *source);

/* This lasts while a timeline is being opened. The caller frees @files.items. */
struct dsu_carried_files {
	DSU_VECTOR(struct dsu_carried_file) files;
	/* Every input's file has these. */
	uint64_t common_flags;
};

/* This reads the files of the inputs that are open. A damaged one is reported, and left out. */
void dsu_load_carried(struct dsu_opening *opening, struct dsu_carried_files *loaded);
/* This puts what was loaded on the timeline, once that has started and its clocks are aligned. */
void dsu_place_carried(struct dsu_timeline *timeline, const struct dsu_carried_files *loaded);

#endif
