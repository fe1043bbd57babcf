/* SPDX-License-Identifier: MIT */
/*
 * LTTng's function tracing gives only addresses. Each becomes a span of its own, which has the
 * function's name if the trace says which file was mapped there, and that file is still the same.
 */
#ifndef DSU_MODEL_FUNCTIONS_H
#define DSU_MODEL_FUNCTIONS_H

#include "model/spans.h"

/* Calls of any further functions share one span. */
#define DSU_FUNCTION_SPANS_MAX (256 * 1024)

/* All zeroes is an empty one. */
struct dsu_function_names {
	/* These go by a process's pid, by a file's path, and by a process and an address. */
	struct dsu_table processes, files, spans;
	uint64_t last_layout;
};

/* These are for the model's own files. */
void dsu_function_names_take(struct dsu_model *model, const struct dsu_event *event,
			     const struct dsu_meaning *meaning);
uint32_t dsu_function_span(struct dsu_model *model, const struct dsu_thread *thread,
			   const struct dsu_event *event, const struct dsu_class_meaning *edge);
void dsu_function_names_free(struct dsu_function_names *names);

#endif
