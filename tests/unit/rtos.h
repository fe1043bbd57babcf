/* SPDX-License-Identifier: MIT */
/* Reading an RTOS's listed events through each analysis, as the commands do. */
#ifndef TESTS_RTOS_H
#define TESTS_RTOS_H

#include <inttypes.h>
#include <stdio.h>
#include "analysis/path.h"
#include "input/memory/memory.h"
#include "report/profile_rows.h"
#include "report/rank_rows.h"
#include "report/rtos_rows.h"
#include "report/thread_rows.h"
#include "unit.h"

#define must(call)                                                  \
	do {                                                        \
		struct dsu_error *failure = (call);                 \
                                                                    \
		if (failure)                                        \
			fail_msg("%s", dsu_error_message(failure)); \
	} while (0)

#define __autojson __attribute__((cleanup(put_json)))

static inline void put_json(json_object **object)
{
	json_object_put(*object);
}

static inline void open_listed(struct dsu_reading *reading, const char *text,
			       struct dsu_query *query)
{
	static const char *path = "listed";
	struct dsu_timeline *timeline;

	query->paths = (dsu_strings){ &path, 1, 0 };
	must(dsu_memory_open(text, &timeline));
	must(dsu_reading_adopt(reading, query, timeline));
}

/* The result has the tables "threads", "interrupts", "objects", "inversions" and "locks". */
static inline json_object *tables_of(const char *text, int64_t begin, int64_t end)
{
	json_object *tables = json_object_new_object();
	struct dsu_query query = { 0 };
	struct dsu_reading reading;
	struct dsu_stats stats;
	struct dsu_thread_times times;
	struct dsu_interrupts interrupts;
	struct dsu_depths depths;
	struct dsu_inversions inversions;

	open_listed(&reading, text, &query);
	if (end) {
		reading.selection.begin = begin;
		reading.selection.end = end;
		reading.selection.narrows = true;
	}
	must(dsu_stats_init(&stats, &reading));
	dsu_interrupts_init(&interrupts, &stats.model);
	must(dsu_thread_times_init(&times, &stats.model));
	must(dsu_depths_init(&depths, &stats.model));
	must(dsu_inversions_init(&inversions, &stats.model));
	must(dsu_stats_run(&stats));
	dsu_json_set(tables, "threads", dsu_thread_rows(&times));
	dsu_json_set(tables, "interrupts", dsu_interrupt_rows(&interrupts, false));
	dsu_json_set(tables, "objects", dsu_object_rows(&depths));
	dsu_json_set(tables, "inversions", dsu_inversion_rows(&inversions));
	dsu_json_set(tables, "locks", dsu_lock_rows(&stats, true));
	dsu_inversions_free(&inversions);
	dsu_depths_free(&depths);
	dsu_thread_times_free(&times);
	dsu_interrupts_free(&interrupts);
	dsu_stats_free(&stats);
	dsu_reading_close(&reading);
	return tables;
}

static inline json_object *profile_of(const char *text)
{
	static struct dsu_profile profile;
	struct dsu_query query = { 0 };
	struct dsu_reading reading;
	json_object *answer;

	open_listed(&reading, text, &query);
	must(dsu_profile_run(&profile, &reading));
	answer = dsu_profile_object(&profile, "*", 1);
	dsu_profile_free(&profile);
	dsu_reading_close(&reading);
	return answer;
}

static inline json_object *row_named(json_object *tables, const char *table, const char *name)
{
	dsu_json_for_each(row, json_object_object_get(tables, table)) {
		if (!strcmp(dsu_json_text_at(row.at, "name"), name))
			return row.at;
	}
	fail_msg("%s has no row %s: %s", table, name, dsu_json_string(tables));
	return NULL;
}

typedef void path_fn(const struct dsu_request *request, const dsu_path *path, void *context);

/* The requests are the spans @span, or else the declared span @rule. */
static inline void for_each_path(const char *text, const char *span, const char *rule, path_fn *use,
				 void *context)
{
	static struct dsu_request_history history;
	static struct dsu_requests requests;
	struct dsu_query query = { .declared.spans = { &rule, rule != NULL } };
	struct dsu_reading first, second;

	open_listed(&first, text, &query);
	open_listed(&second, text, &query);
	must(dsu_requests_find(&requests, &first,
			       &(struct dsu_request_choice){ span, .slowest = DSU_SLOWEST_MAX }));
	must(dsu_history_read(&history, &second, &requests, requests.chosen_count));
	for (size_t i = 0; i < requests.chosen_count; i++) {
		dsu_path path;

		must(dsu_path_find(&path, &history, &requests.chosen[i]));
		use(&requests.chosen[i], &path, context);
		free(path.items);
	}
	dsu_history_free(&history);
	dsu_reading_close(&second);
	dsu_reading_close(&first);
}

#endif
