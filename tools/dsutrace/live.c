// SPDX-License-Identifier: MIT
/* What the recorder needs of the reading side: --live, triggers and the check of names. */
#include "live.h"

#include <stdio.h>
#include <unistd.h>
#include "base/glob.h"
#include "report/lines.h"

static void note_trigger(struct dsu_look *look, const struct dsu_event *event)
{
	look->has_trigger = true;
	look->trigger = (struct dsu_trigger_event){ .capture = event->source->unit,
						    .epoch = event->segment->epoch,
						    .time = event->cycles };
	snprintf(look->trigger.name, sizeof(look->trigger.name), "%s", event->class->name);
}

static struct dsu_error *read_events(struct dsu_look *look, struct dsu_timeline *timeline,
				     struct dsu_lines *lines)
{
	__autofree bool *triggers = calloc(timeline->classes.count, sizeof(bool));

	if (!triggers)
		return dsu_no_memory();
	dsu_vector_for_each(class, &timeline->classes)
		triggers[(*class)->index] = look->triggers &&
					    dsu_glob_match_any(look->triggers, (*class)->name);
	for (const struct dsu_event *event; (event = dsu_timeline_step(timeline));) {
		/* These stand for the earlier batches. */
		if (event->class->note == DSU_NOTE_SKIPPED)
			continue;
		if (!look->has_trigger && triggers[event->class->index])
			note_trigger(look, event);
		if (!look->origin->is_set)
			*look->origin = (struct dsu_look_origin){ true, event->ts };
		lines->origin = look->origin->ts;
		if (look->prints)
			dsu_lines_put(lines, event, NULL);
	}
	return dsu_timeline_failure(timeline);
}

static struct dsu_error *look_at_events(struct dsu_look *look)
{
	enum dsu_line_style style = look->as_json ? DSU_LINES_JSON : DSU_LINES_RELATIVE;
	struct dsu_timeline *timeline;
	struct dsu_output out = { 0 };
	struct dsu_lines lines = { 0 };
	struct dsu_error *err;

	DSU_TRY(dsu_timeline_open(look->paths, look->count, &timeline));
	err = dsu_output_init(&out, STDOUT_FILENO, "standard output");
	err = err ?: dsu_lines_init(&lines, timeline, style, &out);
	err = err ?: read_events(look, timeline, &lines);
	dsu_error_free(dsu_output_flush(&out));
	look->errnum = out.errnum;
	dsu_error_free(dsu_output_close(&out));
	dsu_lines_free(&lines);
	dsu_timeline_close(timeline);
	return err;
}

static bool add_note_names(dsu_strings *names)
{
	for (int note = DSU_NOTE_NONE + 1; note < DSU_NOTES; note++) {
		if (!dsu_vector_push(names, dsu_notes[note].name))
			return false;
	}
	return true;
}

static struct dsu_error *require_events(const char *folder, const dsu_strings *globs,
					const char *what, const char *option)
{
	struct dsu_timeline *timeline = NULL;
	struct dsu_error *err = dsu_timeline_open(&folder, 1, &timeline);
	dsu_strings names = { 0 };

	if (err &&
	    (dsu_error_code(err) == DSU_ERROR_SYSTEM || dsu_error_code(err) == DSU_ERROR_NO_MEMORY))
		return err;
	/* If no program had tracepoints there is no trace. */
	dsu_error_free(err);
	err = NULL;
	for (size_t i = 0; !err && timeline && i < timeline->classes.count; i++) {
		const struct dsu_class *class = timeline->classes.items[i];

		if (!class->note && !dsu_vector_push(&names, class->name))
			err = dsu_no_memory();
	}
	dsu_vector_for_each(glob, globs)
		err = err ?: dsu_glob_require(*glob, &names, what, option);
	free(names.items);
	dsu_timeline_close(timeline);
	return err;
}

const struct dsu_reader_ops dsu_live_reader = {
	.look = look_at_events,
	.add_note_names = add_note_names,
	.require_events = require_events,
};
