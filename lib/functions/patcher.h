/* SPDX-License-Identifier: MIT */
/* From the patterns of -f to the patches of each object that a traced process loads. */
#ifndef DSU_FUNCTIONS_PATCHER_H
#define DSU_FUNCTIONS_PATCHER_H

#include "base/error.h"
#include "functions/event_ids.h"

/* GLOB or GLOB@OBJECT. */
struct dsu_function_pattern {
	const char *text;
	char *function;
	const char *object;
	bool matched, patched;
};

struct dsu_patcher {
	struct dsu_event_ids *event_ids;
	/* Told of each function that is left alone, once. */
	void (*refuse)(struct dsu_patcher *patcher, const char *object, const char *function,
		       const char *reason);
	DSU_VECTOR(struct dsu_function_pattern) patterns;
	/* The answers so far, by file. */
	struct dsu_table answers;
	/* Those that a pattern could have matched, until each has. */
	dsu_bytes names;
};

/* @texts must last. */
struct dsu_error *dsu_patcher_add_patterns(struct dsu_patcher *patcher, const dsu_strings *texts);
void dsu_patcher_free(struct dsu_patcher *patcher);

struct dsu_patch_answer {
	size_t size; /* 0 if there is nothing to patch */
	uint8_t bytes[]; /* struct dsu_patch_set */
};

/* @name is what users know the file at @path by. *@answer lasts as long as @patcher. */
struct dsu_error *dsu_patcher_answer(struct dsu_patcher *patcher, const char *path,
				     const char *name, const struct dsu_patch_answer **answer);
/* An error unless the pattern has had a function patched. */
struct dsu_error *dsu_patcher_judge(const struct dsu_patcher *patcher,
				    const struct dsu_function_pattern *pattern);

#endif
