// SPDX-License-Identifier: MIT
#include "analysis/traffic.h"

#include <inttypes.h>
#include "base/file.h"
#include "base/glob.h"
#include "base/topology.h"

static const struct dsu_traffic_role {
	const char *pattern;
	enum {
		MESSAGE,
		RECEIPT,
		CONNECTING,
		CONNECTED
	} action;
	enum dsu_observer observer;
} known_roles[] = {
	{ "dsu_queue:p[uo]*_EXIT", MESSAGE, DSU_SEEN_BY_PROGRAM },
	{ "dsu_pcie_queue_p[uo]*_EXIT", MESSAGE, DSU_SEEN_BY_DRIVER },
	{ "fw_queue:p[uo]*_EXIT", MESSAGE, DSU_SEEN_BY_FIRMWARE },
	{ "noc:receive__out", RECEIPT, DSU_SEEN_BY_FIRMWARE },
	{ "[df][sw]*_queue[:_]connect_ENTER", .action = CONNECTING },
	{ "[df][sw]*_queue[:_]connect_EXIT", .action = CONNECTED },
};

struct dsu_error *dsu_traffic_init(struct dsu_traffic *traffic, struct dsu_engine *engine)
{
	*traffic = (struct dsu_traffic){ .engine = engine,
					 .roles = calloc(engine->timeline->classes.count,
							 sizeof(*traffic->roles)) };
	if (!traffic->roles)
		return dsu_no_memory();
	dsu_vector_for_each(class, &engine->timeline->classes) {
		for (size_t i = 0; i < ARRAY_SIZE(known_roles); i++) {
			if (dsu_glob_match(known_roles[i].pattern, (*class)->name))
				traffic->roles[(*class)->index] = &known_roles[i];
		}
	}
	return NULL;
}

void dsu_traffic_free(struct dsu_traffic *traffic)
{
	dsu_vector_for_each(way, &traffic->ways) {
		for (int observer = 0; observer < DSU_OBSERVERS; observer++)
			dsu_histogram_free(&(*way)->by[observer].latency);
		free(*way);
	}
	dsu_table_free(&traffic->by_channel, false);
	dsu_table_free(&traffic->names, true);
	dsu_table_free(&traffic->connecting, true);
	free(traffic->ways.items);
	free(traffic->roles);
}

/* NULL if memory is short. */
static struct dsu_way *way_like(struct dsu_traffic *traffic, enum dsu_route route,
				struct dsu_key channel)
{
	struct dsu_key key = { channel.high | (uint64_t)route << 32, channel.low };
	struct dsu_way *way = dsu_table_get(&traffic->by_channel, key);

	if (way)
		return way;
	way = malloc(sizeof(*way));
	if (way && dsu_vector_push(&traffic->ways, way)) {
		*way = (struct dsu_way){ .route = route, .channel = channel };
		if (dsu_table_put(&traffic->by_channel, key, way))
			return way;
	} else {
		free(way);
	}
	traffic->engine->timeline->out_of_memory = true;
	return NULL;
}

/* Without a name a queue is shown by its number, so a failure does no harm. */
static void keep_name(struct dsu_table *table, struct dsu_key key, const char *name)
{
	char *old = dsu_table_get(table, key), *copy = name ? strdup(name) : NULL;

	free(copy && dsu_table_put(table, key, copy) ? old : copy);
}

void dsu_traffic_take(struct dsu_traffic *traffic, const struct dsu_event *event, bool selected)
{
	const struct dsu_traffic_role *role = traffic->roles[event->class->index];
	struct dsu_key caller = { (uintptr_t)dsu_engine_thread(traffic->engine, event), 0 };
	struct dsu_key channel = { dsu_event_card_id(event),
				   dsu_event_number(event,
						    role->action == RECEIPT ? "to" : "queue") };
	enum dsu_route route = dsu_event_number(event, "direction") ? DSU_ROUTE_TO_HOST :
								      DSU_ROUTE_TO_CARD;
	struct dsu_way *way;

	if (dsu_event_number(event, "result"))
		return;
	if (role->action == CONNECTING)
		keep_name(&traffic->connecting, caller, dsu_event_text(event, "name"));
	if (role->action == CONNECTED)
		keep_name(&traffic->names, channel, dsu_table_get(&traffic->connecting, caller));
	if (role->action >= CONNECTING || !selected)
		return;
	way = way_like(traffic, role->action == RECEIPT ? DSU_ROUTE_TO_CLUSTER : route, channel);
	if (!way)
		return;
	way->by[role->observer].messages++;
	way->by[role->observer].bytes += dsu_event_number(event, "size");
}

struct dsu_way dsu_way_of(const struct dsu_engine *engine, const struct dsu_flow *flow)
{
	const struct dsu_flow_rule *rule = &engine->flows.rules.items[flow->rule];

	if (rule->kind >= DSU_FLOW_DECLARED)
		return (struct dsu_way){ .route = DSU_ROUTE_DECLARED,
					 .channel = { 0, flow->rule } };
	return (struct dsu_way){ .route = rule->kind == DSU_FLOW_NOC ?
						  DSU_ROUTE_TO_CLUSTER :
						  (enum dsu_route)rule->direction,
				 .channel = dsu_flow_channel(flow) };
}

void dsu_traffic_add_flow(struct dsu_traffic *traffic, const struct dsu_flow *flow)
{
	const struct dsu_flow_end *cause = &flow->ends[DSU_CAUSE],
				  *effect = &flow->ends[DSU_EFFECT];
	struct dsu_engine *engine = traffic->engine;
	const struct dsu_flow_rule *rule = &engine->flows.rules.items[flow->rule];
	struct dsu_way model = dsu_way_of(engine, flow), *way;
	struct dsu_way_count *count;
	int64_t lag;

	if (!cause->source || !effect->source || !(cause->marked || effect->marked))
		return;
	way = way_like(traffic, model.route, model.channel);
	if (!way)
		return;
	count = &way->by[rule->in_driver ? DSU_SEEN_BY_DRIVER : DSU_SEEN_BY_PROGRAM];
	count->messages += model.route == DSU_ROUTE_DECLARED;
	if (cause->bound == DSU_UNBOUNDED || effect->bound == DSU_UNBOUNDED)
		return;
	lag = dsu_engine_flow_lag(engine, flow);
	dsu_add_ns(&count->sim_lag, lag);
	engine->timeline->out_of_memory |=
		!dsu_histogram_add(&count->latency, effect->ts - cause->ts - lag);
}

const struct dsu_card *dsu_way_card(const struct dsu_timeline *timeline, const struct dsu_way *way)
{
	dsu_vector_for_each(card, &timeline->cards) {
		if (way->route != DSU_ROUTE_DECLARED &&
		    dsu_card_id_on((*card)->base.host, (*card)->capture.header.id) ==
			    way->channel.high)
			return *card;
	}
	return NULL;
}

const char *dsu_way_name(struct dsu_traffic *traffic, const struct dsu_way *way)
{
	struct dsu_timeline *timeline = traffic->engine->timeline;
	const struct dsu_card *card = dsu_way_card(timeline, way);
	const char *name = dsu_table_get(&traffic->names, way->channel);
	char *text;

	if (way->route == DSU_ROUTE_DECLARED)
		return traffic->engine->flows.rules.items[way->channel.low].name;
	if (way->route == DSU_ROUTE_TO_CLUSTER && card)
		text = strdup(dsu_cluster_label(&card->capture.header.card,
						way->channel.low % DSU_MAX_CLUSTERS)
				      .text);
	else
		text = name ? strdup(name) : dsu_format("#%" PRIu64, way->channel.low);
	return dsu_timeline_own(timeline, text) ?: "";
}
