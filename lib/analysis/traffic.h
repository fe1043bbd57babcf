/* SPDX-License-Identifier: MIT */
/* Messages by the way that they take: queues, clusters' inboxes and declared flows. */
#ifndef DSU_ANALYSIS_TRAFFIC_H
#define DSU_ANALYSIS_TRAFFIC_H

#include "model/model.h"
#include "model/place.h"
#include "analysis/histogram.h"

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
		/* This is where the slowest message was sent, and how long it was under way. */
		struct dsu_place slowest;
	} by[DSU_PARTIES]; /* any of which may be untraced */
};

struct dsu_traffic {
	struct dsu_sink sink;
	DSU_VECTOR(struct dsu_way *) ways;
	/* Names of queues by their channel, and by the thread that is connecting. */
	struct dsu_table by_channel, names, connecting;
};

void dsu_traffic_init(struct dsu_traffic *traffic, struct dsu_model *model);
void dsu_traffic_free(struct dsu_traffic *traffic);

/* The way of a message, with no counts. */
struct dsu_way dsu_way_of(const struct dsu_model *model, const struct dsu_flow *flow);
/* It belongs to the timeline. */
const char *dsu_way_name(struct dsu_traffic *traffic, const struct dsu_way *way);
/* NULL for a declared flow, or if that card's capture is not among the inputs. */
const struct dsu_source *dsu_way_card(const struct dsu_timeline *timeline,
				      const struct dsu_way *way);

#endif
