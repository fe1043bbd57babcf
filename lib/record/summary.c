// SPDX-License-Identifier: MIT
/* What the recorder tells of its work, on the way and at the end. */
#include "record/recorder.h"

#include <inttypes.h>
#include <stdio.h>
#include "base/file.h"
#include "base/units.h"
#include "card/board.h"
#include "clock/clock.h"

void dsu_recorder_show_progress(struct dsu_recorder *recorder)
{
	struct dsu_process_commons *processes = &recorder->interceptor.commons;
	uint64_t events = __atomic_load_n(&processes->events, __ATOMIC_RELAXED);
	uint64_t lost = __atomic_load_n(&processes->lost, __ATOMIC_RELAXED);
	uint64_t size = __atomic_load_n(&processes->written, __ATOMIC_RELAXED);
	uint64_t held = __atomic_load_n(&processes->held_size, __ATOMIC_RELAXED);
	double seconds = (double)(dsu_now_ns() - recorder->started) / NSEC_PER_SEC;

	dsu_for_each_channel(channel, recorder) {
		events += channel->sink.events;
		lost += channel->sink.lost;
		size += dsu_writer_size(&channel->sink.writer);
		held += channel->sink.held_size;
	}
	if (recorder->ftrace) {
		struct dsu_ftrace_progress kernel = dsu_ftrace_progress(recorder->ftrace);

		events += kernel.events;
		lost += kernel.lost;
		size += kernel.size;
	}
	recorder->progress_due = dsu_deadline(DSU_PROGRESS_PERIOD_MS);
	if (recorder->plan->flight_size)
		dsu_show_progress("%.1f s: holding %s, %u dumps; Ctrl-C ends it ", seconds,
				  dsu_size_label(held).text, recorder->dumps);
	else
		dsu_show_progress("%.1f s: %" PRIu64 " events, %" PRIu64
				  " lost, %s; Ctrl-C ends it ",
				  seconds, events, lost, dsu_size_label(size).text);
}

/* From the file, so that it is what readers will say. */
static int64_t bound_of(const char *path, size_t *contradictions)
{
	struct dsu_clock clock = { .bound_ns = DSU_UNBOUNDED };
	struct dsu_damage damage = { 0 };
	struct dsu_capture capture;

	dsu_error_free(dsu_capture_open(&capture, path, &damage) ?:
								   dsu_clock_fit(&clock, &capture));
	dsu_clock_free(&clock);
	dsu_capture_close(&capture);
	dsu_damage_free(&damage);
	*contradictions = clock.contradictions;
	return clock.bound_ns;
}

static void suggest_for_board(const struct dsu_channel *channel)
{
	/* The other causes have been named already. */
	if (dsu_board_losses(channel->dev->link).was_full)
		dsu_say("card%u: its buffers were full; enable fewer tracepoints, or give the soft "
			"DSU more memory%s",
			channel->number,
			channel->is_lossy ? "; docs/porting.md has the other ways" :
					    " or a larger .max_wait_ms; a handler never waits");
}

static void summarise_card(const struct dsu_channel *channel)
{
	const struct dsu_record_plan *plan = channel->plan;
	const struct dsu_sink *sink = &channel->sink;
	struct dsu_link *link = channel->dev->link;
	bool has_uncounted = link->is_board && dsu_board_losses(link).has_uncounted;
	char left_out[48] = "";
	size_t contradictions;
	int64_t bound = bound_of(sink->writer.path, &contradictions);

	if (sink->writer.errnum)
		return;
	if (sink->skipped)
		sprintf(left_out, ", %" PRIu64 " left out", sink->skipped);
	dsu_say("card%u: %" PRIu64 " events, %" PRIu64 " lost%s%s, %s; clock %s%s", channel->number,
		sink->events, sink->lost, has_uncounted ? " and perhaps more" : "", left_out,
		dsu_size_label(sink->writer.written).text,
		bound == DSU_UNBOUNDED ? "unsynchronised" : "bound ",
		bound == DSU_UNBOUNDED ? "" : dsu_duration_label(bound).text);
	if (contradictions)
		dsu_say("card%u: its clock changed rate faster than --wander-limit allows; the bound "
			"is widened there",
			channel->number);
	else if (plan->wanted_bound_ns && bound > plan->wanted_bound_ns && bound != DSU_UNBOUNDED)
		dsu_say("card%u: the bound wanted was not reached; half of the best round trip was %s",
			channel->number, dsu_duration_label(channel->samplers->best_error).text);
	if (channel->garbage)
		dsu_say("card%u: %" PRIu64 " bytes that the card sent were garbage",
			channel->number, channel->garbage);
	if (sink->lost && channel->dev->link->is_board)
		suggest_for_board(channel);
	else if (sink->lost && !channel->is_lossy)
		dsu_say("card%u: a core waits only so long for a recorder that is stopped or blocked",
			channel->number);
	else if (sink->lost)
		dsu_say("card%u: to lose less, enable fewer tracepoints%s", channel->number,
			plan->lossy ? ", or leave out --lossy" : "");
	else if (plan->test_pattern)
		dsu_say("card%u: 'dsutrace check' verifies the test pattern", channel->number);
	else if (!sink->events && !sink->skipped && !plan->events_chosen)
		dsu_say("card%u: enable tracepoints with -e GLOB; 'dsutrace list' shows them",
			channel->number);
}

static const char *buffer_hint(const struct dsu_lttng_plan *plan)
{
	return plan->kernel_buffer_size ? "; raise --kernel-buffer-size or --lttng-buffer-size" :
					  "; raise --lttng-buffer-size";
}

void dsu_recorder_summarise(const struct dsu_recorder *recorder)
{
	dsu_for_each_channel(channel, recorder) {
		if (channel->sink.writer.path)
			summarise_card(channel);
	}
	if (recorder->interceptor_ops)
		recorder->interceptor_ops->summarise(&recorder->interceptor);
	if (recorder->ftrace)
		dsu_ftrace_summarise(recorder->ftrace);
	if (recorder->lttng.name && !recorder->lttng.incomplete)
		dsu_say("LTTng: %" PRIu64 " events lost%s", recorder->lttng.discarded,
			recorder->lttng.discarded ? buffer_hint(recorder->lttng.plan) : "");
	if (recorder->lttng.snapshots && *recorder->lttng.session && !recorder->lttng.incomplete)
		dsu_say("LTTng: a dump holds only the last --lttng-buffer-size of each CPU%s",
			recorder->lttng.skips_the_end ?
				"; what followed the last dump is left out" :
				"");
}

void dsu_recorder_suggest(const struct dsu_recorder *recorder)
{
	__autofree char *folder =
		dsu_shell_word(recorder->rank.job_folder ?: recorder->plan->folder);

	if (folder && !recorder->rank.number)
		dsu_say("next: dsutrace %s %s (or check, info, merge, export)",
			recorder->plan->sample_period_ns ? "profile" :
			recorder->plan->counter_group	 ? "stats" :
							   "print",
			folder);
}
