/* SPDX-License-Identifier: MIT */
/* A request of the page and its answer. Their times are nanoseconds since the first event. */
#ifndef DSU_VIEW_EXCHANGE_H
#define DSU_VIEW_EXCHANGE_H

#include "report/json.h"
#include "view/server.h"

/* A route fails with this code if the request may not do what it asks. */
#define DSU_ERROR_REFUSED ((enum dsu_error_code)66)
#define DSU_VIEW_TIME_MAX ((int64_t)BIT_ULL(60))

struct dsu_exchange {
	struct dsu_server *server;
	struct MHD_Connection *connection;
	/* It stays the same throughout the request, also while the index grows. */
	const struct dsu_index *index;
	/* What a PUT has sent; else NULL. */
	const dsu_bytes *upload;
	/* JSON, in memory. */
	struct dsu_output answer;
	/* A route may name a JSON part of the index here, which is then the answer instead. */
	enum dsu_index_part part;
	/* With a reading, these compare the request's window to the viewer's own. */
	bool reaches_begin, passes_end;
};

struct dsu_view_route {
	const char *name;
	struct dsu_error *(*answer)(struct dsu_exchange *exchange);
};

/* Each list is ended by a route without a name. */
extern const struct dsu_view_route dsu_chart_routes[], dsu_event_routes[], dsu_analysis_routes[],
	dsu_explanation_routes[], dsu_saved_routes[];
extern const struct dsu_view_route dsu_detail_routes[], dsu_stamp_routes[], dsu_growth_routes[],
	dsu_switch_routes[];

/* DSU_ERROR_NOT_FOUND if there is no such route. */
struct dsu_error *dsu_answer_request(struct dsu_exchange *exchange, const char *name);

/* This gives an argument of the request, or NULL. */
const char *dsu_request_text(const struct dsu_exchange *exchange, const char *name);
/* *@number stays as it is if there is no such argument. */
struct dsu_error *dsu_request_number(const struct dsu_exchange *exchange, const char *name,
				     int64_t least, int64_t most, int64_t *number);
/* These are the arguments "from" and "to", or all time. */
struct dsu_error *dsu_request_window(const struct dsu_exchange *exchange, int64_t *from,
				     int64_t *to);
/* The reading's selection is narrowed to the request's window. It stops if the page hangs up. */
struct dsu_error *dsu_with_reading(struct dsu_exchange *exchange,
				   struct dsu_error *(*use)(struct dsu_exchange *,
							    struct dsu_reading *));
/* This takes @value over. */
void dsu_answer_json(struct dsu_exchange *exchange, json_object *value);

#endif
