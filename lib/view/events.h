/* SPDX-License-Identifier: MIT */
/* A page of the event table. */
#ifndef DSU_VIEW_EVENTS_H
#define DSU_VIEW_EVENTS_H

#include "model/query.h"
#include "report/output.h"

#define DSU_FILTER_LENGTH_MAX 1024

enum dsu_table_column {
	DSU_TABLE_SOURCE,
	DSU_TABLE_NAME,
	DSU_TABLE_THREAD,
	DSU_TABLE_TIME,
	DSU_TABLE_FIELDS,
	/* A filter that any of them may meet. */
	DSU_TABLE_ANY,
	DSU_TABLE_FILTERS,
};

extern const char *const dsu_table_filter_names[DSU_TABLE_FILTERS];

/*
 * The selected events that match all @filters, which are regular expressions or NULL, as JSON. It
 * ends after about @limit of them or a second, and "next" then says from where to go on.
 */
struct dsu_error *dsu_put_event_page(struct dsu_output *out, struct dsu_reading *reading,
				     const char *const filters[DSU_TABLE_FILTERS], size_t limit);

#endif
