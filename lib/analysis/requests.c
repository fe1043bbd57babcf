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
	const struct dsu_card *card;
	bool answered, marked;
};

struct finder {
	struct dsu_engine engine;
	const struct dsu_request_choice *choice;
	struct dsu_requests *requests;
	/* By span and then by rule; NULL for round trips. */
	bool *wanted;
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

static struct finder *finder_of(struct dsu_engine *engine)
{
	return container_of(engine, struct finder, engine);
}

bool dsu_rule_is_outermost(const struct dsu_flows *flows, const struct dsu_flow_rule *rule)
{
	/* The program's rules come first. */
	return !rule->in_driver || flows->rules.items->in_driver;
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
	finder->engine.timeline->out_of_memory |=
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
			 .begin = { first->begin, first->source->index, first->thread->id },
			 .end = { frame->end, last->source->index, last->thread->id },
		 },
		 dsu_engine_lag(&finder->engine, first->source->card, first->begin, frame->end));
}

static void on_task_event(struct dsu_engine *engine, const struct dsu_event *event, bool selected)
{
	(void)selected;
	dsu_firings_on_event(&finder_of(engine)->frames.firings, event);
}

static void on_task_span(struct dsu_engine *engine, const struct dsu_span *span,
			 const struct dsu_event *end)
{
	dsu_firings_on_span(&finder_of(engine)->frames.firings, span, end);
}

/* A span of the host's may have waited for any card. */
static int64_t lag_within(const struct dsu_engine *engine, int64_t begin, int64_t end)
{
	int64_t lag = 0;

	dsu_vector_for_each(card, &engine->timeline->cards)
		lag = MAX(lag, dsu_engine_lag(engine, *card, begin, end));
	return lag;
}

static struct dsu_moment moment_at(const struct dsu_event *event)
{
	return (struct dsu_moment){ event->ts, event->source->index, event->thread };
}

static struct dsu_moment moment_of(const struct dsu_flow_end *end)
{
	return (struct dsu_moment){ end->ts, end->source->index, end->thread };
}

static void on_span(struct dsu_engine *engine, const struct dsu_span *span,
		    const struct dsu_event *end)
{
	struct finder *finder = finder_of(engine);

	if (finder->wanted && finder->wanted[span->name] && span->marked &&
	    span->outcome == DSU_SPAN_COMPLETE)
		add_request(finder, moment_at(&span->begin), moment_at(end),
			    end->source->card ? span->spent[DSU_SPENT_SIM_LAG] :
						lag_within(engine, span->begin.ts, end->ts));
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
	finder->engine.timeline->out_of_memory = true;
	return &finder->spare;
}

/* Moves a message, if it is known, and its origin into @kept. */
static void keep(struct finder *finder, uint64_t id, struct dsu_table *kept)
{
	for (struct message *message; (message = dsu_table_get(&finder->messages, message_key(id)));
	     id = message->origin) {
		if (!dsu_table_put(kept, message_key(id), message)) {
			finder->engine.timeline->out_of_memory = true;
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

	TAILQ_FOREACH(flow, &finder->engine.flows.by_age, age)
		keep(finder, flow->id, &kept);
	for (size_t i = 0; i < finder->serving.capacity; i++)
		keep(finder, (uintptr_t)finder->serving.slots[i].value, &kept);
	dsu_table_free(&finder->messages, true);
	finder->messages = kept;
	/* The more there was to look at, the longer until the next time. */
	finder->sweep_at = kept.count + finder->engine.flows.pending + finder->serving.count +
			   MESSAGES_BETWEEN_SWEEPS;
}

/* Thread 0 is another on each core, and the key without a thread stands for the cluster. */
static struct dsu_key server_key(const struct dsu_source *source, const uint32_t *thread)
{
	if (thread && !*thread)
		return (struct dsu_key){ (uintptr_t)source, 0 };
	return (struct dsu_key){ (uintptr_t)source->card,
				 (uint64_t)(source->cluster + 1) << 32 | (thread ? *thread : 0) };
}

static void serve(struct finder *finder, const struct dsu_source *source, uint32_t thread,
		  uint64_t origin)
{
	finder->engine.timeline->out_of_memory |=
		origin && (!dsu_table_put(&finder->serving, server_key(source, &thread),
					  (void *)(uintptr_t)origin) ||
			   !dsu_table_put(&finder->serving, server_key(source, NULL),
					  (void *)(uintptr_t)origin));
}

static uint64_t served_by(const struct finder *finder, const struct dsu_event *event)
{
	return (uintptr_t)(dsu_table_get(&finder->serving, server_key(event->source, &event->thread)) ?:
				   dsu_table_get(&finder->serving,
						 server_key(event->source, NULL)));
}

static void complete(struct finder *finder, struct message *origin)
{
	if (origin->begin.ts && origin->end.ts && origin->marked)
		add_request(finder, origin->begin, origin->end,
			    dsu_engine_lag(&finder->engine, origin->card, origin->begin.ts,
					   origin->end.ts));
}

/* The firmware's side, at once: the host's push may return only after the answer has been sent. */
static void on_marks(struct dsu_engine *engine, const struct dsu_event *event,
		     const struct dsu_span *closed, const struct dsu_flow_marks *marks)
{
	struct finder *finder = finder_of(engine);

	(void)closed;
	for (unsigned int i = 0; !finder->wanted && event->source->card && i < marks->count; i++) {
		const struct dsu_flow_mark *mark = &marks->items[i];
		const struct dsu_flow_rule *rule = &engine->flows.rules.items[mark->rule];
		struct message *message;

		if (!dsu_rule_is_outermost(&engine->flows, rule) || rule->kind >= DSU_FLOW_DECLARED)
			continue;
		message = message_of(finder, mark->id);
		if (mark->side == DSU_CAUSE) {
			message->origin = served_by(finder, event);
		} else if (rule->kind == DSU_FLOW_QUEUE) {
			message->card = event->source->card;
			serve(finder, event->source, event->thread, mark->id);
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

	if (!cause->source->card) {
		message->begin = moment_of(cause);
		message->marked |= cause->marked;
		complete(finder, message);
		return;
	}
	/* The sender's event may be the one at hand, whose marks are yet to come. */
	if (!message->origin)
		message->origin = served_by(finder, &(struct dsu_event){ .source = cause->source,
									 .thread = cause->thread });
	if (rule->kind == DSU_FLOW_NOC) {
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

static void on_flow(struct dsu_engine *engine, const struct dsu_flow *flow)
{
	const struct dsu_flow_end *cause = &flow->ends[DSU_CAUSE],
				  *effect = &flow->ends[DSU_EFFECT];
	const struct dsu_flow_rule *rule = &engine->flows.rules.items[flow->rule];
	struct finder *finder = finder_of(engine);

	if (!cause->source || !effect->source)
		return;
	if (!finder->wanted && rule->kind < DSU_FLOW_DECLARED &&
	    dsu_rule_is_outermost(&engine->flows, rule))
		follow_message(finder, flow, rule);
	else if (finder->wanted && finder->wanted[engine->spans.names.count + flow->rule] &&
		 (cause->marked || effect->marked))
		add_request(finder, moment_of(cause), moment_of(effect),
			    lag_within(engine, cause->ts, effect->ts));
}

static struct dsu_error *choose_spans(struct finder *finder, const char *glob)
{
	const struct dsu_engine *engine = &finder->engine;
	size_t spans = engine->spans.names.count, count = 0;
	__autofree const char **names =
		calloc(spans + engine->flows.rules.count + 1, sizeof(*names));

	finder->wanted = calloc(spans + engine->flows.rules.count + 1, sizeof(*finder->wanted));
	if (!names || !finder->wanted)
		return dsu_no_memory();
	for (size_t i = 0; glob && i < spans; i++) {
		names[count++] = engine->spans.names.items[i];
		finder->wanted[i] = dsu_glob_match(glob, engine->spans.names.items[i]);
	}
	for (size_t i = 0; i < engine->flows.rules.count; i++) {
		const struct dsu_flow_rule *rule = &engine->flows.rules.items[i];

		if (rule->kind != DSU_FLOW_SPAN)
			continue;
		names[count++] = rule->name;
		finder->wanted[spans + i] = !glob || dsu_glob_match(glob, rule->name);
	}
	return glob ? dsu_glob_require(glob, &(dsu_strings){ names, count, 0 }, "span", "--of") :
		      NULL;
}

static struct dsu_error *find_frames(struct finder *finder, struct dsu_reading *reading,
				     uint32_t room)
{
	static const struct dsu_listener listener = { .event = on_task_event,
						      .span = on_task_span };
	const char *path = reading->query->paths.items[0];

	DSU_TRY(dsu_engine_init(&finder->engine, reading, &listener));
	DSU_TRY(dsu_frames_init(&finder->frames, &finder->engine.spans, room, on_frame));
	DSU_TRY(dsu_engine_run(&finder->engine, INT64_MAX));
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
	static const struct dsu_listener listener = { .span = on_span,
						      .marks = on_marks,
						      .flow = on_flow };
	struct dsu_requests *requests = finder->requests;
	const char *path = reading->query->paths.items[0];

	DSU_TRY(dsu_engine_init(&finder->engine, reading, &listener));
	if (finder->choice->span || reading->query->declared.spans.count)
		DSU_TRY(choose_spans(finder, finder->choice->span));
	DSU_TRY(dsu_engine_run(&finder->engine, INT64_MAX));
	if (!requests->count && finder->wanted)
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
	dsu_engine_free(&finder->engine);
	dsu_histogram_free(&finder->durations);
	dsu_table_free(&finder->serving, false);
	dsu_table_free(&finder->messages, true);
	free(finder->wanted);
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
