// SPDX-License-Identifier: MIT
/* Merging feeds by time. */
#include "timeline/timeline.h"

#include "timeline/ctf.h"

void *dsu_timeline_own(struct dsu_timeline *timeline, void *memory)
{
	if (memory && dsu_vector_push(&timeline->owned, memory))
		return memory;
	free(memory);
	timeline->out_of_memory = true;
	return NULL;
}

struct dsu_class *dsu_timeline_add_class(struct dsu_timeline *timeline, const char *name,
					 const struct dsu_tracepoint *tracepoint)
{
	struct dsu_class *class = dsu_timeline_own(timeline, malloc(sizeof(*class)));
	bool stored = class && dsu_vector_push(&timeline->classes, class);
	size_t first_field = timeline->field_names.count;

	for (unsigned int i = 0; stored && tracepoint && i < tracepoint->field_count; i++)
		stored = dsu_vector_push(&timeline->field_names, tracepoint->fields[i].name);
	timeline->out_of_memory |= !stored;
	if (!stored)
		return NULL;
	*class = (struct dsu_class){ .name = name,
				     .index = timeline->classes.count - 1,
				     .tracepoint = tracepoint,
				     .first_field = first_field,
				     .field_count = timeline->field_names.count - first_field };
	for (int note = DSU_NOTE_NONE + 1; note < DSU_NOTES; note++) {
		if (!strcmp(name, dsu_notes[note].name))
			class->note = note;
	}
	return class;
}

bool dsu_timeline_add_source(struct dsu_timeline *timeline, struct dsu_source *source)
{
	source->index = timeline->sources.count;
	timeline->out_of_memory |= !source->name || !dsu_vector_push(&timeline->sources, source);
	return !timeline->out_of_memory;
}

bool dsu_timeline_add_feed(struct dsu_timeline *timeline, struct dsu_feed *feed)
{
	feed->event.timeline = timeline;
	feed->event.ts = INT64_MIN;
	if (dsu_vector_push(&timeline->feeds, feed))
		return true;
	feed->close(feed);
	timeline->out_of_memory = true;
	return false;
}

/* The winner under @node. Feed i is the leaf count + i. */
static struct dsu_entrant play(struct dsu_timeline *timeline, size_t node)
{
	size_t count = timeline->feeds.count;
	struct dsu_entrant left, right;

	if (node >= count)
		return (struct dsu_entrant){ timeline->feeds.items[node - count]->event.ts,
					     node - count };
	left = play(timeline, 2 * node);
	right = play(timeline, 2 * node + 1);
	timeline->rounds[node] = right.ts < left.ts ? left : right;
	return right.ts < left.ts ? right : left;
}

static void play_all(struct dsu_timeline *timeline)
{
	timeline->rounds[0] = timeline->feeds.count ? play(timeline, 1) :
						      (struct dsu_entrant){ DSU_END_OF_TIME, 0 };
}

/* With masks, because which of many busy streams comes next cannot be predicted. */
static void replace_winner(struct dsu_timeline *timeline)
{
	struct dsu_entrant *rounds = timeline->rounds;
	size_t index = rounds[0].feed;
	struct dsu_feed *feed = timeline->feeds.items[index];
	int64_t ts;

	feed->advance(feed, INT64_MIN);
	ts = feed->event.ts;
	for (size_t node = (timeline->feeds.count + index) / 2; node; node /= 2) {
		int64_t beaten = -(int64_t)(rounds[node].ts < ts);
		int64_t ts_change = (rounds[node].ts ^ ts) & beaten;
		size_t index_change = (rounds[node].feed ^ index) & beaten;

		rounds[node].ts ^= ts_change;
		rounds[node].feed ^= index_change;
		ts ^= ts_change;
		index ^= index_change;
	}
	rounds[0] = (struct dsu_entrant){ ts, index };
}

const struct dsu_event *dsu_timeline_step(struct dsu_timeline *timeline)
{
	if (likely(timeline->taken))
		replace_winner(timeline);
	timeline->taken = timeline->rounds[0].ts != DSU_END_OF_TIME;
	return timeline->taken ? &timeline->feeds.items[timeline->rounds[0].feed]->event : NULL;
}

struct dsu_error *dsu_timeline_next(struct dsu_timeline *timeline, const struct dsu_event **event)
{
	*event = dsu_timeline_step(timeline);
	return dsu_timeline_failure(timeline);
}

void dsu_timeline_seek(struct dsu_timeline *timeline, int64_t time_ns)
{
	if (timeline->taken)
		replace_winner(timeline);
	timeline->taken = false;
	dsu_vector_for_each(feed, &timeline->feeds) {
		while ((*feed)->event.ts < time_ns)
			(*feed)->advance(*feed, time_ns);
	}
	play_all(timeline);
}

static struct dsu_error *populate(struct dsu_timeline *timeline, const char *const *paths,
				  size_t count)
{
	for (int note = DSU_NOTE_NONE + 1; note < DSU_NOTES; note++)
		timeline->notes[note] =
			dsu_timeline_add_class(timeline, dsu_notes[note].name, &dsu_notes[note]);
	DSU_TRY(dsu_timeline_add_inputs(timeline, paths, count));
	dsu_timeline_align(timeline);
	timeline->rounds = dsu_timeline_own(timeline, calloc(timeline->feeds.count + 1,
							     sizeof(*timeline->rounds)));
	DSU_TRY(dsu_timeline_failure(timeline));
	dsu_vector_for_each(feed, &timeline->feeds)
		(*feed)->advance(*feed, INT64_MIN);
	play_all(timeline);
	timeline->first_ts = timeline->rounds[0].ts == DSU_END_OF_TIME ? 0 : timeline->rounds[0].ts;
	return dsu_timeline_failure(timeline);
}

struct dsu_error *dsu_timeline_open(const char *const *paths, size_t count,
				    struct dsu_timeline **out)
{
	struct dsu_timeline *timeline = calloc(1, sizeof(*timeline));
	struct dsu_error *err = timeline ? populate(timeline, paths, count) : dsu_no_memory();

	if (err)
		dsu_timeline_close(timeline);
	else
		*out = timeline;
	return err;
}

uint64_t dsu_timeline_damaged_bytes(const struct dsu_timeline *timeline)
{
	return timeline->damage.bytes;
}

const char *dsu_timeline_warning(const struct dsu_timeline *timeline, size_t index)
{
	const struct dsu_damage *damage = &timeline->damage;

	if (index < timeline->strangers.count)
		return timeline->strangers.items[index];
	index -= timeline->strangers.count;
	if (index < damage->warnings.count)
		return damage->warnings.items[index];
	if (index == damage->warnings.count && damage->places > index)
		return "there is more damage, which is counted but not listed";
	return NULL;
}

void dsu_timeline_close(struct dsu_timeline *timeline)
{
	if (!timeline)
		return;
	dsu_vector_for_each(feed, &timeline->feeds)
		(*feed)->close(*feed);
	dsu_vector_for_each(trace, &timeline->traces)
		dsu_ctf_trace_free(*trace);
	dsu_vector_for_each(card, &timeline->cards)
		dsu_card_free(*card);
	dsu_vector_for_each(memory, &timeline->owned)
		free(*memory);
	dsu_damage_free(&timeline->damage);
	free(timeline->feeds.items);
	free(timeline->traces.items);
	free(timeline->cards.items);
	free(timeline->bases.items);
	free(timeline->classes.items);
	free(timeline->sources.items);
	free(timeline->field_names.items);
	free(timeline->strangers.items);
	free(timeline->owned.items);
	free(timeline->foreign_fields.values.items);
	free(timeline->foreign_context.values.items);
	free(timeline);
}
