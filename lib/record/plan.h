/* SPDX-License-Identifier: MIT */
/* What the user asks of dsutrace record. */
#ifndef DSU_RECORD_PLAN_H
#define DSU_RECORD_PLAN_H

#include "base/vector.h"
#include "record/say.h"
#include "record/parts.h"

#define DSU_DEFAULT_RING_SIZE (16 * 1024 * 1024)
#define DSU_DEFAULT_CPU_BUFFER_SIZE (8 * 1024 * 1024)
#define DSU_DEFAULT_SAMPLE_PERIOD_NS (50 * NSEC_PER_USEC)
#define DSU_DEFAULT_WANDER_PPB 10000
#define DSU_DEFAULT_THREAD_RING_SIZE (4 * 1024 * 1024)
/* For a size limit and a flight recorder: a few of the largest blocks. */
#define DSU_KEPT_SIZE_MIN (128 * 1024)

struct dsu_card_choice {
	bool simulated;
	/* The simulator's settings, or the device; NULL for the defaults. */
	const char *text;
	/* For a board. */
	const char *doorbell;
	uint32_t baud;
	bool post_mortem;
};

enum dsu_kernel_tracer {
	DSU_TRACER_AUTO,
	DSU_TRACER_LTTNG,
	DSU_TRACER_FTRACE
};

/* These are the host's events. Those of the kernel may go through ftrace instead of LTTng. */
struct dsu_lttng_plan {
	dsu_strings kernel, user, syscalls, kprobes;
	enum dsu_kernel_tracer kernel_tracer;
	/* These are for each CPU, and 0 stands for the default. */
	uint64_t buffer_size, kernel_buffer_size;
	const char *session; /* the user's own */
};

struct dsu_record_plan {
	const struct dsu_recorder_parts *parts;
	/* This is NULL for a default. @folder_is_new says that it has just been made for us. */
	const char *folder;
	bool folder_is_new, overwrite, kills_command;
	DSU_VECTOR(struct dsu_card_choice) cards;
	dsu_strings images, described_images;
	char **command;

	dsu_strings events;
	/* So many of those, at the end, come with --profile, and need match nothing. */
	size_t implied_events;
	/* There was an -e, if only -e none. */
	bool events_chosen;
	/* With neither, a card blocks and a board is lossy. */
	bool lossy, blocking;
	bool test_pattern;
	uint64_t ring_size;
	/* 0 for none. */
	unsigned int counter_group;
	int64_t sample_period_ns;

	/* In these 0 stands for none. */
	int64_t duration_ns, wanted_bound_ns;
	uint64_t size_limit, flight_size;

	uint64_t wander_ppb;
	dsu_strings triggers;
	unsigned int triggered_dumps_max;
	bool live, live_json;
	bool view, no_browser;
	/* 0 leaves the choice to the viewer. */
	uint16_t view_port;

	struct dsu_lttng_plan lttng;

	/* Of -t and -f. */
	dsu_strings modules, functions;
	uint64_t thread_ring_size;
};

static inline bool dsu_plan_intercepts(const struct dsu_record_plan *plan)
{
	return plan->modules.count || plan->functions.count;
}

static inline bool dsu_plan_has_kernel(const struct dsu_lttng_plan *plan)
{
	return plan->kernel.count || plan->syscalls.count || plan->kprobes.count;
}

static inline uint64_t dsu_plan_kernel_buffer_size(const struct dsu_lttng_plan *plan)
{
	return plan->kernel_buffer_size ?: plan->buffer_size ?: DSU_DEFAULT_CPU_BUFFER_SIZE;
}

static inline bool dsu_plan_has_lttng(const struct dsu_lttng_plan *plan)
{
	return dsu_plan_has_kernel(plan) || plan->user.count || plan->session;
}

/*
 * Talks to the user on standard error. *@status is for the exit, unless there is an error.
 * If *@signal is not 0, the caller should die of that signal instead, as the command has.
 */
struct dsu_error *dsu_record(const struct dsu_record_plan *plan, int *status, int *signal);

#endif
