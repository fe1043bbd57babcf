// SPDX-License-Identifier: MIT
#include "analysis/shares.h"

/* A chain of waits is followed so far; the second limit holds once the work has become too much. */
#define CHAIN_MAX 256
#define SHORT_CHAIN_MAX 8
#define EFFORT_MAX (8ULL * DSU_HISTORY_MAX)

struct tally {
	struct dsu_request_history *history;
	struct dsu_shares *shares;
	/* This step of the request's own path is being followed, through so many waits. */
	const struct dsu_step *top;
	unsigned int depth;
	bool is_unsure;
};

struct dsu_key dsu_share_key(const struct dsu_share *share)
{
	const struct dsu_thread *thread = share->thread;
	const struct dsu_source *card = share->source ? dsu_source_card(share->source) : NULL;
	struct dsu_key key = dsu_key_of(share->name, strlen(share->name));
	bool is_work = share->kind == DSU_STEP_PROGRAM || share->kind == DSU_STEP_ASLEEP ||
		       share->kind == DSU_STEP_FIRMWARE;

	key.high ^= (uintptr_t)card;
	key.low += share->kind == DSU_STEP_ASLEEP ? DSU_STEP_PROGRAM : share->kind;
	/* Outside of spans, only their threads tell jobs apart. */
	if (thread && is_work && !*share->name)
		key.high ^= (uintptr_t)thread;
	else if (thread && is_work)
		key.high ^= dsu_key_of(thread->name, strlen(thread->name)).low;
	return key;
}

/* This gives the share that @piece belongs to, or NULL if memory is short. */
static struct dsu_share *share_of(struct tally *tally, const struct dsu_share *piece)
{
	struct dsu_shares *shares = tally->shares;
	struct dsu_key key = dsu_share_key(piece);
	size_t place = (uintptr_t)dsu_table_get(&shares->places, key);

	if (!place && dsu_vector_push(&shares->list, *piece) &&
	    dsu_table_put(&shares->places, key, (void *)shares->list.count))
		place = shares->list.count;
	tally->history->model.timeline->out_of_memory |= !place;
	return place ? &shares->list.items[place - 1] : NULL;
}

/* @piece has no sums yet. */
static void charge(struct tally *tally, struct dsu_share piece, struct dsu_interval during,
		   bool is_own)
{
	struct dsu_share *share = share_of(tally, &piece);
	int64_t ns = during.end - during.begin;

	tally->history->effort++;
	if (!share)
		return;
	share->extent.begin = share->ns ? MIN(share->extent.begin, during.begin) : during.begin;
	share->extent.end = share->ns ? MAX(share->extent.end, during.end) : during.end;
	share->ns += ns;
	share->asleep_ns += piece.kind == DSU_STEP_ASLEEP ? ns : 0;
	share->own_ns += is_own && !tally->depth && !tally->top->is_foreign ? ns : 0;
	share->timed_ns += piece.ends_by_timer ? ns : 0;
	share->unsure_ns += tally->is_unsure ? ns : 0;
	if (ns <= share->longest.end - share->longest.begin)
		return;
	share->longest = during;
	share->within = piece.within;
	share->thread = piece.thread;
	share->source = piece.source;
	share->doubt = piece.doubt;
	share->may_wait = piece.may_wait;
	share->awaited = piece.awaited;
	share->expects_answer = piece.expects_answer;
	share->via = tally->top->is_foreign ? DSU_STEP_BLOCKED : tally->top->kind;
}

static struct dsu_share work_in(const struct dsu_request_history *history,
				const struct dsu_thread *thread, const struct dsu_entry *entry)
{
	const struct dsu_source *source = entry->source ?: thread->source;

	return (struct dsu_share){
		.kind = dsu_source_is_on_card(source) ? DSU_STEP_FIRMWARE : DSU_STEP_PROGRAM,
		.name = dsu_name_of(history, entry->span),
		.within = dsu_name_of(history, entry->outer_span),
		.thread = thread,
		.source = source,
		.may_wait = dsu_traits_of(history, entry->span) & DSU_SPAN_MAY_WAIT
	};
}

static struct dsu_share unknown(struct dsu_share piece, enum dsu_doubt doubt)
{
	piece.kind = DSU_STEP_UNKNOWN;
	piece.doubt = doubt;
	return piece;
}

/* A delay is the thread's own choice, and so counts as its work. */
static struct dsu_share judge_firmware(const struct dsu_request_history *history,
				       const struct dsu_step *step, const struct dsu_entry *entry)
{
	struct dsu_share piece = work_in(history, step->thread, entry);
	unsigned int traits = dsu_traits_of(history, entry->span);
	bool is_blocked = step->kind == DSU_STEP_BLOCKED &&
			  strcmp(step->what, DSU_WORDS_FOR_DELAY) != 0;
	bool is_away = is_blocked || step->kind == DSU_STEP_SWITCHED_OUT;

	if (is_blocked && *step->what) {
		piece.within = piece.name;
		piece.name = step->what;
	}
	return traits & DSU_SPAN_WAITS || (is_away && !(traits & DSU_SPAN_TRANSFER)) ?
		       unknown(piece, DSU_DOUBT_FIRMWARE_WAIT) :
		       piece;
}

/* A sleep that no thread has ended was for a timer or a device, and so is the sleeper's own. */
static struct dsu_share judge_host(const struct dsu_request_history *history,
				   const struct dsu_step *step, const struct dsu_entry *entry)
{
	struct dsu_share piece = work_in(history, step->thread, entry);
	unsigned int traits = dsu_traits_of(history, entry->span);
	bool is_ours = traits & (DSU_SPAN_IN_LIBRARY | DSU_SPAN_IN_DRIVER);
	bool waits = traits & DSU_SPAN_WAITS;

	if (entry->times_out && !is_ours)
		return (struct dsu_share){
			DSU_STEP_ASLEEP,	piece.within, "",
			.thread = piece.thread, piece.source, .doubt = DSU_DOUBT_TIMEOUT
		};
	if (is_ours && waits && !history->knows_messages)
		return unknown(piece, DSU_DOUBT_CARD_WAIT);
	if (is_ours && waits && (entry->times_out || entry->state == DSU_ASLEEP))
		return unknown(piece, DSU_DOUBT_NO_MESSAGE);
	if (waits && !history->knows_scheduling && (is_ours || entry->is_locked_out))
		return unknown(piece, DSU_DOUBT_SCHEDULER);
	if (is_ours) {
		piece.kind = traits & DSU_SPAN_IN_DRIVER ? DSU_STEP_DRIVER : DSU_STEP_LIBRARY;
	} else if (entry->state == DSU_ASLEEP && !entry->awaits) {
		if (entry->has_no_waker || !history->knows_wakers)
			return unknown(piece, DSU_DOUBT_NO_WAKER);
		piece.kind = DSU_STEP_ASLEEP;
		piece.ends_by_timer = entry->ends_by_timer;
		piece.expects_answer = entry->expects_answer;
		piece.awaited = entry->ends_by_timer ? entry->rival : NULL;
		piece.doubt = entry->has_unsure_waker ? DSU_DOUBT_WAKER : DSU_DOUBT_NONE;
	} else if (waits) {
		return unknown(piece, DSU_DOUBT_HOST_WAIT);
	}
	return piece;
}

/* @rival has run in the place of the step's thread, or it is NULL for that thread's own time. */
static void charge_entries(struct tally *tally, const struct dsu_step *step,
			   const struct dsu_thread *rival, struct dsu_interval during)
{
	const struct dsu_request_history *history = tally->history;

	for (int64_t end = during.end, since; end > during.begin; end = since) {
		const struct dsu_entry *entry;

		since = during.begin;
		entry = dsu_entry_before(history, rival ?: step->thread, end, &since);
		charge(tally,
		       rival				   ? work_in(history, rival, entry) :
		       dsu_source_is_on_card(step->source) ? judge_firmware(history, step, entry) :
							     judge_host(history, step, entry),
		       (struct dsu_interval){ since, end }, !rival);
	}
}

static void charge_rival(struct tally *tally, const struct dsu_step *step,
			 struct dsu_interval during)
{
	const struct dsu_thread *preempted = step->holder ?: step->thread;
	struct dsu_share piece =
		work_in(tally->history, preempted,
			dsu_entry_before(tally->history, preempted, during.end, &(int64_t){ 0 }));
	struct dsu_share *own = share_of(tally, &piece);

	if (own && step->kind != DSU_STEP_INVERSION)
		own->preempted_ns += during.end - during.begin;
	charge_entries(tally, step, step->rival, during);
}

/* The step is the way from one thread to another, or comes between a thread and its work. */
static void charge_step(struct tally *tally, const struct dsu_step *step,
			struct dsu_interval during)
{
	struct dsu_share piece = { step->kind, step->what, "", .thread = step->thread,
				   step->source };
	bool is_blind = !tally->history->knows_scheduling;

	if (step->kind == DSU_STEP_WAKE_UP && is_blind && !dsu_source_is_on_card(step->source))
		piece = unknown(piece, DSU_DOUBT_SCHEDULER);
	else if (step->kind == DSU_STEP_BUS && is_blind)
		piece.doubt = DSU_DOUBT_SCHEDULER;
	else if (step->kind == DSU_STEP_MESSAGE)
		piece.doubt = DSU_DOUBT_TRANSIT;
	charge(tally, piece, during, true);
}

static void charge_leaf(struct tally *tally, const struct dsu_step *step,
			struct dsu_interval during)
{
	switch (step->kind) {
	case DSU_STEP_SIM_LAG:
		tally->shares->lag_ns += during.end - during.begin;
		break;
	case DSU_STEP_SWITCHED_OUT:
	case DSU_STEP_INVERSION:
	case DSU_STEP_HOLDER_OUT:
		if (step->rival)
			charge_rival(tally, step, during);
		else if (step->kind == DSU_STEP_SWITCHED_OUT)
			charge_entries(tally, step, NULL, during);
		else
			charge_step(tally, step, during);
		break;
	case DSU_STEP_TURN:
		charge_entries(tally, step, step->thread, during);
		break;
	case DSU_STEP_WAKE_UP:
		/* Firmware that says only when a wait is over may have been at work until then. */
		if (dsu_source_is_on_card(step->source) && !*step->what)
			charge_entries(tally, step, NULL, during);
		else
			charge_step(tally, step, during);
		break;
	case DSU_STEP_PROGRAM:
	case DSU_STEP_ASLEEP:
	case DSU_STEP_LIBRARY:
	case DSU_STEP_DRIVER:
	case DSU_STEP_FIRMWARE:
	case DSU_STEP_LOCK:
	case DSU_STEP_BLOCKED:
		charge_entries(tally, step, NULL, during);
		break;
	default:
		charge_step(tally, step, during);
	}
}

static struct dsu_error *follow_path(struct tally *tally, const dsu_path *path, int64_t until);

/* Only the end of a wait says what it was for, so one that is under way at the end is read out. */
static int64_t look_ahead(const struct dsu_request_history *history,
			  const struct dsu_thread *thread, int64_t ts)
{
	int64_t end;

	if (history->effort > EFFORT_MAX)
		return ts;
	end = dsu_silence_around(history, thread, ts).end;
	return end == INT64_MAX ? ts : end;
}

static struct dsu_error *follow_blocker(struct tally *tally, const struct dsu_step *step,
					struct dsu_interval during)
{
	struct dsu_interval asked = { during.begin,
				      look_ahead(tally->history, step->blocker, during.end) };
	struct dsu_error *err;
	dsu_path path;

	if (tally->depth >= (tally->history->effort > EFFORT_MAX ? SHORT_CHAIN_MAX : CHAIN_MAX)) {
		charge(tally,
		       (struct dsu_share){ DSU_STEP_UNKNOWN, step->what, "", .thread = step->thread,
					   step->source, .doubt = DSU_DOUBT_LONG_CHAIN },
		       during, false);
		return NULL;
	}
	tally->depth++;
	err = dsu_path_of_thread(&path, tally->history, step->blocker, asked);
	err = err ?: follow_path(tally, &path, during.end);
	tally->depth--;
	free(path.items);
	return err;
}

/* This gives the last of the steps from @first on that one thread has caused, with only lag between. */
static size_t last_alike(const dsu_path *path, size_t first)
{
	size_t last = first;

	for (size_t i = first + 1; path->items[first].blocker && i < path->count; i++) {
		if (path->items[i].blocker == path->items[first].blocker)
			last = i;
		else if (path->items[i].kind != DSU_STEP_SIM_LAG)
			break;
	}
	return last;
}

/*
 * A rival that spins for a lock has the CPU only for as long as the holder keeps that. If the holder
 * is the very thread that it keeps from running, the spin is the cause.
 */
static struct dsu_error *follow_rival(struct tally *tally, const struct dsu_step *step,
				      struct dsu_interval during)
{
	for (int64_t end = during.end, since; end > during.begin; end = since) {
		struct dsu_step spin = *step;
		const struct dsu_entry *entry;

		since = during.begin;
		entry = dsu_entry_before(tally->history, step->rival, end, &since);
		if (entry->lock && entry->awaits == DSU_AWAIT_LOCK)
			spin.blocker = dsu_holder_before(entry->lock, step->rival, end, &since);
		if (spin.blocker && spin.blocker != step->thread)
			DSU_TRY(follow_blocker(tally, &spin, (struct dsu_interval){ since, end }));
		else
			charge_rival(tally, step, (struct dsu_interval){ since, end });
	}
	return NULL;
}

static struct dsu_error *follow_path(struct tally *tally, const dsu_path *path, int64_t until)
{
	bool was_unsure = tally->is_unsure;

	for (size_t i = 0; i < path->count && path->items[i].begin < until; i++) {
		const struct dsu_step *step = &path->items[i];
		struct dsu_interval during = { step->begin, 0 };

		i = last_alike(path, i);
		during.end = MIN(path->items[i].end, until);
		tally->top = tally->depth ? tally->top : step;
		tally->is_unsure = was_unsure || step->is_unsure;
		if (step->blocker)
			DSU_TRY(follow_blocker(tally, step, during));
		else if (step->kind == DSU_STEP_CPU_WAIT && step->rival)
			DSU_TRY(follow_rival(tally, step, during));
		else
			charge_leaf(tally, step, during);
	}
	return NULL;
}

struct dsu_error *dsu_shares_find(struct dsu_shares *shares, struct dsu_request_history *history,
				  const dsu_path *path)
{
	struct tally tally = { .history = history, shares };

	*shares = (struct dsu_shares){ 0 };
	DSU_TRY(follow_path(&tally, path, INT64_MAX));
	return dsu_timeline_failure(history->model.timeline);
}

void dsu_shares_free(struct dsu_shares *shares)
{
	dsu_table_free(&shares->places, false);
	free(shares->list.items);
}
