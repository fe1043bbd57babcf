// SPDX-License-Identifier: MIT
#include "view/exchange.h"

/* The page hears of the status at least this often. */
#define PATIENCE_MS 500

struct dsu_held_index {
	struct dsu_index index;
	_Atomic unsigned int holds;
};

const struct dsu_index *dsu_growth_hold(struct dsu_growth *growth)
{
	struct dsu_held_index *held;

	pthread_mutex_lock(&growth->lock);
	held = growth->current;
	held->holds++;
	pthread_mutex_unlock(&growth->lock);
	return &held->index;
}

void dsu_growth_release(const struct dsu_index *index)
{
	struct dsu_held_index *held = container_of(index, struct dsu_held_index, index);

	if (--held->holds)
		return;
	dsu_index_close(&held->index);
	free(held);
}

struct dsu_error *dsu_growth_publish(struct dsu_growth *growth, struct dsu_index *index,
				     const struct dsu_growth_status *status)
{
	struct dsu_held_index *held = malloc(sizeof(*held)), *old = growth->current;

	if (!held) {
		dsu_index_close(index);
		return dsu_no_memory();
	}
	*held = (struct dsu_held_index){ *index, 1 };
	pthread_mutex_lock(&growth->lock);
	growth->current = held;
	growth->status = *status;
	growth->serial++;
	growth->is_wanted = false;
	pthread_cond_broadcast(&growth->changed);
	pthread_mutex_unlock(&growth->lock);
	if (old)
		dsu_growth_release(&old->index);
	return NULL;
}

void dsu_growth_set_status(struct dsu_growth *growth, const struct dsu_growth_status *status)
{
	pthread_mutex_lock(&growth->lock);
	growth->status = *status;
	pthread_mutex_unlock(&growth->lock);
}

bool dsu_growth_is_wanted(struct dsu_growth *growth)
{
	bool is_wanted;

	pthread_mutex_lock(&growth->lock);
	is_wanted = growth->is_wanted;
	pthread_mutex_unlock(&growth->lock);
	return is_wanted;
}

void dsu_growth_close(struct dsu_growth *growth)
{
	pthread_mutex_lock(&growth->lock);
	growth->is_closed = true;
	pthread_cond_broadcast(&growth->changed);
	pthread_mutex_unlock(&growth->lock);
}

void dsu_growth_free(struct dsu_growth *growth)
{
	if (growth->current)
		dsu_growth_release(&growth->current->index);
	growth->current = NULL;
}

void dsu_growth_await_whole(struct dsu_growth *growth)
{
	pthread_mutex_lock(&growth->lock);
	while (!growth->is_closed && (growth->status.phase == DSU_PHASE_INDEXING ||
				      growth->status.phase == DSU_PHASE_FINISHING))
		pthread_cond_wait(&growth->changed, &growth->lock);
	pthread_mutex_unlock(&growth->lock);
}

/* The caller holds the lock. */
static json_object *describe(const struct dsu_growth *growth)
{
	static const char *const phases[] = { "indexing", "recording", "finishing", "whole",
					      "failed" };
	const struct dsu_growth_status *status = &growth->status;
	const struct dsu_index *index = &growth->current->index;
	json_object *answer = json_object_new_object();

	dsu_json_set_number(answer, "serial", (int64_t)growth->serial);
	dsu_json_set_text(answer, "phase", phases[status->phase]);
	dsu_json_set_text(answer, "remark", status->remark);
	dsu_json_set_if(answer, "percent", index->is_partial && index->share >= 0,
			(int64_t)(100 * index->share));
	dsu_json_set_if(answer, "behind_ns", status->horizon, dsu_now_ns() - status->horizon);
	return answer;
}

/* This waits a moment for an index other than the one with the serial number "after". */
static struct dsu_error *send_growth(struct dsu_exchange *exchange)
{
	struct dsu_growth *growth = exchange->server->growth;
	int64_t after = 0, deadline = dsu_deadline(PATIENCE_MS);
	const struct timespec until = { deadline / NSEC_PER_SEC, deadline % NSEC_PER_SEC };
	json_object *answer;

	DSU_TRY(dsu_request_number(exchange, "after", 0, INT64_MAX, &after));
	pthread_mutex_lock(&growth->lock);
	growth->is_wanted = true;
	while (growth->serial == (uint64_t)after && !growth->is_closed &&
	       !pthread_cond_clockwait(&growth->changed, &growth->lock, CLOCK_MONOTONIC, &until))
		continue;
	answer = describe(growth);
	pthread_mutex_unlock(&growth->lock);
	dsu_answer_json(exchange, answer);
	return NULL;
}

const struct dsu_view_route dsu_growth_routes[] = {
	{ "growth", send_growth },
	{ 0 },
};
