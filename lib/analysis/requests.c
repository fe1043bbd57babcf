// SPDX-License-Identifier: MIT
/*
 * A round trip is a host's push and the pop of its answer. A firmware thread works for the message
 * that it popped last, and hands that on with what it sends to other clusters. Its next push answers it.
 */
#include "analysis/requests.h"

#include <inttypes.h>
#include "model/model.h"
#include "analysis/frames.h"
#include "analysis/histogram.h"
#include "base/glob.h"

/* So many messages may come before those that are of no more use are freed. */
#define MESSAGES_BETWEEN_SWEEPS 4096
/* The frames that may be under way at once: in the first reading, and in the last. */
#define FRAMES_OPEN_FIRST 4096
#define FRAMES_OPEN_MAX (1024 * 1024)

struct message {
	/* Of one that the firmware sends: the message to the card that it serves. */
	uint64_t origin;
	/* Of a message to the card. An end whose ts is 0 is not known yet. */
	struct dsu_moment begin, end;
	const struct dsu_source *card;
	bool answered, marked;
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
	/* By id. */
	struct dsu_table messages;
	size_t sweep_at;
	/* It stands in for a message when memory is short. */
	struct message spare;
	/* From a firmware thread, and from its cluster, to the origin that it serves. */
	struct dsu_table serving;
	struct dsu_frames frames;
};

static struct finder *finder_of(struct dsu_sink *sink)
{
	return container_of(sink, struct finder, sink);
}

static void rank(struct dsu_requests *requests, const struct dsu_request *request, size_t most)
{
	size_t at = requests->chosen_count;

	requests->chosen_count += at < most;
	for (; at && requests->chosen[at - 1].net_ns < request->net_ns; at--) {
		if (at < most)
			requests->chosen[at] = requests->chosen[at - 1];
	}
	if (at < most)
		requests->chosen[at] = *request;
}

static void consider(struct finder *finder, struct dsu_request request, int64_t lag)
{
	finder->requests->count++;
	request.end.ts = MAX(request.end.ts, request.begin.ts);
	request.net_ns = MAX(request.end.ts - request.begin.ts - lag, 0);
	finder->exemplars[dsu_histogram_bucket(request.net_ns)] = request;
	finder->model.timeline->out_of_memory |=
		!dsu_histogram_add(&finder->durations, request.net_ns);
	if (!finder->choice->number || finder->choice->number == request.number)
		rank(finder->requests, &request, finder->choice->slowest);
}

static void add_request(struct finder *finder, struct dsu_moment begin, struct dsu_moment end,
			int64_t lag)
{
	consider(finder,
		 (struct dsu_request){
			 .number = finder->requests->count + 1, .begin = begin, .end = end },
		 lag);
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

/* A span of the host's may have waited for any card. */
static void on_span_end(struct dsu_sink *sink, struct dsu_span *span, const struct dsu_event *end)
{
	struct finder *finder = finder_of(sink);
	struct dsu_key thread = dsu_thread_key(span->thread);

	if (finder->by_spans && span->marked && span->outcome == DSU_SPAN_COMPLETE &&
	    is_request(finder, span->name))
		add_request(finder, (struct dsu_moment){ span->start, thread },
			    (struct dsu_moment){ end->ts, thread },
			    dsu_source_is_on_card(end->source) ?
				    span->spent[DSU_SPENT_SIM_LAG] :
				    dsu_excluded_anywhere(&sink->model->excluded, span->start,
							  end->ts));
}

static struct dsu_key message_key(uint64_t id)
{
	return (struct dsu_key){ 0, id };
}

static struct message *message_of(struct finder *finder, uint64_t id)
{
	struct message *message = dsu_table_get(&finder->messages, message_key(id));

	if (message)
		return message;
	message = calloc(1, sizeof(*message));
	if (message && dsu_table_put(&finder->messages, message_key(id), message))
		return message;
	free(message);
	finder->model.timeline->out_of_memory = true;
	return &finder->spare;
}

/* Moves a message, if it is known, and its origin into @kept. */
static void keep(struct finder *finder, uint64_t id, struct dsu_table *kept)
{
	for (struct message *message; (message = dsu_table_get(&finder->messages, message_key(id)));
	     id = message->origin) {
		if (!dsu_table_put(kept, message_key(id), message)) {
			finder->model.timeline->out_of_memory = true;
			return;
		}
		dsu_table_remove(&finder->messages, message_key(id));
	}
}

/* A request can still be answered while a thread serves it, or a message for it is on its way. */
static void sweep(struct finder *finder)
{
	struct dsu_table kept = { 0 };
	const struct dsu_flow *flow;

	TAILQ_FOREACH(flow, &finder->model.flows.by_age, age)
		keep(finder, flow->id, &kept);
	for (size_t i = 0; i < finder->serving.capacity; i++)
		keep(finder, (uintptr_t)finder->serving.slots[i].value, &kept);
	dsu_table_free(&finder->messages, true);
	finder->messages = kept;
	/* The more there was to look at, the longer until the next time. */
	finder->sweep_at = kept.count + finder->model.flows.pending + finder->serving.count +
			   MESSAGES_BETWEEN_SWEEPS;
}

static struct dsu_key thread_server(const struct dsu_thread *thread)
{
	return (struct dsu_key){ 0, thread->index };
}

static struct dsu_key cluster_server(const struct dsu_source *source)
{
	return (struct dsu_key){ (uintptr_t)(dsu_source_cluster(source) ?: source), 0 };
}

static void serve(struct finder *finder, const struct dsu_source *source,
		  const struct dsu_thread *thread, uint64_t origin)
{
	void *value = (void *)(uintptr_t)origin;

	finder->model.timeline->out_of_memory |=
		origin && (!dsu_table_put(&finder->serving, thread_server(thread), value) ||
			   !dsu_table_put(&finder->serving, cluster_server(source), value));
}

static uint64_t served_by(const struct finder *finder, const struct dsu_source *source,
			  const struct dsu_thread *thread)
{
	return (uintptr_t)(dsu_table_get(&finder->serving, thread_server(thread)) ?:
				   dsu_table_get(&finder->serving, cluster_server(source)));
}

static void on_thread_gone(struct dsu_sink *sink, struct dsu_thread *thread)
{
	dsu_table_remove(&finder_of(sink)->serving, thread_server(thread));
}

static void complete(struct finder *finder, struct message *origin)
{
	if (origin->begin.ts && origin->end.ts && origin->marked)
		add_request(finder, origin->begin, origin->end,
			    origin->card ?
				    dsu_excluded_between(&finder->model.excluded, origin->card,
							 origin->begin.ts, origin->end.ts) :
				    0);
}

/* The firmware's side, at once: the host's push may return only after the answer has been sent. */
static void on_message(struct dsu_sink *sink, const struct dsu_event *event,
		       const struct dsu_meaning *meaning, bool selected)
{
	struct finder *finder = finder_of(sink);
	struct dsu_model *model = sink->model;
	const struct dsu_flow_marks *marks = &model->marks;
	const struct dsu_thread *thread =
		dsu_source_is_on_card(event->source) ? dsu_thread_of(model, event) : NULL;

	(void)meaning, (void)selected;
	for (unsigned int i = 0; !finder->by_spans && thread && i < marks->count; i++) {
		const struct dsu_flow_mark *mark = &marks->items[i];
		const struct dsu_flow_rule *rule = &model->flows.rules.items[mark->rule];
		struct message *message;

		if (!dsu_rule_is_outermost(&model->flows, rule) || rule->kind >= DSU_FLOW_DECLARED)
			continue;
		message = message_of(finder, mark->id);
		if (mark->side == DSU_CAUSE) {
			message->origin = served_by(finder, event->source, thread);
		} else if (rule->kind == DSU_FLOW_QUEUE) {
			message->card = event->source;
			serve(finder, event->source, thread, mark->id);
		}
	}
	/* An event's marks come after its flows, so nothing is half done here. */
	if (finder->messages.count > finder->sweep_at)
		sweep(finder);
}

static void follow_message(struct finder *finder, const struct dsu_flow *flow,
			   const struct dsu_flow_rule *rule)
{
	const struct dsu_flow_end *cause = &flow->ends[DSU_CAUSE],
				  *effect = &flow->ends[DSU_EFFECT];
	struct message *message = message_of(finder, flow->id), *origin;

	if (!dsu_source_is_on_card(cause->source)) {
		message->begin = moment_of(cause);
		message->marked |= cause->marked;
		complete(finder, message);
		return;
	}
	/* The sender's event may be the one at hand, whose marks are yet to come. */
	if (!message->origin)
		message->origin = served_by(finder, cause->source, cause->thread);
	if (rule->kind == DSU_FLOW_CLUSTER) {
		serve(finder, effect->source, effect->thread, message->origin);
		return;
	}
	origin = dsu_table_get(&finder->messages, message_key(message->origin));
	if (!origin || origin->answered)
		return;
	origin->answered = true;
	origin->end = moment_of(effect);
	origin->marked |= effect->marked;
	complete(finder, origin);
}

static void on_flow(struct dsu_sink *sink, const struct dsu_flow *flow)
{
	const struct dsu_model *model = sink->model;
	const struct dsu_flow_end *cause = &flow->ends[DSU_CAUSE],
				  *effect = &flow->ends[DSU_EFFECT];
	const struct dsu_flow_rule *rule = &model->flows.rules.items[flow->rule];
	struct finder *finder = finder_of(sink);

	if (!cause->source || !effect->source)
		return;
	if (!finder->by_spans && rule->kind < DSU_FLOW_DECLARED &&
	    dsu_rule_is_outermost(&model->flows, rule))
		follow_message(finder, flow, rule);
	else if (rule->kind == DSU_FLOW_SPAN &&
		 (!finder->choice->span || is_request(finder, rule->span)) &&
		 (cause->marked || effect->marked))
		add_request(finder, moment_of(cause), moment_of(effect),
			    dsu_excluded_anywhere(&model->excluded, cause->ts, effect->ts));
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
	if (!finder->requests->chosen_count)
		return dsu_fail(DSU_ERROR_NOT_FOUND,
				"%s: frame %" PRIu64 " is not among its %" PRIu64
				" whole frames; --frames shows the slowest",
				path, finder->choice->number - 1, finder->requests->count);
	return NULL;
}

static struct dsu_error *find(struct finder *finder, struct dsu_reading *reading)
{
	static const struct dsu_sink_ops ops = {
		.span_end = on_span_end,
		.meaning = on_message,
		.flow = on_flow,
		.thread_gone = on_thread_gone,
		.roles = DSU_ROLE_RANGE(QUEUE_PUSH, QUEUE_POP) |
			 DSU_ROLE_RANGE(CLUSTER_SEND, CLUSTER_RECEIVE),
		.needs_times = true,
	};
	struct dsu_requests *requests = finder->requests;
	const char *path = reading->query->paths.items[0];

	DSU_TRY(dsu_model_init(&finder->model, reading));
	dsu_model_subscribe(&finder->model, &finder->sink, &ops);
	finder->by_spans = finder->choice->span || reading->query->declared.spans.count;
	DSU_TRY(require_span(finder, false));
	DSU_TRY(dsu_model_read_until(&finder->model, INT64_MAX));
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
	if (!requests->chosen_count)
		return dsu_fail(DSU_ERROR_NOT_FOUND,
				"%s: has %" PRIu64
				" requests; give --request a number from 1 to that",
				path, requests->count);
	return NULL;
}

/* *@overflowed says whether more than @room frames were under way at once. */
static struct dsu_error *read_once(struct dsu_requests *requests, struct dsu_reading *reading,
				   const struct dsu_request_choice *choice, uint32_t room,
				   bool *overflowed)
{
	__autofree struct finder *finder = calloc(1, sizeof(*finder));
	struct dsu_error *err;

	if (!finder)
		return dsu_no_memory();
	*requests = (struct dsu_requests){ 0 };
	finder->choice = choice;
	finder->requests = requests;
	err = choice->frames ? find_frames(finder, reading, room) : find(finder, reading);
	if (!err)
		requests->typical = finder->exemplars[dsu_histogram_rank(&finder->durations, 50)];
	*overflowed = finder->frames.overflowed;
	dsu_frames_free(&finder->frames);
	dsu_model_free(&finder->model);
	dsu_histogram_free(&finder->durations);
	dsu_table_free(&finder->serving, false);
	dsu_table_free(&finder->messages, true);
	free(finder->wanted.items);
	return err;
}

struct dsu_error *dsu_requests_find(struct dsu_requests *requests, struct dsu_reading *reading,
				    const struct dsu_request_choice *choice)
{
	uint32_t room = FRAMES_OPEN_FIRST;
	bool overflowed = false;
	struct dsu_error *err = read_once(requests, reading, choice, room, &overflowed);

	/* Only a late firing shows that its frame was not over. Memory stays small unless one comes. */
	while (overflowed && room < FRAMES_OPEN_MAX) {
		struct dsu_reading again;

		dsu_error_free(err);
		overflowed = false;
		room *= 16;
		err = dsu_reading_open(&again, reading->query) ?:
			      read_once(requests, &again, choice, room, &overflowed);
		dsu_reading_close(&again);
	}
	return err;
}
