// SPDX-License-Identifier: MIT
#include "analysis/history.h"

/* A push may return well after its answer has been popped. */
#define READ_BEYOND_NS NSEC_PER_SEC
/* The card's part of a request may seem to lie outside it by the clock's error, up to this. */
#define MARGIN_MAX_NS (10 * NSEC_PER_MSEC)

enum role {
	NO_ROLE,
	SIGNALS,
	IS_WOKEN
};

struct signal {
	int64_t ts;
	const struct dsu_thread *thread;
	int32_t span;
};

static struct dsu_journal *journal_of(struct dsu_engine *engine)
{
	return container_of(engine, struct dsu_journal, engine);
}

static bool is_watched(const struct dsu_journal *journal, int64_t ts)
{
	for (size_t i = 0; i < journal->window_count && journal->windows[i].begin <= ts; i++) {
		if (ts <= journal->windows[i].end)
			return true;
	}
	return false;
}

/* The same, for times that do not go back. */
static bool is_watched_now(struct dsu_journal *journal, int64_t ts)
{
	while (journal->window < journal->window_count &&
	       journal->windows[journal->window].end < ts)
		journal->window++;
	return journal->window < journal->window_count &&
	       journal->windows[journal->window].begin <= ts;
}

static bool has_room(struct dsu_journal *journal)
{
	journal->engine.timeline->abandoned |= ++journal->size > DSU_JOURNAL_MAX;
	return journal->size <= DSU_JOURNAL_MAX;
}

static struct dsu_diary *diary_of(struct dsu_journal *journal, const struct dsu_thread *thread)
{
	while (journal->diaries.count <= thread->index) {
		if (!dsu_vector_push(
			    &journal->diaries,
			    (struct dsu_diary){ .now = { .ts = INT64_MIN, .span = -1 } })) {
			journal->engine.timeline->out_of_memory = true;
			return NULL;
		}
	}
	return &journal->diaries.items[thread->index];
}

static int32_t latest_span(const struct dsu_thread *thread)
{
	return thread->open ? (int32_t)thread->stack.items[thread->open - 1].name : -1;
}

/* The present entry is over. It is kept if it has reached into a request. */
static void turn_page(struct dsu_journal *journal, struct dsu_diary *diary, int64_t ts)
{
	bool watched =
		is_watched_now(journal, ts) ||
		(journal->window && journal->windows[journal->window - 1].end >= diary->now.ts);

	if (watched && has_room(journal))
		journal->engine.timeline->out_of_memory |=
			!dsu_vector_push(&diary->entries, diary->now);
}

static void write_entry(struct dsu_journal *journal, const struct dsu_thread *thread,
			struct dsu_entry entry)
{
	struct dsu_diary *diary = diary_of(journal, thread);

	if (!diary)
		return;
	entry.ts = MAX(entry.ts, diary->now.ts);
	entry.span = latest_span(thread);
	if (entry.state == DSU_RUNNING && thread->open_interrupts)
		entry.state = DSU_INTERRUPTED;
	turn_page(journal, diary, entry.ts);
	diary->now = entry;
}

static void arrive(struct dsu_journal *journal, const struct dsu_arrival *arrival)
{
	if (arrival->from && arrival->to && is_watched(journal, arrival->ts) && has_room(journal))
		journal->engine.timeline->out_of_memory |=
			!dsu_vector_push(&journal->arrivals, *arrival);
}

static void arrive_by_waking(struct dsu_journal *journal, const struct dsu_thread *waker,
			     int64_t sent, const struct dsu_thread *woken,
			     const struct dsu_event *event)
{
	arrive(journal, &(struct dsu_arrival){ .send_began = sent,
					       .send_ended = sent,
					       .wait_began = INT64_MIN,
					       .ts = event->ts,
					       .from = waker,
					       .to = woken,
					       .place = event->source });
}

static void on_task_waited(struct dsu_firings *firings, const struct dsu_run *run,
			   const struct dsu_awaited *last, int64_t since,
			   const struct dsu_event *event)
{
	int64_t ready = last ? last->ready : INT64_MIN;

	arrive(container_of(firings, struct dsu_journal, firings),
	       &(struct dsu_arrival){
		       .send_began = ready,
		       .send_ended = ready,
		       .wait_began = since,
		       .ts = event->ts,
		       .from = last ? last->firing.thread : run->firing.thread,
		       .to = run->firing.thread,
		       .place = event->source,
		       .task = firings->spans->names.items[run->firing.task],
	       });
}

static void on_edge(struct dsu_engine *engine, struct dsu_thread *thread,
		    const struct dsu_event *event)
{
	write_entry(journal_of(engine), thread,
		    (struct dsu_entry){ .ts = event->ts,
					.source = event->source,
					.state = thread->state,
					.at_edge = true });
}

static void note_waking(struct dsu_journal *journal, struct dsu_thread *thread,
			const struct dsu_event *event)
{
	const struct dsu_cpu *cpu = &journal->engine.cpus[event->source->index];
	int32_t span = latest_span(thread);

	if (cpu->irq_depth) {
		write_entry(journal, thread,
			    (struct dsu_entry){ .ts = cpu->irq_since,
						.source = event->source,
						.state = DSU_INTERRUPTED });
		return;
	}
	/* In our library it waits for the card, and a simulator's own thread is no part of the path. */
	if (event->thread && (span < 0 || journal->layers[span] == DSU_LAYER_USER))
		arrive_by_waking(journal, dsu_engine_thread(&journal->engine, event), event->ts,
				 thread, event);
}

/* The thread with the longest turn from @since until @event, which is a switch; 0 if it was idle. */
static uint32_t longest_turn(const struct dsu_journal *journal, const struct dsu_event *event,
			     int64_t since)
{
	const struct dsu_turns *turns = &journal->turns[event->source->index];
	uint32_t longest = dsu_event_number(event, "prev_tid");
	int64_t end = event->ts, most = 0;

	for (size_t back = 1; back <= MIN(turns->count, DSU_TURNS_KEPT) && end > since; back++) {
		const struct dsu_turn *turn = &turns->items[(turns->count - back) % DSU_TURNS_KEPT];

		if (end - MAX(turn->begin, since) > most) {
			most = end - MAX(turn->begin, since);
			longest = turn->thread;
		}
		end = turn->begin;
	}
	return longest;
}

static void on_state(struct dsu_engine *engine, struct dsu_thread *thread,
		     enum dsu_thread_state next, const struct dsu_event *event)
{
	struct dsu_journal *journal = journal_of(engine);
	bool woken = thread->state == DSU_ASLEEP && next == DSU_RUNNABLE;
	struct dsu_diary *diary;

	if (woken)
		note_waking(journal, thread, event);
	diary = diary_of(journal, thread);
	if (diary && thread->state == DSU_RUNNABLE &&
	    engine->os_roles[event->class->index] == DSU_OS_SCHED_SWITCH) {
		uint32_t rival = longest_turn(journal, event, diary->now.ts);

		diary->now.source = event->source;
		diary->now.waking &= !rival;
		if (rival)
			diary->now.rival = dsu_spans_thread(&engine->spans, event->source, rival);
	}
	write_entry(
		journal, thread,
		(struct dsu_entry){
			.ts = event->ts, .source = event->source, .state = next, .waking = woken });
}

static void on_stall(struct dsu_engine *engine, struct dsu_thread *thread, int64_t since,
		     const struct dsu_event *note)
{
	write_entry(
		journal_of(engine), thread,
		(struct dsu_entry){ .ts = since, .source = note->source, .state = DSU_STALLED });
	write_entry(journal_of(engine), thread,
		    (struct dsu_entry){
			    .ts = note->ts, .source = note->source, .state = thread->state });
}

static struct dsu_key object_key(const struct dsu_event *event)
{
	const struct dsu_source *source = event->source;

	return (struct dsu_key){ (uintptr_t)source->card + source->cluster,
				 dsu_value_unsigned(dsu_event_field(event, "lock") ?:
							    dsu_event_field(event, "object")) };
}

static void note_signal(struct dsu_journal *journal, const struct dsu_event *event)
{
	struct dsu_thread *thread = dsu_engine_thread(&journal->engine, event);
	struct dsu_key key = object_key(event);
	struct signal *signal = dsu_table_get(&journal->signals, key);

	if (!signal) {
		signal = dsu_timeline_own(journal->engine.timeline, malloc(sizeof(*signal)));
		journal->engine.timeline->out_of_memory |=
			signal && !dsu_table_put(&journal->signals, key, signal);
	}
	if (signal)
		*signal = (struct signal){ event->ts, thread, thread ? latest_span(thread) : -1 };
}

/* A lock that another let go of during the wait was contended. */
static void on_span(struct dsu_engine *engine, const struct dsu_span *span,
		    const struct dsu_event *end)
{
	struct dsu_journal *journal = journal_of(engine);
	const struct signal *release;
	struct dsu_diary *diary;

	dsu_firings_on_span(&journal->firings, span, end);
	if ((int32_t)span->name != journal->lock_span || span->outcome != DSU_SPAN_COMPLETE)
		return;
	release = dsu_table_get(&journal->signals, object_key(end));
	diary = diary_of(journal, span->thread);
	if (!release || !diary || release->ts < span->begin.ts)
		return;
	diary->now.rival = release->thread;
	diary->now.rival_span = release->span;
	for (size_t i = diary->entries.count;
	     i-- && diary->entries.items[i].ts >= span->begin.ts;) {
		diary->entries.items[i].rival = release->thread;
		diary->entries.items[i].rival_span = release->span;
	}
}

static void note_jump(struct dsu_journal *journal, const struct dsu_card *card)
{
	const struct dsu_lag *lag = &journal->engine.lags[card->index];
	const struct dsu_jump *jump = lag->jumps.count ? &lag->jumps.items[lag->jumps.count - 1] :
							 NULL;

	for (size_t i = 0; jump && i < journal->window_count; i++) {
		if (jump->end < journal->windows[i].begin || jump->begin > journal->windows[i].end)
			continue;
		journal->engine.timeline->out_of_memory |= !dsu_vector_push(
			&journal->jumps, (struct dsu_card_jump){ card, jump->begin, jump->end });
		return;
	}
}

static void on_event(struct dsu_engine *engine, const struct dsu_event *event, bool selected)
{
	struct dsu_journal *journal = journal_of(engine);
	enum role role = journal->roles[event->class->index];
	const struct signal *signal;

	(void)selected;
	dsu_traffic_feed(&journal->traffic, event, false);
	dsu_firings_on_event(&journal->firings, event);
	if (event->class->note == DSU_NOTE_SIM_LAG && event->source->card)
		note_jump(journal, event->source->card);
	if (engine->os_roles[event->class->index] == DSU_OS_SCHED_SWITCH) {
		struct dsu_turns *turns = &journal->turns[event->source->index];

		turns->items[turns->count++ % DSU_TURNS_KEPT] =
			(struct dsu_turn){ event->ts, dsu_event_number(event, "next_tid") };
	}
	if (role == SIGNALS)
		note_signal(journal, event);
	signal = role == IS_WOKEN ? dsu_table_get(&journal->signals, object_key(event)) : NULL;
	if (signal)
		arrive_by_waking(journal, signal->thread, signal->ts,
				 dsu_engine_thread(engine, event), event);
}

static void on_flow(struct dsu_engine *engine, const struct dsu_flow *flow)
{
	const struct dsu_flow_end *cause = &flow->ends[DSU_CAUSE],
				  *effect = &flow->ends[DSU_EFFECT];
	const struct dsu_flow_rule *rule = &engine->flows.rules.items[flow->rule];
	struct dsu_way way = dsu_way_of(engine, flow);

	if (!cause->source || !effect->source || rule->kind == DSU_FLOW_SPAN ||
	    !dsu_rule_is_outermost(&engine->flows, rule))
		return;
	arrive(journal_of(engine),
	       &(struct dsu_arrival){
		       .send_began = cause->ts,
		       .send_ended = cause->other_edge,
		       .wait_began = effect->other_edge < effect->ts ? effect->other_edge :
								       INT64_MIN,
		       .ts = effect->ts,
		       .from = dsu_spans_thread(&engine->spans, cause->source, cause->thread),
		       .to = dsu_spans_thread(&engine->spans, effect->source, effect->thread),
		       .place = effect->source,
		       .is_message = true,
		       .route = way.route,
		       .channel = way.channel,
		       .sequence = flow->key.low,
	       });
}

static int compare_windows(const void *a, const void *b)
{
	return DSU_COMPARE(((const struct dsu_window *)a)->begin,
			   ((const struct dsu_window *)b)->begin);
}

static int compare_arrivals(const void *a, const void *b)
{
	return DSU_COMPARE(((const struct dsu_arrival *)a)->ts,
			   ((const struct dsu_arrival *)b)->ts);
}

/* Those that overlap become one. */
static void open_windows(struct dsu_journal *journal, const struct dsu_requests *requests)
{
	int64_t margin = MIN(dsu_timeline_bound(journal->engine.timeline), MARGIN_MAX_NS);
	struct dsu_window *windows = journal->windows, *last = windows;

	for (size_t i = 0; i <= requests->chosen_count; i++) {
		const struct dsu_request *request = i ? &requests->chosen[i - 1] :
							&requests->typical;

		windows[i] =
			(struct dsu_window){ request->begin.ts - margin, request->end.ts + margin };
	}
	qsort(windows, requests->chosen_count + 1, sizeof(*windows), compare_windows);
	for (size_t i = 1; i <= requests->chosen_count; i++) {
		if (windows[i].begin <= last->end)
			last->end = MAX(last->end, windows[i].end);
		else
			*++last = windows[i];
	}
	journal->window_count = last + 1 - windows;
}

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static bool assign_roles(struct dsu_journal *journal)
{
	const struct dsu_engine *engine = &journal->engine;

	journal->layers = calloc(engine->spans.names.count + 1, 1);
	journal->roles = calloc(engine->timeline->classes.count, 1);
	journal->turns = calloc(engine->timeline->sources.count + 1, sizeof(*journal->turns));
	if (!journal->layers || !journal->roles || !journal->turns)
		return false;
	for (size_t i = 0; i < engine->spans.names.count; i++) {
		const char *name = engine->spans.names.items[i];

		if (starts_with(name, "dsu_pcie_"))
			journal->layers[i] = DSU_LAYER_DRIVER;
		else if (starts_with(name, "dsu_queue:") || starts_with(name, "dsu_dma:"))
			journal->layers[i] = DSU_LAYER_LIBRARY;
	}
	dsu_vector_for_each(class, &engine->timeline->classes) {
		if (!strcmp((*class)->name, "os:wake") || !strcmp((*class)->name, "os:unlock"))
			journal->roles[(*class)->index] = SIGNALS;
		else if (!strcmp((*class)->name, "os:woken"))
			journal->roles[(*class)->index] = IS_WOKEN;
	}
	journal->lock_span = dsu_spans_find(&engine->spans, "os:lock");
	journal->knows_scheduling = dsu_timeline_has_class(engine->timeline, "sched_switch");
	return true;
}

struct dsu_error *dsu_journal_write(struct dsu_journal *journal, struct dsu_reading *reading,
				    const struct dsu_requests *requests)
{
	static const struct dsu_listener listener = {
		.event = on_event,
		.span = on_span,
		.edge = on_edge,
		.state = on_state,
		.stall = on_stall,
		.flow = on_flow,
	};
	static const struct dsu_firing_listener firing_listener = { .waited = on_task_waited };

	*journal = (struct dsu_journal){ 0 };
	DSU_TRY(dsu_engine_init(&journal->engine, reading, &listener));
	DSU_TRY(dsu_traffic_init(&journal->traffic, &journal->engine));
	DSU_TRY(dsu_firings_init(&journal->firings, &journal->engine.spans, &firing_listener));
	if (!assign_roles(journal))
		return dsu_no_memory();
	open_windows(journal, requests);
	DSU_TRY(dsu_engine_run(&journal->engine,
			       journal->windows[journal->window_count - 1].end + READ_BEYOND_NS));
	dsu_vector_for_each(diary, &journal->diaries)
		turn_page(journal, diary, INT64_MAX);
	if (journal->size > DSU_JOURNAL_MAX)
		return dsu_fail(
			DSU_ERROR_TOO_LARGE,
			"%s: more than %d spans' edges and messages fall into these requests; ask "
			"for fewer with --slowest, or for shorter ones with --of",
			reading->query->paths.items[0], DSU_JOURNAL_MAX);
	dsu_vector_sort(&journal->arrivals, compare_arrivals);
	return dsu_timeline_failure(reading->timeline);
}

void dsu_journal_free(struct dsu_journal *journal)
{
	dsu_vector_for_each(diary, &journal->diaries)
		free(diary->entries.items);
	dsu_table_free(&journal->signals, false);
	dsu_firings_free(&journal->firings);
	dsu_traffic_free(&journal->traffic);
	dsu_engine_free(&journal->engine);
	free(journal->diaries.items);
	free(journal->arrivals.items);
	free(journal->jumps.items);
	free(journal->layers);
	free(journal->roles);
	free(journal->turns);
}
