// SPDX-License-Identifier: MIT
/* What the page can ask. */
#include "view/exchange.h"

static const struct dsu_view_route *const lists[] = {
	dsu_chart_routes, dsu_detail_routes,   dsu_stamp_routes,
	dsu_event_routes, dsu_analysis_routes, dsu_explanation_routes,
	dsu_saved_routes, dsu_growth_routes,   dsu_switch_routes,
};

struct dsu_error *dsu_answer_request(struct dsu_exchange *exchange, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		for (const struct dsu_view_route *route = lists[i]; route->name; route++) {
			if (!strcmp(name, route->name))
				return route->answer(exchange);
		}
	}
	return dsu_fail(DSU_ERROR_NOT_FOUND, "There is no such page.");
}
