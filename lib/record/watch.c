// SPDX-License-Identifier: MIT
#include "record/watch.h"

#include <stdio.h>
#include <unistd.h>
#include "base/glob.h"
#include "export/lines.h"

/* Longer than a card keeps a block, so that most events of one moment fall into one batch. */
#define BATCH_NS (30 * NSEC_PER_MSEC)
#define BATCH_SIZE_MAX (1024 * 1024)

static void note_trigger(struct dsu_watcher *watcher, const struct dsu_channel *channels,
			 const struct dsu_event *event)
{
	struct dsu_trigger *trigger = &watcher->trigger;

	trigger->channel = &channels[event->source->card->index];
	trigger->epoch = event->segment->epoch;
	trigger->time = event->cycles;
	snprintf(trigger->name, sizeof(trigger->name), "%s", event->class->name);
}

static struct dsu_error *read_batch(struct dsu_watcher *watcher, const struct dsu_channel *channels,
				    struct dsu_timeline *timeline, struct dsu_lines *lines)
{
	const struct dsu_record_plan *plan = channels->plan;
	__autofree bool *triggers = calloc(timeline->classes.count, sizeof(bool));

	if (!triggers)
		return dsu_no_memory();
	dsu_vector_for_each(class, &timeline->classes)
		triggers[(*class)->index] = dsu_glob_match_any(&plan->triggers, (*class)->name);
	for (const struct dsu_event *event; (event = dsu_timeline_step(timeline));) {
		/* These stand for the earlier batches. */
		if (event->class->note == DSU_NOTE_SKIPPED)
			continue;
		if (triggers[event->class->index] && !watcher->trigger.channel)
			note_trigger(watcher, channels, event);
		if (!watcher->has_origin)
			watcher->origin = event->ts;
		watcher->has_origin = true;
		lines->origin = watcher->origin;
		if (plan->live && !watcher->unheard)
			dsu_lines_put(lines, event);
	}
	return dsu_timeline_failure(timeline);
}

static struct dsu_error *decode(struct dsu_watcher *watcher, const struct dsu_channel *channels,
				const char **paths, size_t count)
{
	enum dsu_line_style style = channels->plan->live_json ? DSU_LINES_JSON : DSU_LINES_RELATIVE;
	struct dsu_timeline *timeline;
	struct dsu_output out = { 0 };
	struct dsu_lines lines = { 0 };
	struct dsu_error *err;

	DSU_TRY(dsu_timeline_open(paths, count, &timeline));
	err = dsu_output_init(&out, STDOUT_FILENO, "standard output");
	err = err ?: dsu_lines_init(&lines, timeline, style, &out);
	err = err ?: read_batch(watcher, channels, timeline, &lines);
	dsu_error_free(dsu_output_flush(&out));
	watcher->unheard |= out.errnum != 0;
	dsu_error_free(dsu_output_close(&out));
	dsu_lines_free(&lines);
	dsu_timeline_close(timeline);
	return err;
}

struct dsu_error *dsu_watcher_look(struct dsu_watcher *watcher, struct dsu_channel *channels,
				   size_t count, bool now)
{
	__autofree const char **paths = NULL;
	struct dsu_error *err = NULL;
	uint64_t most = 0;

	for (size_t i = 0; i < count; i++)
		most = MAX(most, channels[i].tap.block_bytes);
	if (!most)
		return NULL;
	if (watcher->due == DSU_NEVER)
		watcher->due = dsu_now_ns() + BATCH_NS;
	if (!now && dsu_now_ns() < watcher->due &&
	    most < MIN(BATCH_SIZE_MAX, channels->plan->flight_size / 4 ?: BATCH_SIZE_MAX))
		return NULL;
	watcher->due = DSU_NEVER;
	paths = calloc(count, sizeof(*paths));
	if (!paths)
		return dsu_no_memory();
	for (size_t i = 0; i < count; i++) {
		DSU_TRY(dsu_tap_seal(&channels[i].tap));
		paths[i] = channels[i].tap.writer.path;
	}
	err = decode(watcher, channels, paths, count);
	for (size_t i = 0; i < count; i++)
		dsu_tap_restart(&channels[i].tap);
	return err;
}
