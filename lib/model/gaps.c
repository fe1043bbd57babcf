// SPDX-License-Identifier: MIT
#include "model/gaps.h"

bool dsu_heard_init(struct dsu_heard *heard, const struct dsu_timeline *timeline)
{
	*heard = (struct dsu_heard){ .last_ts = calloc(timeline->sources.count + 1,
						       sizeof(*heard->last_ts)) };
	for (size_t i = 0; heard->last_ts && i < timeline->sources.count; i++)
		heard->last_ts[i] = DSU_TS_MIN;
	return heard->last_ts;
}

void dsu_heard_free(struct dsu_heard *heard)
{
	free(heard->last_ts);
	dsu_table_free(&heard->threads, false);
}

static struct dsu_key thread_key(const struct dsu_event *event)
{
	return (struct dsu_key){ event->source->index, event->thread };
}

static bool has_untimed_gaps(const struct dsu_source *source)
{
	return source->capture && source->capture->has_losses && source->kind != DSU_SOURCE_CARD;
}

static bool has_any_gap(const struct dsu_source *source)
{
	return source->has_gaps || has_untimed_gaps(source);
}

void dsu_hear_thread(struct dsu_heard *heard, const struct dsu_event *event)
{
	if (has_any_gap(event->source))
		event->class->timeline->out_of_memory |=
			!dsu_table_put(&heard->threads, thread_key(event), heard);
}

static int64_t last_heard(const struct dsu_heard *heard, const struct dsu_source *source)
{
	int64_t last = heard->last_ts[source->index];

	for (unsigned int i = 0; source->kind == DSU_SOURCE_CLUSTER && i < source->child_count; i++)
		last = MAX(last, heard->last_ts[source->children[i]->index]);
	return last;
}

int64_t dsu_gap_begin(const struct dsu_heard *heard, const struct dsu_event *note,
		      const struct dsu_source *source)
{
	int64_t ns = dsu_note_duration(note);

	/* A card's own stream has no events, so its gaps hide none. */
	if (!dsu_source_is_on_card(note->source) || note->source->kind == DSU_SOURCE_CARD)
		return note->ts;
	return ns ? note->ts - ns : MIN(last_heard(heard, source), note->ts);
}

bool dsu_gap_begins_by(const struct dsu_heard *heard, const struct dsu_event *note, int64_t end)
{
	if (note->ts > end && note->source->kind == DSU_SOURCE_PROCESS && note->thread)
		return has_any_gap(note->source) &&
		       !dsu_table_get(&heard->threads, thread_key(note));
	return dsu_gap_begin(heard, note, note->source) <= end;
}

/* No note after this time can be of a gap that has begun by the end. */
static int64_t horizon(const struct dsu_late_gaps *late)
{
	int64_t last = late->end;

	dsu_vector_for_each(each, &late->timeline->sources) {
		const struct dsu_source *source = *each;

		/* Each thread of a process has gaps of its own. */
		if (source->kind != DSU_SOURCE_PROCESS &&
		    last_heard(late->heard, source) > late->end)
			continue;
		if (source->has_gaps)
			last = MAX(last, dsu_time_base_map(source->clock, source->last_gap_ns));
		else if (has_untimed_gaps(source))
			return INT64_MAX;
	}
	return last;
}

static const struct dsu_event *as_of_the_end(struct dsu_late_gaps *late,
					     const struct dsu_event *note)
{
	late->fields[0] = dsu_event_number(note, "count");
	late->fields[1] = MAX(dsu_note_duration(note) - (note->ts - late->end), 0);
	late->note = *note;
	late->note.ts = late->end;
	late->note.class = late->timeline->notes[note->class->note];
	late->note.payload = (const uint8_t *)late->fields;
	late->note.size = dsu_notes[note->class->note].size;
	return &late->note;
}

const struct dsu_event *dsu_next_late_gap(struct dsu_late_gaps *late)
{
	/* What follows a growing recording would wait for more. */
	while (!late->timeline->follower) {
		const struct dsu_event *event = late->first;

		if (!late->steps_left--) {
			late->horizon = horizon(late);
			late->steps_left = 4 * late->timeline->sources.count;
		}
		late->first = NULL;
		if (late->horizon <= late->end)
			break;
		event = event ?: dsu_timeline_step(late->timeline);
		if (!event || event->ts > late->horizon)
			break;
		if (!event->class->note)
			dsu_hear(late->heard, event, late->end);
		else if (dsu_is_gap(event) && dsu_gap_begins_by(late->heard, event, late->end))
			return as_of_the_end(late, event);
	}
	return NULL;
}
