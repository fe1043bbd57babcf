// SPDX-License-Identifier: MIT
#include "analysis/diff.h"

#include <math.h>

/* A span only waits if its thread does for this share of its time, on both sides. */
#define WAITING_SHARE 0.9
/* A figure may rest on a run that has lost up to this share of its events, and of the span's calls. */
#define LOST_SHARE_MAX 0.01
/* An open call hangs if it has lasted so long, and so many times as long as any did before. */
#define HANG_NS (100 * NSEC_PER_MSEC)
#define HANG_FACTOR 10

static bool is_sum(enum dsu_diff_metric metric)
{
	return metric == DSU_DIFF_TOTAL || metric == DSU_DIFF_SELF;
}

/* A repeated run has no noise, so the others' would be underrated. */
static struct dsu_error *refuse_repeats(struct dsu_diff *diff)
{
	size_t runs = diff->sides[DSU_BEFORE].count + diff->sides[DSU_AFTER].count;
	struct dsu_table seen = { 0 };
	struct dsu_error *err = NULL;

	for (int side = 0; side < DSU_SIDES; side++) {
		dsu_vector_for_each(run, &diff->sides[side]) {
			const struct dsu_diff_run *twin = dsu_table_get(&seen, run->identity);

			diff->is_with_itself = twin && runs == DSU_SIDES;
			if (!err && twin && runs > DSU_SIDES)
				err = dsu_fail(
					DSU_ERROR_INVALID,
					"%s and %s are the same run; name each run once, or record another",
					twin->path, run->path);
			if (!err && !dsu_table_put(&seen, run->identity, run))
				err = dsu_no_memory();
		}
	}
	dsu_table_free(&seen, false);
	return err;
}

/* The table leads from a name to the place of its change, plus 1. */
static struct dsu_diff_change *change_named(struct dsu_diff *diff, struct dsu_table *places,
					    const char *name)
{
	struct dsu_key key = dsu_key_of(name, strlen(name));
	size_t place = (uintptr_t)dsu_table_get(places, key);

	if (place)
		return &diff->changes.items[place - 1];
	if (!dsu_vector_push(&diff->changes, (struct dsu_diff_change){ .name = name }) ||
	    !dsu_table_put(places, key, (void *)diff->changes.count))
		return NULL;
	return &diff->changes.items[diff->changes.count - 1];
}

static struct dsu_error *gather_run(struct dsu_diff *diff, struct dsu_table *places, int side,
				    const struct dsu_diff_run *run)
{
	bool has_calls = false;

	diff->is_damaged |= run->is_damaged;
	diff->has_faults[side] |= run->has_faults;
	dsu_vector_for_each(figure, &run->figures) {
		struct dsu_diff_change *change = change_named(diff, places, figure->name);

		if (!change || (figure->calls && !dsu_vector_push(&change->sides[side], figure)))
			return dsu_no_memory();
		has_calls |= figure->calls != 0;
		change->is_unfinished |= side == DSU_AFTER && figure->unfinished;
		if (side == DSU_AFTER)
			change->open_ns = MAX(change->open_ns, figure->open_ns);
		else
			change->longest_before_ns =
				MAX(change->longest_before_ns,
				    MAX(figure->open_ns, figure->ns[DSU_DIFF_MAX]));
		change->is_distorted |= run->has_losses &&
					(double)figure->disturbed >
						LOST_SHARE_MAX * (double)figure->calls;
	}
	if (has_calls || diff->sides[DSU_BEFORE].count + diff->sides[DSU_AFTER].count == DSU_SIDES)
		return NULL;
	return dsu_fail(DSU_ERROR_NOT_FOUND,
			"%s has no complete span to compare; see 'dsutrace stats', or leave it out",
			run->path);
}

/* Nothing says which spans the calls were of that have lost both edges. */
static bool has_lost_much(const struct dsu_diff *diff)
{
	bool any = false;

	for (int side = 0; side < DSU_SIDES; side++) {
		dsu_vector_for_each(run, &diff->sides[side])
			any |= run->lost_share > LOST_SHARE_MAX;
	}
	return any;
}

static bool only_waits(const dsu_diff_samples *samples)
{
	double elapsed = 0, waited = 0;

	dsu_vector_for_each(figure, samples) {
		if ((*figure)->is_wait)
			return true;
		elapsed += (double)(*figure)->elapsed_ns;
		waited += (double)(*figure)->waited_ns;
	}
	return !samples->count || (waited > 0 && waited >= WAITING_SHARE * elapsed);
}

static bool is_common(const struct dsu_diff_change *change)
{
	return change->sides[DSU_BEFORE].count && change->sides[DSU_AFTER].count;
}

static bool is_judged(const struct dsu_diff *diff, const struct dsu_diff_change *change)
{
	return diff->judges_waits || !change->only_waits;
}

static enum dsu_diff_verdict verdict_of(const struct dsu_diff *diff,
					const struct dsu_diff_interval *interval)
{
	double percent_ns = (double)MAX(interval->ns[DSU_BEFORE], 1) / 100;
	double limit = fmax(diff->threshold_percent, (double)diff->floor_ns / percent_ns);

	if (interval->change > limit && interval->low > 0)
		return DSU_DIFF_SLOWER;
	if (interval->change < -limit && interval->high < 0)
		return DSU_DIFF_FASTER;
	return interval->least_high <= limit ? DSU_DIFF_SAME : DSU_DIFF_TOO_FEW;
}

static enum dsu_diff_verdict judge_common(const struct dsu_diff *diff,
					  struct dsu_diff_change *change, double tail)
{
	enum dsu_diff_verdict verdict;

	change->interval = dsu_diff_estimate(change->sides, diff->metric, tail);
	if (!is_judged(diff, change))
		return DSU_DIFF_WAITS;
	verdict = verdict_of(diff, &change->interval);
	if (verdict == DSU_DIFF_TOO_FEW && diff->falls_back_on_median) {
		change->median = dsu_diff_estimate(change->sides, DSU_DIFF_MEDIAN, tail);
		change->is_by_median = verdict_of(diff, &change->median) == DSU_DIFF_SLOWER;
		verdict = change->is_by_median ? DSU_DIFF_SLOWER : verdict;
	}
	/* Losses shorten a sum, so one that has grown may only have lost less. */
	if (change->is_distorted && (verdict != DSU_DIFF_SLOWER || is_sum(diff->metric)))
		return DSU_DIFF_LOST;
	return verdict;
}

static enum dsu_diff_verdict judge(const struct dsu_diff *diff, struct dsu_diff_change *change,
				   double tail)
{
	if (is_common(change))
		return judge_common(diff, change, tail);
	for (int side = 0; side < DSU_SIDES; side++)
		change->interval.ns[side] = dsu_diff_center(&change->sides[side], diff->metric);
	if (is_judged(diff, change) && change->is_distorted)
		return DSU_DIFF_LOST;
	if (!change->sides[DSU_BEFORE].count)
		return DSU_DIFF_NEW;
	/* A call that never ends is not gone, and may be the slowest of all. */
	return is_judged(diff, change) && change->is_unfinished ? DSU_DIFF_TOO_FEW : DSU_DIFF_GONE;
}

/* The end of a run cuts calls short as a matter of course, so one that is open briefly proves nothing. */
static enum dsu_diff_verdict judge_open_call(const struct dsu_diff *diff,
					     struct dsu_diff_change *change,
					     enum dsu_diff_verdict verdict)
{
	if (!is_judged(diff, change) || !change->sides[DSU_BEFORE].count ||
	    change->open_ns <= diff->floor_ns ||
	    (double)change->open_ns <= (double)change->longest_before_ns *
					       fmax(HANG_FACTOR, 1 + diff->threshold_percent / 100))
		return verdict;
	change->hangs = change->open_ns >= HANG_NS;
	if (change->hangs)
		return DSU_DIFF_SLOWER;
	return verdict == DSU_DIFF_SAME || verdict == DSU_DIFF_FASTER ? DSU_DIFF_TOO_FEW : verdict;
}

static struct dsu_error *gather(struct dsu_diff *diff)
{
	struct dsu_table places = { 0 };
	struct dsu_error *err = NULL;
	size_t kept = 0;

	for (int side = 0; side < DSU_SIDES; side++) {
		dsu_vector_for_each(run, &diff->sides[side])
			err = err ?: gather_run(diff, &places, side, run);
	}
	dsu_table_free(&places, false);
	dsu_vector_for_each(change, &diff->changes) {
		if (change->sides[DSU_BEFORE].count || change->sides[DSU_AFTER].count)
			diff->changes.items[kept++] = *change;
	}
	diff->changes.count = kept;
	return err;
}

struct dsu_error *dsu_diff_compare(struct dsu_diff *diff)
{
	bool lost_much = has_lost_much(diff);
	unsigned int noisy = 0;
	double tail;

	DSU_TRY(gather(diff));
	dsu_vector_for_each(change, &diff->changes) {
		change->is_distorted |= lost_much;
		change->only_waits = only_waits(&change->sides[DSU_BEFORE]) &&
				     only_waits(&change->sides[DSU_AFTER]);
		diff->compared += is_common(change);
		noisy += is_common(change) && is_judged(diff, change) &&
			 dsu_diff_noise_of(change->sides) != DSU_NOISE_NONE;
	}
	if (!diff->compared)
		return dsu_fail(
			DSU_ERROR_NOT_FOUND,
			"%s and %s have no complete span in common; 'dsutrace stats' lists them",
			diff->sides[DSU_BEFORE].items->path, diff->sides[DSU_AFTER].items->path);
	DSU_TRY(refuse_repeats(diff));
	/* This is Bonferroni's rule. Only one tail can fail a span, which leaves the other for the median. */
	tail = (1 - DSU_DIFF_CONFIDENCE) / 2 / MAX(noisy, 1);
	dsu_vector_for_each(change, &diff->changes) {
		change->verdict = judge_open_call(diff, change, judge(diff, change, tail));
		diff->verdicts[change->verdict]++;
	}
	return NULL;
}

bool dsu_diff_has_judged(const struct dsu_diff *diff)
{
	const unsigned int *count = diff->verdicts;

	return count[DSU_DIFF_SAME] + count[DSU_DIFF_SLOWER] + count[DSU_DIFF_FASTER] &&
	       !diff->is_with_itself;
}

bool dsu_diff_is_conclusive(const struct dsu_diff *diff)
{
	return dsu_diff_has_judged(diff) && !diff->verdicts[DSU_DIFF_TOO_FEW] &&
	       !diff->verdicts[DSU_DIFF_LOST] && !diff->is_damaged &&
	       !diff->has_faults[DSU_BEFORE] && !diff->has_faults[DSU_AFTER];
}

void dsu_diff_free(struct dsu_diff *diff)
{
	for (int side = 0; side < DSU_SIDES; side++) {
		dsu_vector_for_each(change, &diff->changes)
			free(change->sides[side].items);
		dsu_vector_for_each(run, &diff->sides[side])
			dsu_diff_run_free(run);
		free(diff->sides[side].items);
	}
	free(diff->changes.items);
}
