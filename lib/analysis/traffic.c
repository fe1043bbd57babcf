// SPDX-License-Identifier: MIT
#include "analysis/traffic.h"

#include <inttypes.h>
#include "base/file.h"
#include "model/checkpoint.h"

static struct dsu_traffic *traffic_of(struct dsu_sink *sink)
{
	return container_of(sink, struct dsu_traffic, sink);
}

void dsu_traffic_free(struct dsu_traffic *traffic)
{
	dsu_vector_for_each(way, &traffic->ways) {
		for (int party = 0; party < DSU_PARTIES; party++)
			dsu_histogram_free(&(*way)->by[party].latency);
		free(*way);
	}
	dsu_table_free(&traffic->by_channel, false);
	dsu_table_free(&traffic->names, true);
	dsu_table_free(&traffic->connecting, true);
	free(traffic->ways.items);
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
	traffic->sink.model->timeline->out_of_memory = true;
	return NULL;
}

/* Without a name a queue is shown by its number, so a failure does no harm. */
static void keep_name(struct dsu_table *table, struct dsu_key key, const char *name)
{
	char *old = dsu_table_get(table, key), *copy = name ? strdup(name) : NULL;

	free(copy && dsu_table_put(table, key, copy) ? old : copy);
}

static void on_meaning(struct dsu_sink *sink, const struct dsu_event *event,
		       const struct dsu_meaning *meaning, bool selected)
{
	struct dsu_traffic *traffic = traffic_of(sink);
	bool to_cluster = meaning->role == DSU_ROLE_CLUSTER_RECEIVE;
	const struct dsu_thread *thread = dsu_thread_of(sink->model, event);
	struct dsu_key caller = { thread ? thread->index : 0, 0 };
	struct dsu_key channel = { dsu_event_card_id(event, meaning),
				   dsu_slot_number(meaning, event,
						   to_cluster ? DSU_SLOT_TO : DSU_SLOT_QUEUE) };
	struct dsu_way *way;

	if (dsu_slot_number(meaning, event, DSU_SLOT_RESULT))
		return;
	if (meaning->role == DSU_ROLE_QUEUE_CONNECT) {
		keep_name(&traffic->connecting, caller,
			  dsu_slot_text(meaning, event, DSU_SLOT_NAME));
	} else if (meaning->role == DSU_ROLE_QUEUE_CONNECTED) {
		keep_name(&traffic->names, channel, dsu_table_get(&traffic->connecting, caller));
	} else if (selected) {
		bool to_host = dsu_slot_number(meaning, event, DSU_SLOT_DIRECTION);

		way = way_like(traffic,
			       to_cluster ? DSU_ROUTE_TO_CLUSTER :
			       to_host	  ? DSU_ROUTE_TO_HOST :
					    DSU_ROUTE_TO_CARD,
			       channel);
		if (!way)
			return;
		way->by[meaning->detail].messages++;
		way->by[meaning->detail].bytes += dsu_slot_number(meaning, event, DSU_SLOT_SIZE);
	}
}

struct dsu_way dsu_way_of(const struct dsu_model *model, const struct dsu_flow *flow)
{
	const struct dsu_flow_rule *rule = &model->flows.rules.items[flow->rule];

	if (rule->kind >= DSU_FLOW_DECLARED)
		return (struct dsu_way){ .route = DSU_ROUTE_DECLARED,
					 .channel = { 0, flow->rule } };
	return (struct dsu_way){ .route = rule->kind == DSU_FLOW_CLUSTER ?
						  DSU_ROUTE_TO_CLUSTER :
						  (enum dsu_route)rule->direction,
				 .channel = dsu_flow_channel(flow) };
}

static void on_flow(struct dsu_sink *sink, const struct dsu_flow *flow)
{
	const struct dsu_flow_end *cause = &flow->ends[DSU_CAUSE],
				  *effect = &flow->ends[DSU_EFFECT];
	struct dsu_model *model = sink->model;
	const struct dsu_flow_rule *rule = &model->flows.rules.items[flow->rule];
	struct dsu_way like = dsu_way_of(model, flow), *way;
	struct dsu_way_count *count;
	int64_t lag;

	if (rule->kind > DSU_FLOW_DECLARED || !cause->source || !effect->source ||
	    !(cause->marked || effect->marked))
		return;
	way = way_like(traffic_of(sink), like.route, like.channel);
	if (!way)
		return;
	count = &way->by[rule->in_driver ? DSU_PARTY_DRIVER : DSU_PARTY_PROGRAM];
	count->messages += like.route == DSU_ROUTE_DECLARED;
	if (cause->bound == DSU_UNBOUNDED || effect->bound == DSU_UNBOUNDED)
		return;
	lag = dsu_flow_excluded(model, flow, cause->ts, effect->ts);
	dsu_add_ns(&count->sim_lag, lag);
	if (!count->latency.count || effect->ts - cause->ts - lag > count->latency.max)
		count->slowest = (struct dsu_place){ cause->source,
						     cause->thread ? cause->thread->id : 0,
						     cause->ts, effect->ts };
	model->timeline->out_of_memory |=
		!dsu_histogram_add(&count->latency, effect->ts - cause->ts - lag);
}

static void on_checkpoint(struct dsu_sink *sink, struct dsu_checkpoint *checkpoint)
{
	dsu_checkpoint_texts(checkpoint, &traffic_of(sink)->names);
	dsu_checkpoint_texts(checkpoint, &traffic_of(sink)->connecting);
}

void dsu_traffic_init(struct dsu_traffic *traffic, struct dsu_model *model)
{
	static const struct dsu_sink_ops ops = {
		.meaning = on_meaning,
		.flow = on_flow,
		.checkpoint = on_checkpoint,
		.roles = DSU_ROLE_RANGE(QUEUE_PUSH, QUEUE_CONNECTED) |
			 DSU_ROLE_BIT(CLUSTER_RECEIVE),
	};

	*traffic = (struct dsu_traffic){ 0 };
	dsu_model_subscribe(model, &traffic->sink, &ops);
}

const struct dsu_source *dsu_way_card(const struct dsu_timeline *timeline,
				      const struct dsu_way *way)
{
	dsu_vector_for_each(source, &timeline->sources) {
		if (way->route != DSU_ROUTE_DECLARED && (*source)->kind == DSU_SOURCE_CARD &&
		    dsu_card_id_on(dsu_source_host(*source), (*source)->card_id) ==
			    way->channel.high)
			return *source;
	}
	return NULL;
}

const char *dsu_way_name(struct dsu_traffic *traffic, const struct dsu_way *way)
{
	struct dsu_timeline *timeline = traffic->sink.model->timeline;
	const struct dsu_source *card =
		way->route == DSU_ROUTE_TO_CLUSTER ? dsu_way_card(timeline, way) : NULL;
	const struct dsu_source *cluster = card ? dsu_source_child(card, way->channel.low) : NULL;
	const char *name = dsu_table_get(&traffic->names, way->channel);
	char *text;

	if (way->route == DSU_ROUTE_DECLARED)
		return traffic->sink.model->flows.rules.items[way->channel.low].name;
	if (cluster)
		return strrchr(cluster->name, '/') + 1;
	text = name ? strdup(name) : dsu_format("#%" PRIu64, way->channel.low);
	return dsu_timeline_own(timeline, text) ?: "";
}
