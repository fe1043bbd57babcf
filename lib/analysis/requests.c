// SPDX-License-Identifier: MIT
#include "analysis/requests.h"

#include <inttypes.h>
#include "analysis/frames.h"
#include "analysis/histogram.h"
#include "base/glob.h"

/* The frames that may be under way at once: in the first reading, and in the last. */
#define FRAMES_OPEN_FIRST 4096
#define FRAMES_OPEN_MAX (1024 * 1024)
/* Beside the slowest request's delay, one of less than this share is not worth a look. */
#define DELAY_PARTS 100

/* These are the first by some order, among others that are yet to be weeded out. */
struct candidates {
	DSU_VECTOR(struct dsu_request) list;
	size_t most;
	int (*order)(const void *a, const void *b);
	bool is_weeded;
};

/* A host thread has last pushed to this card, or popped from it, at that time. */
struct card_use {
	const struct dsu_source *card;
	int64_t ts;
};

struct finder {
	struct dsu_model model;
	struct dsu_sink sink;
	const struct dsu_request_choice *choice;
	struct dsu_requests *requests;
	/* The requests are spans, and not round trips. This says by span which, once it is known. */
	bool by_spans;
	DSU_VECTOR(bool) wanted;
	struct dsu_histogram durations;
	struct dsu_request exemplars[DSU_HISTOGRAM_BUCKETS];
	struct candidates slowest, lagged;
	/* By thread. */
	struct dsu_table card_uses;
	struct dsu_round_trips trips;
	struct dsu_frames frames;
};

static struct finder *finder_of(struct dsu_sink *sink)
{
	return container_of(sink, struct finder, sink);
}

static int64_t duration_of(const struct dsu_request *request)
{
	return request->end.ts - request->begin.ts;
}

static int by_net_time(const void *left, const void *right)
{
	const struct dsu_request *a = left, *b = right;

	return DSU_COMPARE(b->net_ns, a->net_ns) ?: DSU_COMPARE(a->number, b->number);
}

static int by_duration(const void *a, const void *b)
{
	return DSU_COMPARE(duration_of(b), duration_of(a)) ?: by_net_time(a, b);
}

static void weed(struct candidates *candidates)
{
	dsu_vector_sort(&candidates->list, candidates->order);
	candidates->list.count = MIN(candidates->list.count, candidates->most);
	candidates->is_weeded = true;
}

/* This gives false if memory is short. */
static bool offer(struct candidates *candidates, const struct dsu_request *request)
{
	if (candidates->list.count == 2 * candidates->most)
		weed(candidates);
	return (candidates->is_weeded &&
		candidates->order(request, &candidates->list.items[candidates->most - 1]) > 0) ||
	       dsu_vector_push(&candidates->list, *request);
}

static void consider(struct finder *finder, struct dsu_request request, int64_t lag)
{
	finder->requests->count++;
	request.end.ts = MAX(request.end.ts, request.begin.ts);
	request.net_ns = MAX(request.end.ts - request.begin.ts - lag, 0);
	finder->exemplars[dsu_histogram_bucket(request.net_ns)] = request;
	finder->model.timeline->out_of_memory |=
		!dsu_histogram_add(&finder->durations, request.net_ns) ||
		!offer(&finder->slowest, &request) || (lag && !offer(&finder->lagged, &request));
	if (finder->choice->number == request.number && !finder->requests->chosen_count)
		finder->requests->chosen[finder->requests->chosen_count++] = request;
}

static void examine(struct dsu_requests *requests, const struct dsu_request *request)
{
	for (size_t i = 0; i < requests->examined_count; i++) {
		if (requests->chosen[i].number == request->number)
			return;
	}
	requests->chosen[requests->examined_count++] = *request;
}

static void choose(struct finder *finder)
{
	struct dsu_requests *requests = finder->requests;
	__auto_type slowest = &finder->slowest.list;
	int64_t typical_ns, least;

	requests->typical = finder->exemplars[dsu_histogram_rank(&finder->durations, 50)];
	typical_ns = requests->typical.net_ns;
	weed(&finder->slowest);
	weed(&finder->lagged);
	if (!finder->choice->number) {
		requests->chosen_count = MIN(slowest->count, finder->choice->slowest);
		memcpy(requests->chosen, slowest->items,
		       requests->chosen_count * sizeof(*slowest->items));
	}
	requests->examined_count = requests->chosen_count;
	least = (requests->chosen->net_ns - typical_ns) / DELAY_PARTS;
	for (size_t i = 0; i < slowest->count; i++) {
		int64_t ns = slowest->items[i].net_ns;

		if (!dsu_is_slow(ns, typical_ns) || ns - typical_ns < least)
			break;
		if (i < DSU_SLOW_MAX)
			examine(requests, &slowest->items[i]);
		requests->has_more_slow = i == DSU_SLOW_MAX;
	}
	dsu_vector_for_each(request, &finder->lagged.list) {
		if (!finder->choice->number &&
		    duration_of(request) > requests->chosen[requests->chosen_count - 1].net_ns)
			examine(requests, request);
	}
}

static void add_request(struct finder *finder, struct dsu_request request, int64_t lag)
{
	request.number = finder->requests->count + 1;
	consider(finder, request, lag);
}

static void on_frame(struct dsu_frames *frames, const struct dsu_frame_extent *frame)
{
	struct finder *finder = container_of(frames, struct finder, frames);
	const struct dsu_firing *first = &frame->first, *last = &frame->last;

	consider(finder,
		 (struct dsu_request){
			 .number = first->frame + 1ULL,
			 .is_frame = true,
			 .begin = { first->begin, dsu_thread_key(first->thread) },
			 .end = { frame->end, dsu_thread_key(last->thread) },
		 },
		 dsu_excluded_between(&finder->model.excluded, first->source, first->begin,
				      frame->end));
}

static struct dsu_moment moment_of(const struct dsu_flow_end *end)
{
	return (struct dsu_moment){ end->ts, dsu_thread_key(end->thread) };
}

/* Functions are met as the reading goes, so the answer is found when it is first needed. */
static bool is_request(struct finder *finder, uint32_t span)
{
	const char *glob = finder->choice->span;

	while (finder->wanted.count <= span) {
		const char *name = dsu_span_name(&finder->model, finder->wanted.count);

		if (!dsu_vector_push(&finder->wanted, glob && dsu_glob_match(glob, name))) {
			finder->model.timeline->out_of_memory = true;
			return false;
		}
	}
	return finder->wanted.items[span];
}

static struct dsu_key key_of(const struct dsu_thread *thread)
{
	return (struct dsu_key){ 0, thread->index };
}

/* This gives the card that the thread is on, or has used since @begin; or NULL. */
static const struct dsu_source *card_of(const struct finder *finder,
					const struct dsu_thread *thread, int64_t begin)
{
	const struct card_use *use = dsu_table_get(&finder->card_uses, key_of(thread));

	return use && use->ts >= begin ? use->card : dsu_source_card(thread->source);
}

/* Only a request's path can show whether it has waited for a card that none of its ends has used. */
static int64_t likely_lag(const struct finder *finder, const struct dsu_source *card, int64_t begin,
			  int64_t end)
{
	return card ? dsu_excluded_between(&finder->model.excluded, card, begin, end) :
		      dsu_excluded_anywhere(&finder->model.excluded, begin, end);
}

static void on_span_end(struct dsu_sink *sink, struct dsu_span *span, const struct dsu_event *end)
{
	struct finder *finder = finder_of(sink);
	struct dsu_key thread = dsu_thread_key(span->thread);

	if (finder->by_spans && span->marked && span->outcome == DSU_SPAN_COMPLETE &&
	    is_request(finder, span->name))
		add_request(finder,
			    (struct dsu_request){ .begin = { span->start, thread },
						  .end = { end->ts, thread } },
			    dsu_source_is_on_card(end->source) ?
				    span->spent[DSU_SPENT_SIM_LAG] :
				    likely_lag(finder, card_of(finder, span->thread, span->start),
					       span->start, end->ts));
}

static void on_round_trip(struct dsu_round_trips *trips, const struct dsu_round_trip *trip)
{
	struct finder *finder = container_of(trips, struct finder, trips);

	if (!finder->by_spans && trip->marked)
		add_request(finder, (struct dsu_request){ .begin = trip->begin, .end = trip->end },
			    likely_lag(finder, trip->card, trip->begin.ts, trip->end.ts));
}

static void use_card(struct finder *finder, const struct dsu_flow_end *host,
		     const struct dsu_source *source)
{
	struct card_use *use = dsu_table_get(&finder->card_uses, key_of(host->thread)) ?:
				       malloc(sizeof(*use));

	if (use && dsu_table_put(&finder->card_uses, key_of(host->thread), use)) {
		*use = (struct card_use){ dsu_source_card(source), host->ts };
	} else {
		free(use);
		finder->model.timeline->out_of_memory = true;
	}
}

static void on_thread_gone(struct dsu_sink *sink, struct dsu_thread *thread)
{
	free(dsu_table_get(&finder_of(sink)->card_uses, key_of(thread)));
	dsu_table_remove(&finder_of(sink)->card_uses, key_of(thread));
}

static void on_flow(struct dsu_sink *sink, const struct dsu_flow *flow)
{
	const struct dsu_flow_end *cause = &flow->ends[DSU_CAUSE],
				  *effect = &flow->ends[DSU_EFFECT];
	const struct dsu_flow_rule *rule = &sink->model->flows.rules.items[flow->rule];
	struct finder *finder = finder_of(sink);

	if (!cause->source || !effect->source || !finder->by_spans)
		return;
	if (rule->kind == DSU_FLOW_SPAN) {
		const struct dsu_source *card = card_of(finder, effect->thread, cause->ts) ?:
							card_of(finder, cause->thread, cause->ts);

		if ((!finder->choice->span || is_request(finder, rule->span)) &&
		    (cause->marked || effect->marked))
			add_request(finder,
				    (struct dsu_request){ .is_declared = true,
							  moment_of(cause),
							  moment_of(effect) },
				    likely_lag(finder, card, cause->ts, effect->ts));
	} else if (dsu_source_is_on_card(cause->source) != dsu_source_is_on_card(effect->source)) {
		bool to_card = dsu_source_is_on_card(effect->source);

		use_card(finder, to_card ? cause : effect, (to_card ? effect : cause)->source);
	}
}

/* The spans of functions that are known by their addresses are known only after the reading. */
static struct dsu_error *require_span(const struct finder *finder, bool has_read)
{
	const struct dsu_vocabulary *vocabulary = finder->model.vocabulary;

	if (!finder->choice->span || (!has_read && vocabulary->roles & DSU_ROLE_BIT(FUNCTION)))
		return NULL;
	return dsu_glob_require(finder->choice->span, &vocabulary->span_names, "span", "--of");
}

static struct dsu_error *find_frames(struct finder *finder, struct dsu_reading *reading,
				     uint32_t room)
{
	const char *path = reading->query->paths.items[0];

	DSU_TRY(dsu_model_init(&finder->model, reading));
	DSU_TRY(dsu_frames_init(&finder->frames, &finder->model, room, on_frame));
	DSU_TRY(dsu_model_read_until(&finder->model, INT64_MAX));
	dsu_frames_finish(&finder->frames);
	if (!finder->requests->count)
		return dsu_fail(DSU_ERROR_NOT_FOUND,
				"%s: has no whole frame; record with -e 'task:*,channel:*'", path);
	if (finder->choice->number && !finder->requests->chosen_count)
		return dsu_fail(DSU_ERROR_NOT_FOUND,
				"%s: frame %" PRIu64 " is not among its %" PRIu64
				" whole frames; --frames shows the slowest",
				path, finder->choice->number - 1, finder->requests->count);
	return NULL;
}

static struct dsu_error *find(struct finder *finder, struct dsu_reading *reading, bool is_in_order)
{
	static const struct dsu_sink_ops ops = {
		.span_end = on_span_end,
		.flow = on_flow,
		.thread_gone = on_thread_gone,
		.needs_times = true,
	};
	struct dsu_requests *requests = finder->requests;
	const char *path = reading->query->paths.items[0];

	DSU_TRY(dsu_model_init(&finder->model, reading));
	dsu_model_subscribe(&finder->model, &finder->sink, &ops);
	dsu_round_trips_init(&finder->trips, &finder->model, is_in_order, on_round_trip);
	finder->by_spans = finder->choice->span || reading->query->declared.spans.count;
	requests->are_round_trips = !finder->by_spans;
	DSU_TRY(require_span(finder, false));
	DSU_TRY(dsu_model_read_until(&finder->model, INT64_MAX));
	requests->matching = finder->trips.matching;
	DSU_TRY(require_span(finder, true));
	if (!requests->count && finder->by_spans)
		return dsu_fail(
			DSU_ERROR_NOT_FOUND,
			"%s: none of those spans is complete and selected; 'dsutrace stats' counts them",
			path);
	if (!requests->count)
		return dsu_fail(
			DSU_ERROR_NOT_FOUND,
			"%s: has no push of the host's with an answer; record with -e '*' -u '*', "
			"or name the requests with --of SPAN, --span RULE or --frames",
			path);
	if (finder->choice->number && !requests->chosen_count)
		return dsu_fail(DSU_ERROR_NOT_FOUND,
				"%s: has %" PRIu64
				" requests; give --request a number from 1 to that",
				path, requests->count);
	return NULL;
}

/* What one reading finds may call for another. */
struct attempt {
	/* So many frames may be under way at once. */
	uint32_t room;
	bool is_in_order;
	bool needs_another;
};

static struct dsu_error *read_once(struct dsu_requests *requests, struct dsu_reading *reading,
				   const struct dsu_request_choice *choice, struct attempt *attempt)
{
	__autofree struct finder *finder = calloc(1, sizeof(*finder));
	struct dsu_error *err;

	attempt->needs_another = false;
	if (!finder)
		return dsu_no_memory();
	memset(requests, 0, sizeof(*requests));
	finder->choice = choice;
	finder->requests = requests;
	finder->slowest = (struct candidates){ .most = DSU_SLOW_MAX + 1, by_net_time };
	finder->lagged = (struct candidates){ .most = DSU_LAGGED_MAX, by_duration };
	err = choice->frames ? find_frames(finder, reading, attempt->room) :
			       find(finder, reading, attempt->is_in_order);
	if (!err)
		choose(finder);
	/* Only a late firing shows that its frame was not over. Memory stays small unless one comes. */
	if (finder->frames.overflowed && attempt->room < FRAMES_OPEN_MAX) {
		attempt->room *= 16;
		attempt->needs_another = true;
	} else if (!attempt->is_in_order && dsu_pops_ahead(&requests->matching)) {
		requests->matching = (struct dsu_matching){ .is_in_order = true };
		attempt->is_in_order = true;
		attempt->needs_another = requests->are_round_trips;
	}
	dsu_frames_free(&finder->frames);
	dsu_model_free(&finder->model);
	dsu_round_trips_free(&finder->trips);
	dsu_histogram_free(&finder->durations);
	dsu_table_free(&finder->card_uses, true);
	free(finder->slowest.list.items);
	free(finder->lagged.list.items);
	free(finder->wanted.items);
	return err;
}

struct dsu_error *dsu_requests_find(struct dsu_requests *requests, struct dsu_reading *reading,
				    const struct dsu_request_choice *choice)
{
	struct attempt attempt = { .room = FRAMES_OPEN_FIRST };
	struct dsu_error *err = read_once(requests, reading, choice, &attempt);

	while (attempt.needs_another) {
		struct dsu_reading again;

		dsu_error_free(err);
		attempt.needs_another = false;
		err = dsu_reading_open(&again, reading->query) ?:
			      read_once(requests, &again, choice, &attempt);
		dsu_reading_close(&again);
	}
	return err;
}
