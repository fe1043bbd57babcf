// SPDX-License-Identifier: MIT
#include "report/rank_rows.h"

#include <inttypes.h>
#include <stdio.h>
#include "report/places.h"

const struct dsu_column dsu_rank_columns[] = {
	{ "source", NULL, DSU_COLUMN_TEXT, false },
	{ "rank", "rank", DSU_COLUMN_COUNT, false },
	{ "calls", "calls", DSU_COLUMN_COUNT, false },
	{ "sent", "sent", DSU_COLUMN_COUNT, false },
	{ "sent_bytes", "bytes", DSU_COLUMN_SIZE, false },
	{ "min_bytes", NULL, DSU_COLUMN_SIZE, false },
	{ "mean_bytes", NULL, DSU_COLUMN_SIZE, false },
	{ "max_bytes", NULL, DSU_COLUMN_SIZE, false },
	{ "received", "received", DSU_COLUMN_COUNT, false },
	{ "received_bytes", "bytes", DSU_COLUMN_SIZE, false },
	{ "computing_ns", "computing", DSU_COLUMN_TIME, false },
	{ "mpi_ns", "in MPI", DSU_COLUMN_TIME, false },
	{ "sending_ns", "sending", DSU_COLUMN_TIME, false },
	{ "receiving_ns", "receiving", DSU_COLUMN_TIME, false },
	{ "waiting_ns", "waiting", DSU_COLUMN_TIME, false },
	{ "collective_ns", "collectives", DSU_COLUMN_TIME, false },
	{ "overlapped_ns", "overlapped", DSU_COLUMN_TIME, false },
	{ "setup_ns", NULL, DSU_COLUMN_TIME, false },
	{ 0 },
};

const struct dsu_column dsu_message_columns[] = {
	{ "from", "from", DSU_COLUMN_COUNT, false },
	{ "to", "to", DSU_COLUMN_COUNT, false },
	{ "messages", "messages", DSU_COLUMN_COUNT, false },
	{ "bytes", "bytes", DSU_COLUMN_SIZE, false },
	{ "min_bytes", "smallest", DSU_COLUMN_SIZE, false },
	{ "mean_bytes", "mean size", DSU_COLUMN_SIZE, false },
	{ "max_bytes", "largest", DSU_COLUMN_SIZE, false },
	{ "timed", NULL, DSU_COLUMN_COUNT, false },
	{ "mean_ns", "mean latency", DSU_COLUMN_TIME, false },
	{ "min_ns", "min", DSU_COLUMN_TIME, false },
	{ "max_ns", "max", DSU_COLUMN_TIME, false },
	{ 0 },
};

const struct dsu_column dsu_lock_columns[] = {
	{ "source", "source", DSU_COLUMN_TEXT, false },
	{ "kind", "lock", DSU_COLUMN_TEXT, false },
	{ "name", "address", DSU_COLUMN_TEXT, false },
	{ "acquisitions", "acquired", DSU_COLUMN_COUNT, false },
	{ "contended", "contended", DSU_COLUMN_COUNT, false },
	{ "failed", "failed", DSU_COLUMN_COUNT, true },
	{ "wait_ns", "waited", DSU_COLUMN_TIME, false },
	{ "max_wait_ns", "max", DSU_COLUMN_TIME, false },
	{ "held_ns", "held", DSU_COLUMN_TIME, false },
	{ "max_held_ns", "max", DSU_COLUMN_TIME, false },
	{ "label", "name", DSU_COLUMN_TEXT, true },
	{ 0 },
};

static void set_sizes(json_object *row, const struct dsu_sizes *sizes)
{
	dsu_json_set_if(row, "min_bytes", sizes->count, (int64_t)sizes->min);
	dsu_json_set_if(row, "mean_bytes", sizes->count,
			(int64_t)(sizes->total / MAX(sizes->count, 1)));
	dsu_json_set_if(row, "max_bytes", sizes->count, (int64_t)sizes->max);
}

static int compare_numbers(const void *a, const void *b, const char *key)
{
	return DSU_COMPARE(dsu_json_number_at(*(json_object *const *)a, key),
			   dsu_json_number_at(*(json_object *const *)b, key));
}

static int by_way(const void *a, const void *b)
{
	return compare_numbers(a, b, "from") ?: compare_numbers(a, b, "to");
}

static bool is_active(const struct dsu_rank_stats *rank)
{
	return rank->calls || rank->sent.count || rank->received.count ||
	       rank->times[DSU_RANK_COMPUTING] || rank->times[DSU_RANK_IN_MPI] ||
	       rank->times[DSU_RANK_IN_SETUP];
}

json_object *dsu_rank_rows(const struct dsu_stats *stats)
{
	static const char *const time_keys[DSU_RANK_TIMES] = { "mpi_ns",	"sending_ns",
							       "receiving_ns",	"waiting_ns",
							       "collective_ns", "setup_ns",
							       "computing_ns",	"overlapped_ns" };
	json_object *rows = json_object_new_array();

	dsu_vector_for_each(source, &stats->model.timeline->sources) {
		const struct dsu_rank_stats *rank = stats->ranks.by_source[(*source)->index];
		json_object *row;

		if (!rank || !is_active(rank))
			continue;
		row = dsu_json_append(rows);
		dsu_json_set_text(row, "source", (*source)->name);
		dsu_json_set_if(row, "rank", rank->rank >= 0, rank->rank);
		dsu_json_set_number(row, "calls", (int64_t)rank->calls);
		dsu_json_set_number(row, "sent", (int64_t)rank->sent.count);
		dsu_json_set_number(row, "sent_bytes", (int64_t)rank->sent.total);
		set_sizes(row, &rank->sent);
		dsu_json_set_number(row, "received", (int64_t)rank->received.count);
		dsu_json_set_number(row, "received_bytes", (int64_t)rank->received.total);
		for (int time = 0; time < DSU_RANK_TIMES; time++)
			dsu_json_set_number(row, time_keys[time], rank->times[time]);
		if (stats->reports_places)
			dsu_set_place(row, &stats->model, &rank->longest_call);
	}
	return rows;
}

json_object *dsu_message_rows(const struct dsu_stats *stats)
{
	const struct dsu_table *pairs = &stats->ranks.pairs;
	json_object *rows = json_object_new_array();

	for (size_t i = 0; i < pairs->capacity; i++) {
		const struct dsu_rank_pair *pair = pairs->slots[i].value;
		json_object *row;

		if (!pair)
			continue;
		row = dsu_json_append(rows);
		dsu_json_set_number(row, "from", pair->from);
		dsu_json_set_number(row, "to", pair->to);
		dsu_json_set_number(row, "messages", (int64_t)pair->sizes.count);
		dsu_json_set_number(row, "bytes", (int64_t)pair->sizes.total);
		set_sizes(row, &pair->sizes);
		dsu_json_set_number(row, "timed", (int64_t)pair->timed);
		dsu_json_set_if(row, "mean_ns", pair->timed,
				pair->latency_total / (int64_t)MAX(pair->timed, 1));
		dsu_json_set_if(row, "min_ns", pair->timed, pair->latency_min);
		dsu_json_set_if(row, "max_ns", pair->timed, pair->latency_max);
	}
	json_object_array_sort(rows, by_way);
	return rows;
}

/* A row sums up all locks that were at its address. */
static const char *name_of_lock(const struct dsu_model *model, const struct dsu_lock *lock)
{
	const struct dsu_object *object =
		lock->source ? dsu_known_object(model, lock->source, lock->address) : NULL;

	if (!object)
		return NULL;
	if (object->shares_address)
		return "(several)";
	return *object->name ? object->name : object->former_name;
}

static void add_lock(json_object *rows, const struct dsu_stats *stats, const struct dsu_lock *lock,
		     bool all)
{
	char address[24] = "";
	json_object *row;

	if (!lock ||
	    !(lock->contended || lock->failed || (all && (lock->acquisitions || lock->held_total))))
		return;
	if (lock->address)
		sprintf(address, "%#" PRIx64, lock->address);
	row = dsu_json_append(rows);
	dsu_json_set_text(row, "source", lock->source ? lock->source->name : "all");
	dsu_json_set_text(row, "kind", lock->kind);
	dsu_json_set_text(row, "name", address);
	dsu_json_set_number(row, "acquisitions", (int64_t)lock->acquisitions);
	dsu_json_set_if(row, "contended", lock->source, (int64_t)lock->contended);
	dsu_json_set_number(row, "failed", (int64_t)lock->failed);
	dsu_json_set_if(row, "wait_ns", lock->source, lock->wait_total);
	dsu_json_set_if(row, "max_wait_ns", lock->source, lock->wait_max);
	dsu_json_set_if(row, "held_ns", lock->source, lock->held_total);
	dsu_json_set_if(row, "max_held_ns", lock->source, lock->held_max);
	dsu_json_set_text(row, "label", name_of_lock(&stats->model, lock));
	if (stats->reports_places)
		dsu_set_place(row, &stats->model, &lock->longest_wait);
}

json_object *dsu_lock_rows(const struct dsu_stats *stats, bool all)
{
	json_object *rows = json_object_new_array();

	for (size_t i = 0; i < stats->model.locks.all.capacity; i++)
		add_lock(rows, stats, stats->model.locks.all.slots[i].value, all);
	add_lock(rows, stats, &stats->model.locks.others, true);
	dsu_sort_rows(rows, "wait_ns");
	return rows;
}
