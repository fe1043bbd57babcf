/* SPDX-License-Identifier: MIT */
/* Messages by the way that they take: queues, clusters' inboxes and declared flows. */
#ifndef DSU_ANALYSIS_TRAFFIC_H
#define DSU_ANALYSIS_TRAFFIC_H

#include "model/model.h"
#include "analysis/histogram.h"

/* Where a message is seen. Any of them may be untraced. */
enum dsu_observer {
	DSU_SEEN_BY_PROGRAM,
	DSU_SEEN_BY_DRIVER,
	DSU_SEEN_BY_FIRMWARE,
	DSU_OBSERVERS,
};

enum dsu_route {
	DSU_ROUTE_TO_CARD = DSU_TO_CARD,
	DSU_ROUTE_TO_HOST = DSU_TO_HOST,
	DSU_ROUTE_TO_CLUSTER,
	DSU_ROUTE_DECLARED,
};

struct dsu_way {
	enum dsu_route route;
	/* The card's id and the queue's generation or the receiving cluster; or 0 and the rule. */
	struct dsu_key channel;
	struct dsu_way_count {
		uint64_t messages, bytes;
		/* Without the simulator's lag, which is summed beside it. */
		struct dsu_histogram latency;
		int64_t sim_lag;
	} by[DSU_OBSERVERS];
};

struct dsu_traffic {
	struct dsu_engine *engine;
	/* By class. */
	const struct dsu_traffic_role **roles;
	DSU_VECTOR(struct dsu_way *) ways;
	/* Names of queues by their channel, and by the thread that is connecting. */
	struct dsu_table by_channel, names, connecting;
};

/* The caller frees @traffic, also after a failure. */
struct dsu_error *dsu_traffic_init(struct dsu_traffic *traffic, struct dsu_engine *engine);
void dsu_traffic_free(struct dsu_traffic *traffic);

void dsu_traffic_take(struct dsu_traffic *traffic, const struct dsu_event *event, bool selected);

static inline void dsu_traffic_feed(struct dsu_traffic *traffic, const struct dsu_event *event,
				    bool selected)
{
	if (unlikely(traffic->roles[event->class->index]))
		dsu_traffic_take(traffic, event, selected);
}

void dsu_traffic_add_flow(struct dsu_traffic *traffic, const struct dsu_flow *flow);

/* The way of a message, with no counts. */
struct dsu_way dsu_way_of(const struct dsu_engine *engine, const struct dsu_flow *flow);
/* It belongs to the timeline. */
const char *dsu_way_name(struct dsu_traffic *traffic, const struct dsu_way *way);
/* NULL for a declared flow, or if that card's capture is not among the inputs. */
const struct dsu_card *dsu_way_card(const struct dsu_timeline *timeline, const struct dsu_way *way);

#endif
