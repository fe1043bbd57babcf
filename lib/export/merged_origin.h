/* SPDX-License-Identifier: MIT */
/* Saying, in each trace that a merge writes, which events of which parts it holds. */
#ifndef DSU_EXPORT_MERGED_ORIGIN_H
#define DSU_EXPORT_MERGED_ORIGIN_H

#include "model/query.h"

struct dsu_ctf_trace;
struct dsu_input;

/* What a merge's selection has let through. */
struct dsu_extent {
	const struct dsu_reading *reading;
	/* The merge writes so many folders of CTF under this one. */
	const char *top;
	size_t folders;
	/* Both are by index. */
	struct dsu_source_extent {
		bool has_events;
		int64_t first_ts, last_ts;
	} * sources;
	bool *classes;
	/* For each condition. The field is NULL unless it was an integer in every selected event. */
	struct dsu_field_range *ranges;
};

/* Gives false if memory is short. The caller frees @extent in any case. */
bool dsu_extent_init(struct dsu_extent *extent, const struct dsu_reading *reading, const char *top);
void dsu_extent_free(struct dsu_extent *extent);

void dsu_extent_check_ranges(struct dsu_extent *extent, const struct dsu_event *selected);

/* A note of what is missing is written also if it is not @selected, or lies before the window. */
static inline void dsu_extent_add(struct dsu_extent *extent, const struct dsu_event *event,
				  bool selected)
{
	struct dsu_source_extent *source = &extent->sources[event->source->index];

	if (!source->has_events)
		*source = (struct dsu_source_extent){ true, INT64_MAX, INT64_MIN };
	if (event->ts >= extent->reading->selection.begin) {
		source->first_ts = MIN(source->first_ts, event->ts);
		source->last_ts = event->ts;
	}
	extent->classes[event->class->index] |= selected;
	if (selected && extent->reading->selection.conditions.count)
		dsu_extent_check_ranges(extent, event);
}

/* For the complete trace in @folder, which was made from @card's capture. */
struct dsu_error *dsu_write_card_origin(const struct dsu_extent *extent,
					const struct dsu_card *card, const char *folder);
/* The same for one that was made from @count of @trace's folders, from the one at @first on. */
struct dsu_error *dsu_write_input_origin(const struct dsu_extent *extent,
					 const struct dsu_input *input, const char *folder);
struct dsu_error *dsu_write_trace_origin(const struct dsu_extent *extent,
					 const struct dsu_ctf_trace *trace, size_t first,
					 size_t count, const char *folder);

#endif
