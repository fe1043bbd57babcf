/* SPDX-License-Identifier: MIT */
/* Finding a program's own events that could tell which answer belongs to which request. */
#ifndef DSU_ANALYSIS_REQUEST_IDS_H
#define DSU_ANALYSIS_REQUEST_IDS_H

#include "model/model.h"

struct dsu_request_ids {
	struct dsu_sink sink;
	/* One of the first has come just before a push, and one of the second just after a pop. */
	const struct dsu_class *submit, *done;
	/* Both have this field. It is NULL until there are such events. */
	const char *field;
	/* By thread. */
	DSU_VECTOR(struct dsu_recent_event {
		const struct dsu_class *class;
		bool has_popped;
	})
	recent;
};

void dsu_request_ids_init(struct dsu_request_ids *ids, struct dsu_model *model);
void dsu_request_ids_free(struct dsu_request_ids *ids);

#endif
