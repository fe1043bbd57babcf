/* SPDX-License-Identifier: MIT */
/* Where and when an example of some figure can be seen, such as the longest of many waits. */
#ifndef DSU_MODEL_PLACE_H
#define DSU_MODEL_PLACE_H

#include "model/spans.h"

struct dsu_place {
	/* This is NULL if there is no example. */
	const struct dsu_source *source;
	uint32_t thread;
	int64_t begin, end;
};

/* A span that the window has clipped still begins where it really does, unless it is a declared one. */
static inline struct dsu_place dsu_span_place(const struct dsu_span *span)
{
	return (struct dsu_place){ span->begin.source, span->thread->id,
				   span->begin.class ? span->begin.ts : span->start, span->end };
}

#endif
