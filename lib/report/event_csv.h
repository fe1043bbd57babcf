/* SPDX-License-Identifier: MIT */
/* Events as CSV, with a column for each key that a line of JSON may have. */
#ifndef DSU_REPORT_EVENT_CSV_H
#define DSU_REPORT_EVENT_CSV_H

#include "report/output.h"
#include "timeline/timeline.h"

struct dsu_event_csv {
	struct dsu_output *out;
	int64_t origin;
	/* This holds a cell of JSON until its quotes are doubled. */
	struct dsu_output cell;
};

/* This writes the header. The caller frees @csv, also after a failure. */
struct dsu_error *dsu_event_csv_init(struct dsu_event_csv *csv, const struct dsu_timeline *timeline,
				     struct dsu_output *out);
void dsu_event_csv_free(struct dsu_event_csv *csv);
/* @thread_name may be NULL. */
void dsu_event_csv_put(struct dsu_event_csv *csv, const struct dsu_event *event,
		       const char *thread_name);

#endif
