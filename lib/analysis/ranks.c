// SPDX-License-Identifier: MIT
#include "analysis/ranks.h"

#include <fnmatch.h>
#include "input/survey.h"

#define TIME(name) (1U << DSU_RANK_##name)

/* The first that fits. */
static const struct dsu_rank_role {
	const char *pattern;
	enum {
		CALL,
		SEND,
		RECEIPT,
		COMMUNICATOR,
		GAP
	} action;
	/* Those that pass during the call, besides that in MPI. */
	unsigned int times;
} known_roles[] = {
	{ DSU_MPI_SEND, SEND, 0 },
	{ DSU_MPI_RECEIVE, RECEIPT, 0 },
	{ "mpi:communicator", COMMUNICATOR, 0 },
	{ "dsu:@(lost|skipped)", GAP, 0 },
	{ "mpi:MPI_@(Init|Init_thread|Finalize)__*", CALL, TIME(IN_SETUP) },
	{ "mpi:MPI_@(S|[BSR]s)end__*", CALL, TIME(SENDING) | TIME(WAITING) },
	{ "mpi:MPI_@(R|Mr)ecv__*", CALL, TIME(RECEIVING) | TIME(WAITING) },
	{ "mpi:MPI_Sendrecv*", CALL, TIME(SENDING) | TIME(RECEIVING) | TIME(WAITING) },
	{ "mpi:MPI_@(Wait*|Probe|Mprobe)__*", CALL, TIME(WAITING) },
	{ "mpi:MPI_I?([bsr])send__*", CALL, TIME(SENDING) },
	{ "mpi:MPI_I?(m)recv__*", CALL, TIME(RECEIVING) },
	{ "mpi:MPI_@(Barrier|Bcast|Gather|Scatter|All|Reduce|Scan|Exscan|Neighbor_)*", CALL,
	  TIME(IN_COLLECTIVE) },
	{ "mpi:MPI_*", CALL, 0 },
};

struct dsu_error *dsu_ranks_init(struct dsu_ranks *ranks, struct dsu_timeline *timeline)
{
	*ranks = (struct dsu_ranks){
		.timeline = timeline,
		.roles = calloc(timeline->classes.count, sizeof(*ranks->roles)),
		.by_source = calloc(timeline->sources.count + 1, sizeof(*ranks->by_source)),
	};
	if (!ranks->roles || !ranks->by_source)
		return dsu_no_memory();
	dsu_vector_for_each(class, &timeline->classes) {
		for (size_t i = 0; !ranks->roles[(*class)->index] && i < ARRAY_SIZE(known_roles);
		     i++) {
			if (!fnmatch(known_roles[i].pattern, (*class)->name, FNM_EXTMATCH))
				ranks->roles[(*class)->index] = &known_roles[i];
		}
	}
	return NULL;
}

void dsu_ranks_free(struct dsu_ranks *ranks)
{
	for (size_t i = 0; ranks->by_source && i < ranks->timeline->sources.count; i++)
		free(ranks->by_source[i]);
	dsu_table_free(&ranks->pairs, true);
	free(ranks->by_source);
	free(ranks->roles);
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
		ranks->timeline->out_of_memory = true;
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
		      const struct dsu_event *event)
{
	struct dsu_rank_pair *pair =
		pair_of(ranks, rank->rank, (int64_t)dsu_event_number(event, "to"));
	uint64_t size = dsu_event_number(event, "size");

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

static unsigned int in_flight_after(const struct dsu_event *end)
{
	unsigned int times = (dsu_event_number(end, "sends") ? TIME(SENDING) : 0) |
			     (dsu_event_number(end, "receives") ? TIME(RECEIVING) : 0);

	return times | (times || dsu_event_number(end, "collectives") ? TIME(OVERLAPPED) : 0);
}

static void take_edge(struct dsu_rank_stats *rank, const struct dsu_event *event,
		      unsigned int times, bool selected)
{
	bool begins = !dsu_class_has_field(event->class, "result");

	times |= times & TIME(IN_SETUP) ? 0 : TIME(IN_MPI);
	/* Else a call was open that began before the window or in a gap. */
	if (selected && rank->since && (begins || rank->open[__builtin_ctz(times)])) {
		dsu_for_each_bit(time, passing_times(rank))
			rank->times[time] += event->ts - rank->since;
	}
	rank->since = event->ts;
	rank->calls += begins && selected;
	dsu_for_each_bit(time, times)
		rank->open[time] += begins ? 1 : -(rank->open[time] != 0);
	if (dsu_class_has_field(event->class, "sends"))
		rank->in_flight = in_flight_after(event);
}

void dsu_ranks_take(struct dsu_ranks *ranks, const struct dsu_event *event, bool selected)
{
	const struct dsu_rank_role *role = ranks->roles[event->class->index];
	struct dsu_rank_stats *rank = ranks->by_source[event->source->index];

	if (!rank && role->action != GAP) {
		rank = ranks->by_source[event->source->index] = malloc(sizeof(*rank));
		ranks->timeline->out_of_memory |= !rank;
		if (rank)
			*rank = (struct dsu_rank_stats){ .rank = -1 };
	}
	if (!rank)
		return;
	switch (role->action) {
	case CALL:
		take_edge(rank, event, role->times, selected);
		break;
	case SEND:
		rank->rank = (int64_t)dsu_event_number(event, "from");
		if (selected)
			take_send(ranks, rank, event);
		break;
	case RECEIPT:
		rank->rank = (int64_t)dsu_event_number(event, "to");
		if (selected)
			add_size(&rank->received, dsu_event_number(event, "size"));
		break;
	case COMMUNICATOR:
		rank->rank = (int64_t)dsu_event_number(event, "world_rank");
		break;
	case GAP:
		memset(rank->open, 0, sizeof(rank->open));
		rank->since = rank->in_flight = 0;
		break;
	}
}

void dsu_ranks_add_flow(struct dsu_ranks *ranks, const struct dsu_flow *flow)
{
	const struct dsu_flow_end *sent = &flow->ends[DSU_CAUSE],
				  *received = &flow->ends[DSU_EFFECT];
	struct dsu_rank_pair *pair;
	int64_t latency;

	if (!sent->marked || !received->source || sent->bound == DSU_UNBOUNDED ||
	    received->bound == DSU_UNBOUNDED)
		return;
	pair = pair_of(ranks, (int32_t)(flow->key.low >> 32), (int32_t)flow->key.low);
	if (!pair)
		return;
	latency = received->ts - sent->ts;
	pair->latency_min = pair->timed ? MIN(pair->latency_min, latency) : latency;
	pair->latency_max = pair->timed ? MAX(pair->latency_max, latency) : latency;
	dsu_add_ns(&pair->latency_total, latency);
	pair->timed++;
}
