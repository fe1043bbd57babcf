// SPDX-License-Identifier: MIT
#include <unistd.h>
#include "report/call_rows.h"
#include "report/core_rows.h"
#include "report/rank_rows.h"
#include "report/rtos_rows.h"
#include "report/thread_rows.h"
#include "reader.h"

enum {
	KEY_CSV = 256,
	KEY_BY_SOURCE,
	KEY_SORT,
	/* In the order of the tables. */
	KEY_SPANS,
	KEY_EVENTS,
	KEY_QUEUES,
	KEY_TASKS,
	KEY_COUNTERS,
	KEY_RANKS,
	KEY_MESSAGES,
	KEY_LOCKS,
	KEY_INTERRUPTS,
	KEY_OBJECTS,
	KEY_THREADS,
	KEY_TREE,
	KEY_FOLDED,
};

enum table {
	SPANS,
	EVENTS,
	QUEUES,
	TASKS,
	COUNTERS,
	RANKS,
	MESSAGES,
	LOCKS,
	INTERRUPTS,
	OBJECTS,
	THREADS,
	TREE,
	FOLDED,
	EVERY_TABLE
};

static const struct dsu_column *const columns[] = {
	dsu_span_columns,      dsu_event_columns,  dsu_queue_columns,	dsu_task_columns,
	dsu_counter_columns,   dsu_rank_columns,   dsu_message_columns, dsu_lock_columns,
	dsu_interrupt_columns, dsu_object_columns, dsu_thread_columns,	dsu_call_columns,
	dsu_folded_columns
};

/* Threads are followed only if their table is asked for. */
struct sums {
	struct dsu_stats stats;
	struct dsu_interrupts interrupts;
	struct dsu_depths depths;
	struct dsu_thread_times threads;
};

struct arguments {
	struct dsu_reader reader; /* first, for dsu_reader_parse_json() */
	enum table table;
	bool csv, by_source;
	const char *sort;
};

static const struct argp_option options[] = {
	{ "json", DSU_KEY_JSON, NULL, 0, "One table as an array, with a row for each source too",
	  1 },
	{ "csv", KEY_CSV, NULL, 0, "The same as CSV", 1 },
	{ "by-source", KEY_BY_SOURCE, NULL, 0, "Show each source's rows in the text too", 1 },
	{ "sort", KEY_SORT, "COLUMN", 0, "By this, such as self, p99 or name", 1 },
	{ .doc = "Only one table; for JSON and CSV the default is the first:", .group = 2 },
	{ "spans", KEY_SPANS, NULL, 0, "Calls and times", 2 },
	{ "counts", KEY_EVENTS, NULL, 0, "How often each event came", 2 },
	{ "queues", KEY_QUEUES, NULL, 0, "Messages, bytes and latency", 2 },
	{ "tasks", KEY_TASKS, NULL, 0, "Time running, sending and pending, by task and by core",
	  2 },
	{ "counters", KEY_COUNTERS, NULL, 0, "What 'record --counters' has counted", 2 },
	{ "ranks", KEY_RANKS, NULL, 0,
	  "Each MPI rank's time sending, receiving, waiting and overlapped", 2 },
	{ "messages", KEY_MESSAGES, NULL, 0, "Sizes and latency, from rank to rank", 2 },
	{ "locks", KEY_LOCKS, NULL, 0, "Contention, and also the locks that had none", 2 },
	{ "interrupts", KEY_INTERRUPTS, NULL, 0, "Each interrupt's count and time", 2 },
	{ "objects", KEY_OBJECTS, NULL, 0,
	  "An RTOS's queues and semaphores: calls, and depth over time", 2 },
	{ "threads", KEY_THREADS, NULL, 0,
	  "Each thread's load, and its latency from ready to running", 2 },
	{ "tree", KEY_TREE, NULL, 0, "The call tree: spans by those that enclose them", 2 },
	{ "folded", KEY_FOLDED, NULL, 0, "Stacks of spans with their self time, for a flame graph",
	  2 },
	{ 0 },
};

static void check_arguments(struct argp_state *state, struct arguments *args)
{
	if (args->csv && args->reader.json)
		argp_error(state, "choose one of --json and --csv");
	if (args->csv || args->reader.json) {
		args->by_source = true;
		args->table = args->table == EVERY_TABLE ? SPANS : args->table;
	}
	if (args->sort && args->table == FOLDED)
		argp_error(state, "--sort: a flame graph sorts its stacks itself; try --tree");
	if (args->sort)
		args->sort = dsu_column_key(state, "--sort", columns[args->table % EVERY_TABLE],
					    args->sort);
	if (args->sort && args->table == TREE && !dsu_calls_sort_by(args->sort))
		argp_error(state,
			   "--sort: a tree is sorted by a count, a time or the name, not by %s",
			   args->sort);
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct arguments *args = state->input;

	switch (key) {
	case KEY_CSV:
		args->csv = true;
		return 0;
	case KEY_BY_SOURCE:
		args->by_source = true;
		return 0;
	case KEY_SORT:
		args->sort = arg;
		return 0;
	case KEY_SPANS ... KEY_FOLDED:
		if (args->table != EVERY_TABLE)
			argp_error(state, "choose one table, or none for all");
		args->table = key - KEY_SPANS;
		return 0;
	case ARGP_KEY_END:
		check_arguments(state, args);
		return 0;
	default:
		return dsu_reader_parse_json(key, arg, state);
	}
}

static json_object *rows_of(struct sums *sums, enum table table, const struct arguments *args)
{
	struct dsu_stats *stats = &sums->stats;
	bool by_source = args->by_source;

	switch (table) {
	case SPANS:
		return dsu_span_rows(stats, by_source);
	case EVENTS:
		return dsu_event_rows(stats, by_source);
	case TASKS:
		return dsu_task_rows(stats);
	case COUNTERS:
		return dsu_counter_rows(stats, by_source);
	case RANKS:
		return dsu_rank_rows(stats);
	case MESSAGES:
		return dsu_message_rows(stats);
	case LOCKS:
		return dsu_lock_rows(stats, args->table == LOCKS);
	case INTERRUPTS:
		return dsu_interrupt_rows(&sums->interrupts, by_source);
	case OBJECTS:
		return dsu_object_rows(&sums->depths);
	case THREADS:
		return dsu_thread_rows(&sums->threads);
	default:
		return dsu_queue_rows(stats);
	}
}

static const char *why_empty(enum table table)
{
	if (table == SPANS)
		return "no spans: they are pairs of events, such as X__in and X__out, or a system call's\n";
	if (table == THREADS)
		return "no switches of threads: record with -e 'os:*' or -k 'sched_switch,sched_waking'\n";
	if (table == QUEUES)
		return "no messages to a card, the host or a cluster; an RTOS's own queues are in --objects\n";
	if (table == INTERRUPTS)
		return "no interrupts: record with -e 'os:*' or -k 'irq_handler_*'\n";
	if (table == OBJECTS)
		return "no calls on an RTOS's queues or semaphores: record with -e 'os:*'\n";
	if (table == LOCKS)
		return "none; an RTOS's semaphores are in --objects\n";
	return "none\n";
}

static bool sums_sources(enum table table)
{
	return table == SPANS || table == EVENTS || table == COUNTERS;
}

static void put_rows(struct dsu_output *out, const struct arguments *args, struct sums *sums,
		     enum table table)
{
	json_object *rows = rows_of(sums, table, args);
	bool is_first = table == args->table % EVERY_TABLE;

	if (args->sort && is_first)
		dsu_sort_rows(rows, args->sort);
	if (args->reader.json) {
		dsu_put_format(out, "%s\n", dsu_json_string(rows));
	} else if (args->csv) {
		dsu_put_csv(out, columns[table], rows);
	} else if (json_object_array_length(rows)) {
		dsu_put(out, is_first ? "" : "\n");
		/* The first column of these would say "all" throughout. */
		dsu_put_table(out, columns[table] + (sums_sources(table) && !args->by_source),
			      rows);
	} else if (is_first) {
		dsu_put(out, why_empty(table));
	}
	json_object_put(rows);
}

static struct dsu_error *report(struct arguments *args)
{
	struct dsu_output out = { 0 };
	struct sums sums = { 0 };
	struct dsu_error *err = dsu_stats_init(&sums.stats, &args->reader.reading);

	if (!err && (args->table == INTERRUPTS || args->table == EVERY_TABLE))
		dsu_interrupts_init(&sums.interrupts, &sums.stats.model);
	if (!err && (args->table == OBJECTS || args->table == EVERY_TABLE))
		err = dsu_depths_init(&sums.depths, &sums.stats.model);
	if (!err && args->table == THREADS)
		err = dsu_thread_times_init(&sums.threads, &sums.stats.model);
	err = err ?: dsu_stats_run(&sums.stats);
	err = err ?: dsu_output_init(&out, STDOUT_FILENO, "standard output");
	dsu_hide_progress();
	for (enum table table = 0; !err && table <= THREADS; table++) {
		if (args->table == table || (args->table == EVERY_TABLE && table != THREADS))
			put_rows(&out, args, &sums, table);
	}
	dsu_thread_times_free(&sums.threads);
	dsu_depths_free(&sums.depths);
	dsu_interrupts_free(&sums.interrupts);
	dsu_stats_free(&sums.stats);
	return dsu_first_error(err, dsu_output_close(&out)) ?:
		       dsu_timeline_failure(args->reader.reading.timeline);
}

struct row_printer {
	struct dsu_output *out;
	const struct dsu_column *columns;
	bool has_printed;
};

static bool print_json_row(json_object *row, void *context)
{
	struct row_printer *printer = context;

	dsu_put(printer->out, printer->has_printed ? "," : "");
	dsu_put(printer->out, dsu_json_string(row));
	printer->has_printed = true;
	return !printer->out->errnum;
}

static bool print_csv_row(json_object *row, void *context)
{
	struct row_printer *printer = context;

	dsu_put_csv_row(printer->out, printer->columns, row);
	return !printer->out->errnum;
}

static struct dsu_error *put_calls(struct dsu_output *out, const struct arguments *args,
				   const struct dsu_call_tree *tree)
{
	__auto_type give_rows = args->table == TREE ? dsu_call_rows : dsu_folded_rows;
	struct row_printer printer = { .out = out, .columns = columns[args->table] };

	if (args->csv) {
		print_csv_row(NULL, &printer);
		return give_rows(tree, print_csv_row, &printer);
	}
	if (args->reader.json) {
		dsu_put(out, "[");
		DSU_TRY(give_rows(tree, print_json_row, &printer));
		dsu_put(out, "]\n");
		return NULL;
	}
	if (args->table == TREE && tree->all.first_child)
		return dsu_put_call_table(out, tree);
	if (args->table == TREE)
		dsu_put(out, why_empty(SPANS));
	else if (!tree->all.weight)
		dsu_say("warning: no span has any time here; 'dsutrace stats --spans' says more");
	return args->table == TREE ? NULL : dsu_put_folded_calls(out, tree);
}

static struct dsu_error *report_calls(struct arguments *args)
{
	struct dsu_output out = { 0 };
	struct dsu_call_tree tree = { 0 };
	struct dsu_model model;
	struct dsu_error *err = dsu_model_init(&model, &args->reader.reading);

	err = err ?: dsu_call_tree_init(&tree, &model, args->by_source);
	err = err ?: dsu_model_read_window(&model);
	err = err ?: dsu_sort_calls(&tree, args->sort);
	err = err ?: dsu_output_init(&out, STDOUT_FILENO, "standard output");
	dsu_hide_progress();
	err = err ?: put_calls(&out, args, &tree);
	dsu_call_tree_free(&tree);
	dsu_model_free(&model);
	return dsu_first_error(err, dsu_output_close(&out));
}

static int run(int argc, char **argv)
{
	static const struct argp argp = {
		.options = options,
		.parser = parse,
		.children = dsu_reader_children,
		.doc = "Sum up spans, events and messages."
		       "\vExamples:\n  dsutrace stats --by-source --sort p99 -e 'app:*' recording\n"
		       "  dsutrace stats --folded recording >spans.folded",
	};
	static struct arguments args = { .table = EVERY_TABLE };
	struct dsu_error *err;

	dsu_parse_arguments(&argp, argc, argv, 0, &args);
	err = dsu_reader_open(&args.reader);
	err = err						 ?:
		      args.table == TREE || args.table == FOLDED ? report_calls(&args) :
								   report(&args);
	return dsu_reader_conclude(&args.reader, err);
}

const struct dsu_subcommand dsu_cmd_stats = { "stats", "Sum up spans, events and messages", run };
