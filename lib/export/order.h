/* SPDX-License-Identifier: MIT */
/*
 * A slice is written when it ends, so an inner one would precede the outer. Viewers sort by time and
 * keep the file's order within a moment. What happens in the moment in which an open span has begun
 * is therefore held back, until that span's begin has been written.
 */
#ifndef DSU_EXPORT_ORDER_H
#define DSU_EXPORT_ORDER_H

#include "export/writer.h"

/* These edges wait for a span's begin, in their order. All zeroes is an empty list. */
struct dsu_held_edges {
	struct dsu_held_edge *first, *last;
};

/* This copies the slice's begin, or its end, into @list. It gives false if memory is short. */
bool dsu_hold_edge(struct dsu_held_edges *list, const struct dsu_slice *slice, bool is_end);
/* This empties @list into @outer or, if that is NULL, into the writer. */
void dsu_release_edges(struct dsu_held_edges *list, struct dsu_held_edges *outer,
		       struct dsu_writer *writer);

#endif
