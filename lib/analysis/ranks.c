// SPDX-License-Identifier: MIT
#include "analysis/ranks.h"

#include "model/checkpoint.h"

#define TIME(name) (1U << DSU_RANK_##name)

static struct dsu_ranks *ranks_of(struct dsu_sink *sink)
{
	return container_of(sink, struct dsu_ranks, sink);
}

/* NULL if memory is short. */
static struct dsu_rank_pair *pair_of(struct dsu_ranks *ranks, int64_t from, int64_t to)
{
	struct dsu_key key = { from, to };
	struct dsu_rank_pair *pair = dsu_table_get(&ranks->pairs, key);

	if (pair)
		return pair;
	pair = malloc(sizeof(*pair));
	if (!pair || !dsu_table_put(&ranks->pairs, key, pair)) {
		free(pair);
		ranks->sink.model->timeline->out_of_memory = true;
		return NULL;
	}
	*pair = (struct dsu_rank_pair){ .from = from, .to = to };
	return pair;
}

static void add_size(struct dsu_sizes *sizes, uint64_t size)
{
	sizes->min = sizes->count++ ? MIN(sizes->min, size) : size;
	sizes->max = MAX(sizes->max, size);
	sizes->total += size;
}

static void take_send(struct dsu_ranks *ranks, struct dsu_rank_stats *rank,
		      const struct dsu_event *event, const struct dsu_meaning *meaning)
{
	struct dsu_rank_pair *pair =
		pair_of(ranks, rank->rank, (int64_t)dsu_slot_number(meaning, event, DSU_SLOT_TO));
	uint64_t size = dsu_slot_number(meaning, event, DSU_SLOT_SIZE);

	add_size(&rank->sent, size);
	if (pair)
		add_size(&pair->sizes, size);
}

static unsigned int passing_times(const struct dsu_rank_stats *rank)
{
	unsigned int times = 0;

	for (int time = 0; time < DSU_RANK_TIMES; time++)
		times |= (rank->open[time] != 0) << time;
	if (!times)
		return TIME(COMPUTING) | rank->in_flight;
	return times | (rank->in_flight & ~TIME(OVERLAPPED));
}

static unsigned int in_flight_after(const struct dsu_event *end, const struct dsu_meaning *meaning)
{
	unsigned int times =
		(dsu_slot_number(meaning, end, DSU_SLOT_SENDS) ? TIME(SENDING) : 0) |
		(dsu_slot_number(meaning, end, DSU_SLOT_RECEIVES) ? TIME(RECEIVING) : 0);

	if (times || dsu_slot_number(meaning, end, DSU_SLOT_COLLECTIVES))
		times |= TIME(OVERLAPPED);
	return times;
}

static unsigned int times_during(unsigned int call)
{
	if (call & (DSU_MPI_INITIALIZES | DSU_MPI_FINALIZES))
		return TIME(IN_SETUP);
	return TIME(IN_MPI) | (call & DSU_MPI_SENDS ? TIME(SENDING) : 0) |
	       (call & DSU_MPI_RECEIVES ? TIME(RECEIVING) : 0) |
	       (call & DSU_MPI_WAITS ? TIME(WAITING) : 0) |
	       (call & DSU_MPI_COLLECTIVE ? TIME(IN_COLLECTIVE) : 0);
}

static void pass_time(const struct dsu_model *model, struct dsu_rank_stats *rank, int64_t ts)
{
	dsu_for_each_bit(time, rank->since ? passing_times(rank) : 0)
		rank->times[time] += dsu_time_in_window(model, rank->since, ts);
}

static void take_edge(const struct dsu_model *model, struct dsu_rank_stats *rank,
		      const struct dsu_event *event, const struct dsu_meaning *meaning,
		      bool selected)
{
	bool begins = dsu_class_meaning(model->vocabulary, event)->begins;
	unsigned int times = times_during(meaning->detail);

	/* Otherwise a call was open that began in a gap. */
	if (selected && (begins || rank->open[__builtin_ctz(times)]))
		pass_time(model, rank, event->ts);
	if (selected && !begins && rank->since && times & TIME(IN_MPI) &&
	    event->ts - rank->since >= rank->longest_call.end - rank->longest_call.begin)
		rank->longest_call =
			(struct dsu_place){ event->source, event->thread, rank->since, event->ts };
	rank->since = !begins && meaning->detail & DSU_MPI_FINALIZES ? 0 : event->ts;
	rank->is_wanted = model->is_wanted;
	rank->calls += begins && selected;
	dsu_for_each_bit(time, times)
		rank->open[time] += begins ? 1 : -(rank->open[time] != 0);
	if (meaning->fields[DSU_SLOT_SENDS])
		rank->in_flight = in_flight_after(event, meaning);
}

/* This gives NULL if memory is short. */
static struct dsu_rank_stats *rank_of(struct dsu_ranks *ranks, const struct dsu_source *source)
{
	struct dsu_rank_stats **rank = &ranks->by_source[source->index];

	if (*rank)
		return *rank;
	*rank = malloc(sizeof(**rank));
	ranks->sink.model->timeline->out_of_memory |= !*rank;
	if (*rank)
		**rank = (struct dsu_rank_stats){ .rank = -1 };
	return *rank;
}

static void on_meaning(struct dsu_sink *sink, const struct dsu_event *event,
		       const struct dsu_meaning *meaning, bool selected)
{
	struct dsu_ranks *ranks = ranks_of(sink);
	struct dsu_rank_stats *rank = meaning ? rank_of(ranks, event->source) :
						ranks->by_source[event->source->index];

	if (!rank)
		return;
	switch (meaning ? meaning->role : DSU_ROLE_NOTE) {
	case DSU_ROLE_MPI_CALL:
		take_edge(sink->model, rank, event, meaning, selected);
		break;
	case DSU_ROLE_MPI_SEND:
		rank->rank = (int64_t)dsu_slot_number(meaning, event, DSU_SLOT_FROM);
		if (selected)
			take_send(ranks, rank, event, meaning);
		break;
	case DSU_ROLE_MPI_RECEIVE:
		rank->rank = (int64_t)dsu_slot_number(meaning, event, DSU_SLOT_TO);
		if (selected)
			add_size(&rank->received, dsu_slot_number(meaning, event, DSU_SLOT_SIZE));
		break;
	case DSU_ROLE_MPI_COMMUNICATOR:
		rank->rank = (int64_t)dsu_slot_number(meaning, event, DSU_SLOT_RANK);
		break;
	default:
		if (!dsu_is_gap(event))
			break;
		memset(rank->open, 0, sizeof(rank->open));
		rank->since = rank->in_flight = 0;
	}
}

/* What a rank does at the window's end counts up to there. */
static void on_finish(struct dsu_sink *sink)
{
	const struct dsu_model *model = sink->model;

	dsu_vector_for_each(source, &model->timeline->sources) {
		struct dsu_rank_stats *rank = ranks_of(sink)->by_source[(*source)->index];

		if (rank && rank->is_wanted && model->is_cut_short &&
		    dsu_source_outlasts(*source, model->last_ts))
			pass_time(model, rank, model->last_ts);
	}
}

static void on_flow(struct dsu_sink *sink, const struct dsu_flow *flow)
{
	const struct dsu_flow_end *sent = &flow->ends[DSU_CAUSE],
				  *received = &flow->ends[DSU_EFFECT];
	struct dsu_rank_pair *pair;
	int64_t latency;

	if (sink->model->flows.rules.items[flow->rule].kind != DSU_FLOW_MPI || !sent->marked ||
	    !received->source || sent->bound == DSU_UNBOUNDED || received->bound == DSU_UNBOUNDED)
		return;
	pair = pair_of(ranks_of(sink), (int32_t)(flow->key.low >> 32), (int32_t)flow->key.low);
	if (!pair)
		return;
	latency = received->ts - sent->ts;
	pair->latency_min = pair->timed ? MIN(pair->latency_min, latency) : latency;
	pair->latency_max = pair->timed ? MAX(pair->latency_max, latency) : latency;
	dsu_add_ns(&pair->latency_total, latency);
	pair->timed++;
}

static void on_checkpoint(struct dsu_sink *sink, struct dsu_checkpoint *checkpoint)
{
	dsu_vector_for_each(source, &sink->model->timeline->sources) {
		struct dsu_rank_stats *rank = ranks_of(sink)->by_source[(*source)->index];

		if (!dsu_checkpoint_number(checkpoint, rank != NULL))
			continue;
		rank = rank_of(ranks_of(sink), *source);
		if (!dsu_checkpoint_require(checkpoint, rank))
			return;
		dsu_checkpoint_field(checkpoint, rank->rank);
		dsu_checkpoint_field(checkpoint, rank->open);
		dsu_checkpoint_field(checkpoint, rank->in_flight);
		dsu_checkpoint_field(checkpoint, rank->since);
		dsu_checkpoint_field(checkpoint, rank->is_wanted);
	}
}

struct dsu_error *dsu_ranks_init(struct dsu_ranks *ranks, struct dsu_model *model)
{
	static const struct dsu_sink_ops ops = {
		.meaning = on_meaning,
		.flow = on_flow,
		.checkpoint = on_checkpoint,
		.finish = on_finish,
		.roles = DSU_ROLE_BIT(NOTE) | DSU_ROLE_RANGE(MPI_SEND, MPI_CALL),
	};

	*ranks = (struct dsu_ranks){
		.by_source = calloc(model->timeline->sources.count + 1, sizeof(*ranks->by_source)),
	};
	dsu_model_subscribe(model, &ranks->sink, &ops);
	return ranks->by_source ? NULL : dsu_no_memory();
}

void dsu_ranks_free(struct dsu_ranks *ranks)
{
	for (size_t i = 0; ranks->by_source && i < ranks->sink.model->timeline->sources.count; i++)
		free(ranks->by_source[i]);
	dsu_table_free(&ranks->pairs, true);
	free(ranks->by_source);
}
