/* SPDX-License-Identifier: MIT */
/*
 * What a format of trace implements. Adding one takes a folder with these operations, and a line
 * in registry.c.
 */
#ifndef DSU_INPUT_INPUT_H
#define DSU_INPUT_INPUT_H

#include "input/origin.h"
#include "timeline/timeline.h"

/* This is a file or a folder, under one of the user's paths, that a format has claimed. */
struct dsu_candidate {
	const struct dsu_input_ops *ops;
	char *path;
	/* This is how many characters at the start of @path spell the path that the user named. */
	size_t root_length;
	/* Which of the paths it lies under, and how deep. */
	size_t root;
	int depth;
	struct dsu_origin origin;
	/* Another holds all its events, so it is not read. */
	bool is_copy;
};

typedef DSU_VECTOR(struct dsu_candidate) dsu_candidates;

/* This lasts while a timeline's inputs are being opened. */
struct dsu_opening {
	/* It has the inputs of the formats that come earlier in the registry. */
	struct dsu_timeline *timeline;
	dsu_candidates candidates;
	/* A format may note here what it wants to find again. The values are not freed. */
	struct dsu_table notes;
};

/* A format keeps this within a struct of its own. */
struct dsu_input {
	const struct dsu_input_ops *ops;
	/* So much counts as damaged if the input has to be left out. */
	uint64_t bytes;
	/* add_feeds() sets this, unless the input is a card or a process, or has no events. */
	const struct dsu_time_base *base;
};

/* How surely something is in a format. */
enum {
	DSU_DETECT_NO,
	DSU_DETECT_BY_NAME = 50,
	DSU_DETECT_BY_CONTENTS = 100,
};

struct dsu_input_ops {
	const char *name;
	/* It can be read while it is being recorded. The other formats are left out until then. */
	bool can_grow;
	/*
	 * Scores how surely the regular file or the folder at @path is in this format; the highest
	 * score wins. Any number of files may lie in a folder, so only one that @is_named by the
	 * user is worth reading for this.
	 */
	int (*detect)(const char *path, bool is_folder, bool is_named);
	/* Says which events @path holds, so that none is read twice. False if memory is short. */
	bool (*identify)(struct dsu_origin *origin, const char *path);
	/*
	 * All candidates of a format are opened before any is asked for its feeds. *@out stays NULL
	 * if @candidate has joined an earlier input, or is not to be read.
	 */
	struct dsu_error *(*open)(struct dsu_opening *opening, struct dsu_candidate *candidate,
				  struct dsu_input **out);
	/* Adds the input's time base, sources, classes and feeds. */
	struct dsu_error *(*add_feeds)(struct dsu_input *input, struct dsu_timeline *timeline);
	/* This runs after the feeds have been closed. */
	void (*close)(struct dsu_input *input);
};

/* These are the formats that a program reads, in the order of their sources, and then NULL. */
extern const struct dsu_input_ops *const dsu_input_formats[];

extern const struct dsu_input_ops dsu_capture_input, dsu_ctf_input, dsu_ftrace_input,
	dsu_trace_dat_input, dsu_foreign_input;

/* The timeline closes @input from now on, also if this gives false because memory is short. */
bool dsu_adopt_input(struct dsu_timeline *timeline, struct dsu_input *input);

/* A merge may name damage in each of its folders. This reports what is new of @candidate's. */
void dsu_report_merged_damage(struct dsu_opening *opening, struct dsu_candidate *candidate);

#endif
