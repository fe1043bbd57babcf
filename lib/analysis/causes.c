// SPDX-License-Identifier: MIT
#include "analysis/causes.h"

/* After so much work, no request is examined that was not asked for. */
#define EFFORT_MAX (4ULL * DSU_HISTORY_MAX)

/* The others are only for the count of victims, so they are left out if they are too much. */
static struct dsu_error *read_history(struct dsu_causes *causes, const struct dsu_query *query)
{
	struct dsu_requests *requests = &causes->requests;

	for (;;) {
		struct dsu_error *err = dsu_reading_open(&causes->reading, query);

		err = err   ?:
			      dsu_history_read(&causes->history, &causes->reading, requests,
					       requests->examined_count);
		if (causes->history.size <= DSU_HISTORY_MAX ||
		    requests->examined_count == requests->chosen_count)
			return err;
		dsu_error_free(err);
		dsu_history_free(&causes->history);
		causes->history = (struct dsu_request_history){ 0 };
		dsu_reading_close(&causes->reading);
		requests->examined_count = requests->chosen_count;
		causes->is_partial = true;
	}
}

static struct dsu_error *examine(struct dsu_causes *causes, const struct dsu_request *request,
				 struct dsu_examined *examined)
{
	dsu_path path;
	struct dsu_error *err = dsu_path_find(&path, &causes->history, request);

	*examined = (struct dsu_examined){ .request = *request };
	err = err   ?:
		      dsu_root_find(&examined->root, &causes->history, request, &path,
				    &causes->baseline);
	examined->request.net_ns = request->end.ts - request->begin.ts - examined->root.lag_ns;
	free(path.items);
	return err;
}

static int by_net_time(const void *left, const void *right)
{
	const struct dsu_request *a = left, *b = right;

	return DSU_COMPARE(b->net_ns, a->net_ns) ?: DSU_COMPARE(a->number, b->number);
}

/* Only now is it known whose lag each request has waited for, so the order may change. */
static struct dsu_error *examine_all(struct dsu_causes *causes, bool is_by_number)
{
	const struct dsu_requests *requests = &causes->requests;
	struct dsu_examined *all = dsu_vector_extend(&causes->examined, requests->examined_count);
	size_t count = 0;

	if (!all)
		return dsu_no_memory();
	DSU_TRY(dsu_path_find(&causes->typical_path, &causes->history, &requests->typical));
	DSU_TRY(dsu_baseline_find(&causes->baseline, &causes->history, &causes->typical_path));
	DSU_TRY(examine(causes, &requests->typical, &causes->typical));
	for (; count < requests->examined_count &&
	       (count < requests->chosen_count || causes->history.effort < EFFORT_MAX);
	     count++)
		DSU_TRY(examine(causes, &requests->chosen[count], &all[count]));
	causes->is_partial |= count < requests->examined_count || requests->has_more_slow;
	causes->examined.count = count;
	qsort(all + is_by_number, count - is_by_number, sizeof(*all), by_net_time);
	return NULL;
}

static bool works_on_own_path(const struct dsu_root *root)
{
	return root->share.own_ns > root->share.ns / 2 || !root->share.ns;
}

/* Where one piece of work lies on the paths of several requests, it was for the first to end. */
static bool is_culprit(const struct dsu_cause *cause, const struct dsu_examined *examined)
{
	const struct dsu_root *root = &examined->root;

	for (const struct dsu_examined *other = cause->slowest; other; other = other->next) {
		if (other->request.number < examined->request.number &&
		    works_on_own_path(&other->root) &&
		    other->root.share.thread == root->share.thread &&
		    other->root.share.extent.begin < root->share.longest.end &&
		    other->root.share.extent.end > root->share.longest.begin)
			return false;
	}
	return works_on_own_path(root);
}

static void judge(struct dsu_cause *cause)
{
	for (struct dsu_examined *examined = cause->slowest; examined; examined = examined->next) {
		examined->is_culprit = examined->root.share.kind != DSU_STEP_UNKNOWN &&
				       is_culprit(cause, examined);
		*(examined->is_culprit ? &cause->culprits : &cause->victims) += 1;
		if (examined->is_culprit &&
		    (!cause->culprit || examined->request.net_ns > cause->culprit->request.net_ns))
			cause->culprit = examined;
		cause->is_shared |= !examined->is_culprit && works_on_own_path(&examined->root);
	}
}

static struct dsu_cause *cause_of(struct dsu_causes *causes, const struct dsu_root *root)
{
	struct dsu_key key = dsu_share_key(&root->share);

	dsu_vector_for_each(cause, &causes->list) {
		struct dsu_key other = dsu_share_key(&cause->slowest->root.share);

		if (other.high == key.high && other.low == key.low)
			return cause;
	}
	return NULL;
}

static struct dsu_error *gather(struct dsu_causes *causes, size_t most)
{
	for (size_t i = 0; i < causes->examined.count; i++) {
		struct dsu_examined *examined = &causes->examined.items[i];
		struct dsu_cause *cause = cause_of(causes, &examined->root);

		if (i >= causes->requests.chosen_count &&
		    !dsu_is_slow(examined->request.net_ns, causes->typical.request.net_ns))
			break;
		/* One that is about typical has no place among slow ones, nor the reverse. */
		if (causes->list.count &&
		    examined->root.has_grown != causes->list.items->slowest->root.has_grown)
			continue;
		if (cause)
			cause->last = cause->last->next = examined;
		else if (causes->list.count < most &&
			 !dsu_vector_push(&causes->list,
					  (struct dsu_cause){ .slowest = examined, examined }))
			return dsu_no_memory();
	}
	dsu_vector_for_each(cause, &causes->list)
		judge(cause);
	return NULL;
}

struct dsu_error *dsu_causes_find(struct dsu_causes **out, struct dsu_reading *reading,
				  const struct dsu_request_choice *choice)
{
	struct dsu_causes *causes = calloc(1, sizeof(*causes));
	struct dsu_error *err;

	if (!causes)
		return dsu_no_memory();
	err = dsu_requests_find(&causes->requests, reading, choice);
	err = err ?: read_history(causes, reading->query);
	err = err ?: examine_all(causes, choice->number);
	err = err ?: gather(causes, choice->number ? 1 : choice->slowest);
	if (err)
		dsu_causes_free(causes);
	else
		*out = causes;
	return err;
}

void dsu_causes_free(struct dsu_causes *causes)
{
	if (!causes)
		return;
	dsu_baseline_free(&causes->baseline);
	dsu_history_free(&causes->history);
	dsu_reading_close(&causes->reading);
	free(causes->typical_path.items);
	free(causes->examined.items);
	free(causes->list.items);
	free(causes);
}
