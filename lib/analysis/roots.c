// SPDX-License-Identifier: MIT
#include "analysis/roots.h"

/* A request that is slower than the typical one by less than this share of it is about typical. */
#define TYPICAL_PARTS 10
/* Work that has grown is taken to have shared its processor with at most so many others. */
#define RIVALS_MAX 3
/* A thread is a suspect if it was done within this last share of the other's silence. */
#define SUSPECT_PARTS 10
/* No scheduler delays a core, so on a card the share is smaller. */
#define CARD_SUSPECT_PARTS 100

/* Outside of spans, only threads of one name do the same job. */
static struct dsu_key baseline_key(const struct dsu_share *share)
{
	const char *name = *share->name || !share->thread ? share->name : share->thread->name;

	return dsu_share_key(&(struct dsu_share){ .kind = share->kind, name });
}

/* The typical request may have gone through another thread, or another card. */
static int64_t typical_of(const struct dsu_baseline *baseline, const struct dsu_share *share)
{
	const struct dsu_share *typical =
		dsu_table_get(&baseline->places, dsu_share_key(share)) ?:
			dsu_table_get(&baseline->places, baseline_key(share));

	return typical ? typical->ns : 0;
}

struct dsu_error *dsu_baseline_find(struct dsu_baseline *baseline,
				    struct dsu_request_history *history, const dsu_path *typical)
{
	*baseline = (struct dsu_baseline){ 0 };
	DSU_TRY(dsu_shares_find(&baseline->shares, history, typical));
	dsu_vector_for_each(share, &baseline->shares.list) {
		const struct dsu_share *alike =
			dsu_table_get(&baseline->places, baseline_key(share));

		baseline->net_ns += share->ns;
		if (((!alike || alike->ns < share->ns) &&
		     !dsu_table_put(&baseline->places, baseline_key(share), share)) ||
		    !dsu_table_put(&baseline->places, dsu_share_key(share), share))
			return dsu_no_memory();
	}
	return NULL;
}

void dsu_baseline_free(struct dsu_baseline *baseline)
{
	dsu_shares_free(&baseline->shares);
	dsu_table_free(&baseline->places, false);
}

/* More work also means more waiting for a shared processor, so its part of that counts towards it. */
static int64_t weight_of(const struct dsu_share *share, int64_t typical_ns)
{
	int64_t growth = share->ns - typical_ns;
	double rivals = growth > 0 ? (double)share->preempted_ns / (double)share->ns : 0;

	return growth + (int64_t)((double)growth * MIN(rivals, RIVALS_MAX));
}

/* This gives whether the root explains most of what there is to explain. */
static bool choose(struct dsu_root *root, const struct dsu_shares *shares,
		   const struct dsu_baseline *baseline, int64_t net_ns)
{
	int64_t most = INT64_MIN;

	root->has_grown = net_ns - baseline->net_ns > baseline->net_ns / TYPICAL_PARTS;
	dsu_vector_for_each(share, &shares->list) {
		int64_t weight =
			weight_of(share, root->has_grown ? typical_of(baseline, share) : 0);

		if (weight > most && share->ns) {
			most = weight;
			root->share = *share;
		}
	}
	root->typical_ns = typical_of(baseline, &root->share);
	return most >= (net_ns - (root->has_grown ? baseline->net_ns : 0)) / 2;
}

static bool meets_gap(const struct dsu_request_history *history, const struct dsu_request *request)
{
	dsu_vector_for_each(gap, &history->gaps) {
		if (gap->begin <= request->end.ts && gap->end >= request->begin.ts)
			return true;
	}
	return false;
}

static bool are_neighbours(const struct dsu_thread *a, const struct dsu_thread *b)
{
	return a != b && dsu_source_card(a->source) == dsu_source_card(b->source);
}

/* Idle cores, and the threads of libraries, wake up now and then for reasons of their own. */
static bool may_be_suspect(const struct dsu_request_history *history,
			   const struct dsu_thread *thread, const struct dsu_entry *entry)
{
	if (dsu_source_is_on_card(thread->source))
		return entry->span >= 0 && !(dsu_traits_of(history, entry->span) & DSU_SPAN_WAITS);
	if (entry->state == DSU_ASLEEP && (!entry->ends_by_timer || entry->span < 0))
		return false;
	return !entry->awaits && (entry->span >= 0 || !thread->process);
}

/* Where the images have messages between clusters, and none was recorded, any of them may be awaited. */
static int parts_for(const struct dsu_request_history *history, const struct dsu_thread *thread,
		     const struct dsu_thread *other)
{
	if (!dsu_source_is_on_card(thread->source))
		return SUSPECT_PARTS;
	return !history->knows_transfers &&
			       history->model.vocabulary->roles & DSU_ROLE_BIT(CLUSTER_RECEIVE) &&
			       dsu_source_cluster(thread->source) !=
				       dsu_source_cluster(other->source) ?
		       2 :
		       CARD_SUSPECT_PARTS;
}

/* This gives whether the root's thread has a neighbour with events, and looks for a suspect. */
static bool search_neighbours(struct dsu_root *root, struct dsu_request_history *history)
{
	struct dsu_interval silence = { MAX(root->silence.begin,
					    root->share.longest.begin - root->share.ns),
					root->silence.end };
	int64_t length = silence.end == INT64_MAX ? 0 : silence.end - silence.begin;
	int64_t middle = silence.begin + length / 2, earliest = INT64_MAX;
	bool has_neighbour = false;

	history->effort += history->threads.count;
	for (size_t i = 0; i < history->threads.count; i++) {
		const struct dsu_thread *other = history->model.threads.kept.items[i];
		const struct dsu_entry *entry;
		const char *span;
		int64_t end;

		if (!history->threads.items[i].edges || !are_neighbours(root->share.thread, other))
			continue;
		has_neighbour = true;
		/* One stretch of work must stand out, for its end to be a coincidence. */
		if (length < root->share.ns / 2)
			break;
		end = dsu_silence_around(history, other, middle).end;
		entry = dsu_entry_before(history, other, middle, &(int64_t){ 0 });
		span = dsu_name_of(history, entry->span);
		if (may_be_suspect(history, other, entry) && end <= silence.end &&
		    end >= silence.end - length / parts_for(history, root->share.thread, other) &&
		    end < earliest && span != root->share.name) {
			earliest = end;
			root->suspect = other;
			root->suspect_span = span;
		}
	}
	return has_neighbour;
}

/* This gives the span that is the request, or in which it has begun. */
static const char *span_of_request(const struct dsu_request_history *history,
				   const struct dsu_request *request)
{
	const struct dsu_thread *first = dsu_history_thread(history, &request->begin);

	return dsu_name_of(
		history,
		dsu_entry_before(history, first, request->begin.ts + 1, &(int64_t){ 0 })->span);
}

/*
 * Behind a wake-up that is not sure, a thread is believed only if one stretch of its time stands out.
 * One that a timer has only happened to hit has not been called, and goes on in the same span.
 */
static enum dsu_doubt doubt_of_waker(struct dsu_root *root,
				     const struct dsu_request_history *history)
{
	struct dsu_share *share = &root->share;
	const struct dsu_interval *silence = &root->silence;
	const struct dsu_entry *next =
		dsu_entry_before(history, share->thread, share->extent.end + 1, &(int64_t){ 0 });
	bool has_moved_on = *share->name && dsu_name_of(history, next->span) != share->name;
	bool is_one_stretch = *share->name &&
			      (silence->begin == INT64_MIN || silence->end == INT64_MAX ||
			       silence->end - silence->begin >= share->ns / 2);
	bool is_own = share->own_ns > share->ns / 2;

	if (!is_one_stretch && !is_own && !has_moved_on)
		share->kind = DSU_STEP_UNKNOWN;
	if (is_one_stretch &&
	    (is_own || share->longest.end - share->longest.begin >= share->ns / 2))
		return DSU_DOUBT_NONE;
	return DSU_DOUBT_WAKER;
}

/* A sleep that a timer ends may be a wait's timeout, a turn of a loop that polls, or a thread's idle time. */
static enum dsu_doubt doubt_of_sleep(struct dsu_root *root, struct dsu_request_history *history)
{
	struct dsu_share *share = &root->share;
	int64_t longest_ns = share->longest.end - share->longest.begin;
	bool is_repeated = share->timed_ns > share->ns / 2 &&
			   share->asleep_ns - longest_ns > share->asleep_ns / DSU_PROMPT_PARTS;
	enum dsu_doubt doubt = share->doubt ?: is_repeated ? DSU_DOUBT_POLLING : DSU_DOUBT_NONE;
	bool is_foreign = share->via == DSU_STEP_BLOCKED && share->own_ns <= share->ns / 2;

	if (doubt)
		search_neighbours(root, history);
	if (root->suspect) {
		doubt = DSU_DOUBT_SUSPECT;
	} else if (share->awaited) {
		const struct dsu_entry *meanwhile =
			dsu_entry_before(history, share->awaited,
					 share->longest.begin + longest_ns / 2, &(int64_t){ 0 });

		root->suspect = share->awaited;
		root->suspect_span = dsu_name_of(history, meanwhile->span);
		/* One sleep after a thread has set background work going is most likely its own. */
		if (!doubt && !share->expects_answer)
			return DSU_DOUBT_OVERDUE;
		doubt = DSU_DOUBT_OVERDUE;
	} else if (doubt && is_foreign) {
		/* A thread that keeps time for itself may wake the request now and then, in vain. */
		doubt = DSU_DOUBT_WAKER;
	} else if (!doubt || (*share->name && !(share->doubt && is_repeated))) {
		return doubt;
	}
	share->kind = DSU_STEP_UNKNOWN;
	return doubt;
}

/* A thread that waits in a way that is not traced looks as if it worked. */
static enum dsu_doubt doubt_of_work(struct dsu_root *root, struct dsu_request_history *history,
				    const struct dsu_request *request)
{
	struct dsu_share *share = &root->share;
	bool is_on_card = share->kind == DSU_STEP_FIRMWARE;
	bool is_blind = !is_on_card && !history->host.are_traced && !history->knows_scheduling;
	bool is_vague = !*share->name || share->name == span_of_request(history, request);
	/* A thread that has kept another from its processor has certainly run. */
	bool has_run = share->via == DSU_STEP_CPU_WAIT || share->via == DSU_STEP_SWITCHED_OUT ||
		       share->via == DSU_STEP_INVERSION || share->via == DSU_STEP_HOLDER_OUT ||
		       share->via == DSU_STEP_TURN;
	bool may_wait = is_on_card ? !request->is_frame : share->kind == DSU_STEP_PROGRAM;
	bool has_neighbour;

	if (has_run)
		return DSU_DOUBT_NONE;
	if (share->unsure_ns > share->ns / 2 && doubt_of_waker(root, history))
		return DSU_DOUBT_WAKER;
	has_neighbour = may_wait && search_neighbours(root, history);
	if (is_blind && (root->suspect || (has_neighbour && is_vague)))
		share->kind = DSU_STEP_UNKNOWN;
	if (root->suspect)
		return DSU_DOUBT_SUSPECT;
	if (is_blind)
		return DSU_DOUBT_BLIND;
	if (!*share->name)
		return DSU_DOUBT_NO_SPAN;
	return !is_on_card && ((has_neighbour && is_vague) || share->may_wait) &&
			       !history->knows_scheduling ?
		       DSU_DOUBT_UNSEEN_WAIT :
		       DSU_DOUBT_NONE;
}

struct dsu_error *dsu_root_find(struct dsu_root *root, struct dsu_request_history *history,
				const struct dsu_request *request, const dsu_path *path,
				const struct dsu_baseline *baseline)
{
	struct dsu_share *share = &root->share;
	struct dsu_shares shares;
	struct dsu_error *err = dsu_shares_find(&shares, history, path);
	bool is_major;

	*root = (struct dsu_root){ { .kind = DSU_STEP_SIM_LAG, "", "" },
				   .has_host_waits = history->host.are_traced,
				   .has_scheduler = history->wakes.has_wakings &&
						    history->wakes.has_timers &&
						    history->wakes.has_handlers &&
						    history->wakes.has_softirqs,
				   .has_firmware_waits = history->rtos.has_waits,
				   .lag_ns = shares.lag_ns };
	is_major =
		choose(root, &shares, baseline, request->end.ts - request->begin.ts - root->lag_ns);
	dsu_shares_free(&shares);
	if (err || !share->thread)
		return err;
	root->silence = dsu_silence_around(history, share->thread, share->longest.end);
	if (share->kind == DSU_STEP_PROGRAM || share->kind == DSU_STEP_ASLEEP)
		share->kind = share->asleep_ns > share->ns / 2 ? DSU_STEP_ASLEEP : DSU_STEP_PROGRAM;
	if (share->kind == DSU_STEP_ASLEEP && share->doubt != DSU_DOUBT_TIMEOUT)
		share->doubt = doubt_of_sleep(root, history);
	if (!share->doubt && (share->kind == DSU_STEP_PROGRAM || share->kind == DSU_STEP_ASLEEP ||
			      share->kind == DSU_STEP_FIRMWARE))
		share->doubt = doubt_of_work(root, history, request);
	if (meets_gap(history, request))
		share->doubt = DSU_DOUBT_LOSS;
	else if (path->is_broken && share->kind != DSU_STEP_UNKNOWN)
		share->doubt = DSU_DOUBT_BROKEN_PATH;
	else if (!share->doubt && !is_major && root->has_grown)
		share->doubt = DSU_DOUBT_MINOR;
	return NULL;
}
