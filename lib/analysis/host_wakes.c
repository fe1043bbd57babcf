// SPDX-License-Identifier: MIT
#include "analysis/history.h"

/* These are Linux's numbers of softirqs. A thread that sends over the loopback runs the second. */
#define SOFTIRQ_TIMER 1
#define SOFTIRQ_NET_RX 3
#define SOFTIRQ_HRTIMER 8
/* A softirq wakes its first thread within this time of its interrupt, and then each further one. */
#define SOFTIRQ_DUE_NS (250 * NSEC_PER_USEC)
/* A thread that waits in a loop runs for at most this share of the time that it sleeps. */
#define LOOP_PARTS 4

enum waker {
	WAKER_THREAD,
	/* It is the thread that has the CPU, or an interrupt there that the trace does not show. */
	WAKER_UNSURE,
	WAKER_TIMER,
	WAKER_DEVICE,
	WAKER_UNKNOWN,
};

static struct dsu_cpu_interrupts *cpu_of(struct dsu_host_wakes *wakes,
					 const struct dsu_event *event)
{
	return &wakes->cpus[event->source->index];
}

/* This gives the outermost interrupt that the thread is in, or NULL. @thread may be NULL. */
static const struct dsu_span *interrupt_of(const struct dsu_thread *thread)
{
	for (size_t i = 0; thread && thread->open_interrupts && i < thread->open; i++) {
		if (thread->stack.items[i].traits & DSU_SPAN_INTERRUPT)
			return &thread->stack.items[i];
	}
	return NULL;
}

/* @span may be NULL. */
static bool is_softirq(const struct dsu_span *span, int64_t number)
{
	return span && !(span->traits & DSU_SPAN_ATOMIC) && span->interrupt == number;
}

static bool is_in_syscall(const struct dsu_thread *thread)
{
	return thread->open && dsu_innermost_span(thread)->traits & DSU_SPAN_IN_KERNEL;
}

/* An event of the thread's own shows that the CPU has come back to it from the interrupt. */
static bool follows_interrupt(struct dsu_request_history *history, const struct dsu_thread *thread,
			      const struct dsu_event *event)
{
	struct dsu_cpu_interrupts *cpu = cpu_of(&history->wakes, event);

	if (!cpu->last_end || event->ts - cpu->last_end > SOFTIRQ_DUE_NS ||
	    history->threads.items[thread->index].last_edge > cpu->last_end)
		return false;
	cpu->last_end = event->ts;
	return true;
}

/* @running has the CPU of @event, or is NULL. */
static enum waker find_waker(struct dsu_request_history *history, const struct dsu_thread *running,
			     const struct dsu_event *event)
{
	struct dsu_host_wakes *wakes = &history->wakes;
	const struct dsu_meaning *meaning =
		dsu_class_meaning(history->model.vocabulary, event)->meaning;
	const struct dsu_span *interrupt = interrupt_of(running);
	bool is_idle = !running || !running->id;
	/* The CPU that is to run the thread may report that, when another has woken it. */
	bool is_late = meaning && meaning->detail == DSU_READY_IS_LATE;

	wakes->has_wakings |= !is_late;
	if (cpu_of(wakes, event)->is_in_timer || is_softirq(interrupt, SOFTIRQ_TIMER) ||
	    is_softirq(interrupt, SOFTIRQ_HRTIMER))
		return WAKER_TIMER;
	if (interrupt &&
	    (is_idle || running->open_interrupts > 1 || !is_softirq(interrupt, SOFTIRQ_NET_RX)))
		return WAKER_DEVICE;
	if (is_idle)
		return is_late ? WAKER_UNKNOWN : WAKER_TIMER;
	if (is_late ||
	    ((interrupt || !wakes->has_softirqs) && follows_interrupt(history, running, event)))
		return WAKER_UNSURE;
	return (wakes->has_timers && wakes->has_handlers) ||
			       (!interrupt && is_in_syscall(running)) ?
		       WAKER_THREAD :
		       WAKER_UNSURE;
}

/* If the wake-up is an answer, the thread has waited for it since @called; or else that is 0. */
static void arrive(struct dsu_request_history *history, const struct dsu_thread *waker,
		   const struct dsu_thread *thread, const struct dsu_event *event, int64_t called,
		   bool is_unsure)
{
	const struct dsu_sleeps *sleeps = &history->threads.items[thread->index].sleeps;

	dsu_history_arrive(
		history,
		&(struct dsu_arrival){ .send_began = event->ts,
				       .send_ended = event->ts,
				       .wait_began = called ? MIN(called, thread->state_since) :
							      thread->state_since,
				       .slept_since = sleeps->began,
				       .timeouts = MIN(sleeps->timeouts, DSU_LOOP_TIMEOUTS),
				       .ts = event->ts,
				       .from = waker,
				       .to = thread,
				       .place = event->source,
				       .has_blocked = true,
				       .is_hosts = true,
				       .is_answer = called,
				       .is_unsure = is_unsure });
}

static void take_waker(struct dsu_request_history *history, const struct dsu_thread *waker,
		       const struct dsu_thread *thread, const struct dsu_event *event,
		       bool is_unsure)
{
	struct dsu_thread_history *own = &history->threads.items[thread->index];

	own->now.has_unsure_waker = is_unsure;
	history->threads.items[waker->index].sleeps.is_open = false;
	arrive(history, waker, thread, event,
	       dsu_calls_take_wake(history, waker, thread, event->ts), is_unsure);
}

/* The thread has been made ready by whatever @event is part of. */
static void take_waking(struct dsu_request_history *history, const struct dsu_thread *thread,
			const struct dsu_event *event)
{
	const struct dsu_thread *running = dsu_thread_of(&history->model, event);
	const struct dsu_span *interrupt = interrupt_of(running);
	struct dsu_thread_history *own;
	enum waker waker;
	bool is_explained;

	if (running && !dsu_history_of_thread(history, running))
		return;
	own = &history->threads.items[thread->index];
	waker = find_waker(history, running, event);
	/*
	 * In our library it waits for the card, and a simulator's own thread is no part of the path.
	 * The holders of a lock explain a wait for it.
	 */
	is_explained = dsu_traits_of(history, own->now.span) &
			       (DSU_SPAN_IN_LIBRARY | DSU_SPAN_IN_DRIVER) ||
		       own->now.awaits == DSU_AWAIT_LOCK;
	history->knows_wakers = true;
	own->now.has_no_waker = waker == WAKER_UNKNOWN;
	own->sleeps.timeouts += waker == WAKER_TIMER;
	own->sleeps.is_open = waker != WAKER_DEVICE && !is_explained;
	own->calls.idle_ns += own->sleeps.is_open ? event->ts - thread->state_since : 0;
	if (waker <= WAKER_UNSURE && !is_explained)
		take_waker(history, running, thread, event, waker == WAKER_UNSURE);
	else if (waker == WAKER_TIMER && !is_explained &&
		 dsu_calls_take_timeout(history, thread, event->ts))
		arrive(history, own->now.rival, thread, event, thread->state_since, true);
	if (waker > WAKER_UNSURE && interrupt)
		dsu_history_write(history, thread,
				  (struct dsu_entry){ .ts = interrupt->begin.ts,
						      .source = event->source,
						      .state = DSU_INTERRUPTED });
}

/* A thread that was woken on its way to sleep has been ready all along. */
static void take_missing_waking(struct dsu_thread_history *own)
{
	own->sleeps.is_open = false;
	if (own->sleeps.woken_early && own->sleeps.woken_early > own->last_edge)
		own->now.state = DSU_RUNNABLE;
	else
		own->now.has_no_waker = true;
}

static void begin_sleep(struct dsu_thread_history *own, int64_t ts)
{
	struct dsu_sleeps *sleeps = &own->sleeps;

	if (!sleeps->is_open || sleeps->edges != own->edges ||
	    sleeps->ran_ns > sleeps->slept_ns / LOOP_PARTS)
		*sleeps = (struct dsu_sleeps){ .began = ts, .woken_early = sleeps->woken_early };
}

void dsu_host_wakes_take_state(struct dsu_request_history *history, const struct dsu_thread *thread,
			       enum dsu_thread_state next, const struct dsu_event *event)
{
	struct dsu_thread_history *own = dsu_history_of_thread(history, thread);
	int64_t ns = thread->state_since ? event->ts - thread->state_since : 0;

	if (!own)
		return;
	if (thread->state == DSU_RUNNING) {
		own->sleeps.ran_ns += ns;
		own->calls.ran_ns += ns;
	}
	if (next == DSU_ASLEEP) {
		begin_sleep(own, event->ts);
		dsu_calls_take_sleep(history, thread, event->ts);
	}
	if (thread->state != DSU_ASLEEP)
		return;
	if (next != DSU_RUNNABLE)
		take_missing_waking(own);
	own->sleeps.slept_ns += ns;
	own->sleeps.edges = own->edges;
	own->sleeps.woken_early = 0;
	if (next == DSU_RUNNABLE)
		take_waking(history, thread, event);
}

static struct dsu_request_history *history_of(struct dsu_sink *sink)
{
	return container_of(sink, struct dsu_request_history, wakes.sink);
}

static void note_early_waking(struct dsu_request_history *history, const struct dsu_event *event,
			      const struct dsu_meaning *meaning)
{
	const struct dsu_thread *thread = dsu_known_thread(
		&history->model, event->source, dsu_slot_number(meaning, event, DSU_SLOT_THREAD));
	struct dsu_thread_history *own = thread && thread->state <= DSU_INTERRUPTED ?
						 dsu_history_of_thread(history, thread) :
						 NULL;

	if (own)
		own->sleeps.woken_early = event->ts;
}

static void on_meaning(struct dsu_sink *sink, const struct dsu_event *event,
		       const struct dsu_meaning *meaning, bool selected)
{
	struct dsu_cpu_interrupts *cpu = cpu_of(&history_of(sink)->wakes, event);

	(void)selected;
	if (dsu_source_is_on_card(event->source))
		return;
	if (meaning->role == DSU_ROLE_TIMER)
		cpu->is_in_timer = meaning->detail == DSU_TIMER_BEGINS;
	if (meaning->role == DSU_ROLE_READY)
		note_early_waking(history_of(sink), event, meaning);
	else if (meaning->role == DSU_ROLE_TIMER || meaning->detail != DSU_INTERRUPT_IS_SOFT)
		cpu->last_end = event->ts;
}

static void on_switch(struct dsu_sink *sink, const struct dsu_switch *change)
{
	*cpu_of(&history_of(sink)->wakes, change->event) = (struct dsu_cpu_interrupts){ 0 };
}

bool dsu_host_wakes_init(struct dsu_host_wakes *wakes, struct dsu_model *model)
{
	static const struct dsu_sink_ops ops = {
		.context_switch = on_switch,
		.meaning = on_meaning,
		.roles = DSU_ROLE_BIT(TIMER) | DSU_ROLE_BIT(INTERRUPT) | DSU_ROLE_BIT(READY),
		.needs_interrupts = true,
	};
	const struct dsu_vocabulary *vocabulary = model->vocabulary;

	*wakes = (struct dsu_host_wakes){
		.cpus = calloc(model->timeline->sources.count + 1, sizeof(*wakes->cpus)),
		.has_timers = vocabulary->roles & DSU_ROLE_BIT(TIMER),
	};
	for (size_t i = 0; i < vocabulary->class_count; i++) {
		const struct dsu_class_meaning *class = &vocabulary->classes[i];

		if (class->role == DSU_ROLE_INTERRUPT && class->span >= 0 &&
		    vocabulary->span_traits.items[class->span] & DSU_SPAN_IN_KERNEL)
			*(class->meaning->detail == DSU_INTERRUPT_IS_SOFT ?
				  &wakes->has_softirqs :
				  &wakes->has_handlers) = true;
	}
	dsu_model_subscribe(model, &wakes->sink, &ops);
	return wakes->cpus;
}

void dsu_host_wakes_free(struct dsu_host_wakes *wakes)
{
	free(wakes->cpus);
}

/* A thread that does wake another is likely to have an event of its own, or to end, at about that time. */
static bool is_likely_waker(const struct dsu_request_history *history,
			    const struct dsu_arrival *wake)
{
	struct dsu_interval silence = dsu_silence_around(history, wake->from, wake->ts);
	int64_t near = (wake->ts - wake->slept_since) / DSU_PROMPT_PARTS;

	return wake->is_answer || silence.begin >= wake->ts - near ||
	       silence.end <= wake->ts + near ||
	       (wake->from->life == DSU_ENDED && wake->from->exited <= wake->ts + near);
}

/* This says whether the waker was at one thing for most of the sleeps, and until about their end. */
static bool stands_out(const struct dsu_request_history *history, const struct dsu_arrival *wake)
{
	int64_t ns = wake->ts - wake->slept_since;
	struct dsu_interval silence =
		dsu_silence_around(history, wake->from, wake->slept_since + ns / 2);

	return wake->from->has_own_spans && silence.begin <= wake->slept_since + ns / 4 &&
	       silence.end >= wake->ts - ns / DSU_PROMPT_PARTS;
}

static void doubt_earlier_sleeps(struct dsu_request_history *history,
				 const struct dsu_arrival *wake)
{
	struct dsu_thread_history *own = &history->threads.items[wake->to->index];
	const struct dsu_entry *last = dsu_last_before(&own->entries, wake->wait_began);

	for (size_t i = last ? last + 1 - own->entries.items : 0;
	     i-- && own->entries.items[i].ts >= wake->slept_since;)
		own->entries.items[i].has_unsure_waker = true;
}

/*
 * A loop sleeps again after a timeout, and after a wake-up that was in vain. Then all its sleeps were
 * for the last waker. This gives false if the trace does not tell that from several waits in a row.
 */
static bool join_sleeps(struct dsu_request_history *history, struct dsu_arrival *last)
{
	/* The waker may have been made during the sleeps. */
	int64_t born = history->threads.items[last->from->index].first_ts;
	bool is_sure;

	if (last->is_answer || last->slept_since == last->wait_began ||
	    born > last->slept_since + (last->ts - last->slept_since) / 2 ||
	    (!last->timeouts && !last->from->has_own_spans))
		return true;
	is_sure = stands_out(history, last);
	if (!is_sure && last->timeouts < DSU_LOOP_TIMEOUTS) {
		doubt_earlier_sleeps(history, last);
		return false;
	}
	last->wait_began = MIN(MAX(last->slept_since, born), last->wait_began);
	last->is_unsure |= !is_sure;
	return true;
}

static void join_all_sleeps(struct dsu_request_history *history)
{
	__autofree struct last_wake {
		const struct dsu_arrival *arrival;
		bool is_clear;
	} *lasts = calloc(history->threads.count + 1, sizeof(*lasts));

	history->model.timeline->out_of_memory |= !lasts;
	for (size_t i = history->arrivals.count; lasts && i--;) {
		struct dsu_arrival *wake = &history->arrivals.items[i];
		struct last_wake *last = wake->slept_since ? &lasts[wake->to->index] : NULL;

		if (last && last->arrival && last->arrival->slept_since == wake->slept_since)
			wake->is_unsure |= !last->is_clear && wake->from != last->arrival->from;
		else if (last)
			*last = (struct last_wake){ wake, join_sleeps(history, wake) };
	}
}

void dsu_host_wakes_complete(struct dsu_request_history *history)
{
	size_t kept = 0;

	dsu_vector_for_each(arrival, &history->arrivals) {
		if (!arrival->is_unsure || is_likely_waker(history, arrival))
			history->arrivals.items[kept++] = *arrival;
	}
	history->arrivals.count = kept;
	join_all_sleeps(history);
}
