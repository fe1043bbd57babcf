// SPDX-License-Identifier: MIT
/* A model that goes on from a checkpoint has the statistics of one that reads from the start. */
#include <stdio.h>
#include "input/memory/memory.h"
#include "model/checkpoint.h"
#include "report/rank_rows.h"
#include "store/indexer.h"
#include "unit.h"

#define EVENTS 150
#define TRACES 4
/* A window begins just after a checkpoint, and is so long. */
#define WINDOW_NS 150

/* Each '?' becomes 0 or 1, and each '!' becomes 1 or 2. */
static const char *const firmware[] = {
	"@node0/core? #! a:x__in",
	"@node0/core? #! a:x__out",
	"@node0/core? #! a:y__in n=?",
	"@node0/core? #! a:y__out",
	"@node0/core? #! task:t?__in frame=? instance=0",
	"@node0/core? #! task:t?__out",
	"@node0/core? #! os:irq__in",
	"@node0/core? #! os:irq__out",
	"@node0/core? os:context_switch prev=! next=!",
	"@node0/core? os:thread_start thread=!",
	"@node0/core? os:thread_end thread=!",
	"@node0/core0 dsu:lost count=1 duration_ns=1",
	"@node0 dsu:sim_lag duration_ns=!",
	NULL,
};
static const char *const locks[] = {
	"@node0/core? #! os:lock__in lock=6?",
	"@node0/core? #! os:lock__out",
	"@node0/core? #! os:unlock lock=6?",
	"@pid7 #! pthread:pthread_rwlock_rdlock__in lock=8",
	"@pid7 #! pthread:pthread_rwlock_rdlock__out result=0",
	"@pid7 #! pthread:pthread_rwlock_wrlock__in lock=8",
	"@pid7 #! pthread:pthread_rwlock_wrlock__out result=0",
	"@pid7 #! pthread:pthread_rwlock_unlock__in lock=8",
	"@node0 dsu:lost count=1 duration_ns=1",
	NULL,
};
static const char *const messages[] = {
	"@user/cpu0 #! dsu_queue:connect_ENTER name=queue?",
	"@user/cpu0 #! dsu_queue:connect_EXIT card=0 queue=? result=0",
	"@user/cpu0 #! dsu_queue:push_ENTER",
	"@user/cpu0 #! dsu_queue:push_EXIT card=0 direction=0 queue=? sequence=? result=0 size=!",
	"@node0/core0 my_queue:pop_EXIT direction=0 size=8 result=0 queue=? sequence=?",
	"@node0 dsu:sim_lag duration_ns=!",
	"@node0/core? #! a:put key=?",
	"@node1/core? #! a:got key=?",
	"@pid! #1 mpi:communicator world_rank=?",
	"@pid! #1 mpi:MPI_Recv__in",
	"@pid! #1 mpi:MPI_Recv__out",
	NULL,
};
static const char *const kernel[] = {
	"@kernel/cpu? sched_switch prev_tid=? next_tid=! prev_state=? prev_comm=a next_comm=b",
	"@kernel/cpu? sched_switch prev_tid=! next_tid=? prev_state=?6 prev_comm=a next_comm=b",
	"@kernel/cpu? sched_waking tid=! comm=c",
	"@kernel/cpu? sched_process_exit tid=!",
	"@kernel/cpu? sched_process_fork child_tid=! child_pid=1 child_comm=d",
	"@kernel/cpu? syscall_entry_read",
	"@kernel/cpu? syscall_exit_read",
	"@kernel/cpu? softirq_entry vec=3",
	"@kernel/cpu? softirq_exit vec=3",
	"@user/cpu? #! a:x__in .vpid=!",
	"@user/cpu? #! a:x__out .vpid=!",
	NULL,
};

struct run {
	struct dsu_query query;
	struct dsu_reading reading;
	struct dsu_stats stats;
	struct dsu_sink sink;
	/* The first run saves one of these at each time. */
	struct saved {
		int64_t ts;
		dsu_bytes bytes;
	} saved[EVENTS];
	size_t count;
	int64_t first_begin;
};

/* Every kind of event comes once at least. Some have the time of the one before. */
static char *make_trace(const char *const *kinds, unsigned int seed)
{
	size_t size, count = 0;
	char *text;
	FILE *out = open_memstream(&text, &size);
	int ts = 10;

	while (kinds[count])
		count++;
	for (size_t i = 0; i < EVENTS; i++) {
		ts += rand_r(&seed) % 4 * 3;
		fprintf(out, "%s%d ", i ? ";" : "", ts);
		for (const char *at = kinds[i < count ? i : rand_r(&seed) % count]; *at; at++)
			fputc(strchr("?!", *at) ? '0' + (*at == '!') + rand_r(&seed) % 2 : *at,
			      out);
	}
	fclose(out);
	return text;
}

static void on_pause(struct dsu_sink *sink)
{
	struct run *run = container_of(sink, struct run, sink);

	run->saved[run->count].ts = sink->model->last_ts;
	assert_true(dsu_model_save(sink->model, &run->saved[run->count++].bytes));
}

static void on_event(struct dsu_sink *sink, const struct dsu_event *event, bool selected)
{
	(void)selected;
	sink->model->pause_after = event->ts;
}

static void on_begin(struct dsu_sink *sink, struct dsu_span *span, const struct dsu_event *begin)
{
	struct run *run = container_of(sink, struct run, sink);

	(void)span;
	run->first_begin = MIN(run->first_begin, begin->ts);
}

static void open_run(struct run *run, const char *text, const struct dsu_query *query,
		     const struct dsu_sink_ops *ops)
{
	struct dsu_timeline *timeline;

	*run = (struct run){ .query = *query, .first_begin = INT64_MAX };
	assert_false(failed(dsu_memory_open(text, &timeline)));
	assert_false(failed(dsu_reading_adopt(&run->reading, &run->query, timeline)));
	assert_false(failed(dsu_stats_init(&run->stats, &run->reading)));
	dsu_model_subscribe(&run->stats.model, &run->sink, ops);
}

static void close_run(struct run *run)
{
	dsu_stats_free(&run->stats);
	dsu_reading_close(&run->reading);
	for (size_t i = 0; i < run->count; i++)
		free(run->saved[i].bytes.items);
}

static json_object *statistics_after(const char *text, const struct dsu_query *query,
				     struct saved *saved, bool restores)
{
	static const struct dsu_sink_ops ops = { .span_begin = on_begin };
	static struct run run;
	json_object *statistics;

	open_run(&run, text, query, &ops);
	run.reading.selection.begin = saved->ts + 1;
	run.reading.selection.end = saved->ts + WINDOW_NS;
	run.reading.selection.narrows = true;
	if (restores)
		assert_false(failed(dsu_model_restore(&run.stats.model, &saved->bytes)));
	assert_false(failed(dsu_stats_run(&run.stats)));
	assert_true(!restores || run.first_begin > saved->ts);
	statistics = dsu_view_statistics(&run.stats);
	dsu_json_set(statistics, "locks", dsu_lock_rows(&run.stats, true));
	close_run(&run);
	return statistics;
}

/* The windows must have had rows in the table @wanted. */
static void compare(const char *const *kinds, const struct dsu_query *query, const char *wanted)
{
	static const struct dsu_sink_ops ops = { .pause = on_pause, .event = on_event };
	static struct run whole;
	size_t rows = 0;

	for (unsigned int seed = 0; seed < TRACES; seed++) {
		__autofree char *text = make_trace(kinds, seed);

		open_run(&whole, text, query, &ops);
		assert_false(failed(dsu_stats_run(&whole.stats)));
		for (size_t i = seed % 4; i < whole.count; i += 4) {
			json_object *expected =
				statistics_after(text, query, &whole.saved[i], false);
			json_object *found = statistics_after(text, query, &whole.saved[i], true);

			assert_string_equal(dsu_json_string(found), dsu_json_string(expected));
			rows += json_object_array_length(json_object_object_get(found, wanted));
			json_object_put(expected);
			json_object_put(found);
		}
		close_run(&whole);
	}
	assert_true(rows > EVENTS / 4);
}

static void test_spans_and_firings_of_firmware(void **state)
{
	(void)state;
	compare(firmware, &(struct dsu_query){ 0 }, "tasks");
	compare(firmware,
		&(struct dsu_query){ .selection.conditions = { (const char *[]){ "n == 1" }, 1 } },
		"spans");
}

static void test_locks(void **state)
{
	(void)state;
	compare(locks, &(struct dsu_query){ 0 }, "locks");
}

static void test_messages_ranks_and_declared_spans(void **state)
{
	const char *job[] = { "a:put.key=a:got.key as job" };

	(void)state;
	compare(messages, &(struct dsu_query){ .declared.spans = { job, 1 } }, "queues");
	compare(messages, &(struct dsu_query){ .declared.flows = { job, 1 } }, "ranks");
}

static void test_threads_of_a_host(void **state)
{
	(void)state;
	compare(kernel, &(struct dsu_query){ 0 }, "spans");
}

static void test_other_inputs_are_read_from_the_start(void **state)
{
	static const struct dsu_sink_ops saving = { .pause = on_pause, .event = on_event };
	static const struct dsu_sink_ops watching = { .span_begin = on_begin };
	static struct run first, second;

	(void)state;
	open_run(&first, "10 a:x__in; 20 a:x__out", &(struct dsu_query){ 0 }, &saving);
	assert_false(failed(dsu_stats_run(&first.stats)));
	open_run(&second, "10 a:x__in; 20 @pid7 a:x__out", &(struct dsu_query){ 0 }, &watching);
	second.reading.selection.begin = 15;
	assert_false(failed(dsu_model_restore(&second.stats.model, &first.saved[0].bytes)));
	assert_false(failed(dsu_stats_run(&second.stats)));
	assert_int_equal(second.first_begin, 10);
	close_run(&first);
	close_run(&second);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_spans_and_firings_of_firmware),
		cmocka_unit_test(test_locks),
		cmocka_unit_test(test_messages_ranks_and_declared_spans),
		cmocka_unit_test(test_threads_of_a_host),
		cmocka_unit_test(test_other_inputs_are_read_from_the_start),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
