// SPDX-License-Identifier: MIT
#include "export/merged_origin.h"

#include "input/ctf/ctf.h"
#include "input/origin.h"

bool dsu_extent_init(struct dsu_extent *extent, const struct dsu_reading *reading, const char *top)
{
	*extent = (struct dsu_extent){
		.reading = reading,
		.top = top,
		.sources = calloc(reading->timeline->sources.count + 1, sizeof(*extent->sources)),
		.classes = calloc(reading->timeline->classes.count, sizeof(bool)),
		.ranges = calloc(reading->selection.conditions.count + 1, sizeof(*extent->ranges)),
	};
	for (size_t i = 0; extent->ranges && i < reading->selection.conditions.count; i++)
		extent->ranges[i] = dsu_condition_range(reading->selection.conditions.items[i]);
	return extent->sources && extent->classes && extent->ranges;
}

void dsu_extent_free(struct dsu_extent *extent)
{
	free(extent->sources);
	free(extent->classes);
	free(extent->ranges);
}

/* Texts and floating-point numbers are compared by other rules. */
void dsu_extent_check_ranges(struct dsu_extent *extent, const struct dsu_event *selected)
{
	for (size_t i = 0; i < extent->reading->selection.conditions.count; i++) {
		struct dsu_field_range *range = &extent->ranges[i];

		if (range->field && !dsu_value_is_integer(dsu_event_field(selected, range->field)))
			range->field = NULL;
	}
}

static uint64_t hash_text(const char *text)
{
	return dsu_key_of(text, strlen(text)).low;
}

static bool add_filter(struct dsu_origin *origin, struct dsu_filter filter,
		       const char *const *texts, size_t count)
{
	filter.hash = filter.kind == DSU_FILTER_RANGE ? DSU_FILTER_CONDITION : filter.kind;
	for (size_t i = 0; i < count; i++) {
		const uint64_t chain[] = { filter.hash, hash_text(texts[i]) };

		filter.hash = dsu_key_of(chain, sizeof(chain)).low;
	}
	return !count || dsu_vector_push(&origin->filters, filter);
}

static bool add_filters(struct dsu_origin *origin, const struct dsu_extent *extent)
{
	const struct dsu_selection_args *args = &extent->reading->query->selection;
	bool stored = add_filter(origin, (struct dsu_filter){ .kind = DSU_FILTER_SOURCES },
				 args->sources.items, args->sources.count) &&
		      add_filter(origin, (struct dsu_filter){ .kind = DSU_FILTER_EVENTS },
				 args->events.items, args->events.count);

	for (size_t i = 0; stored && i < args->conditions.count; i++) {
		const struct dsu_field_range *range = &extent->ranges[i];
		struct dsu_filter filter = { .kind = DSU_FILTER_CONDITION };

		if (range->field)
			filter = (struct dsu_filter){ .kind = DSU_FILTER_RANGE,
						      .field = hash_text(range->field),
						      .low = range->low,
						      .high = range->high };
		stored = add_filter(origin, filter, &args->conditions.items[i], 1);
	}
	return stored;
}

/* The traces of one domain share their sources, so for those this may claim too much. */
static bool narrow(struct dsu_origin *origin, const struct dsu_extent *extent,
		   const struct dsu_card *card, const struct dsu_time_base *base)
{
	const struct dsu_timeline *timeline = extent->reading->timeline;
	int64_t first = INT64_MAX, last = INT64_MIN;
	bool stored = true;

	if (!extent->reading->selection.narrows)
		return true;
	origin->sources.count = origin->events.count = 0;
	dsu_vector_for_each(each, &timeline->sources) {
		const struct dsu_source *source = *each;
		const struct dsu_source_extent *seen = &extent->sources[source->index];
		uint64_t place = (uint64_t)(uint32_t)source->cluster << 32 | (uint32_t)source->core;

		if (source->capture != card || (!card && source->domain != base->domain))
			continue;
		if (!extent->reading->selection.sources[source->index])
			stored &= dsu_numbers_add(&origin->dropped_sources, place);
		if (!seen->has_events)
			continue;
		if (seen->first_ts <= seen->last_ts) {
			first = MIN(first, dsu_sum_ns(seen->first_ts, -base->offset));
			last = MAX(last, dsu_sum_ns(seen->last_ts, -base->offset));
		}
		stored &= dsu_numbers_add(&origin->sources, place);
	}
	dsu_vector_for_each(class, &timeline->classes) {
		if (extent->classes[(*class)->index])
			stored &= dsu_numbers_add(&origin->events, hash_text((*class)->name));
	}
	origin->first_ns = origin->is_narrowed ? MAX(first, origin->first_ns) : first;
	origin->last_ns = origin->is_narrowed ? MIN(last, origin->last_ns) : last;
	origin->is_narrowed = true;
	return stored && add_filters(origin, extent);
}

/* Frees @origin, which is incomplete unless @stored. */
static struct dsu_error *write_origin(struct dsu_origin *origin, bool stored,
				      const struct dsu_extent *extent, const char *folder)
{
	struct dsu_error *err;

	origin->folders = extent->folders;
	origin->depth = 0;
	for (const char *at = folder + strlen(extent->top); *at; at++)
		origin->depth += *at == '/';
	err = stored ? dsu_origin_write(origin, folder, &extent->reading->timeline->damage) :
		       dsu_no_memory();
	dsu_origin_free(origin);
	return err;
}

struct dsu_error *dsu_write_card_origin(const struct dsu_extent *extent,
					const struct dsu_card *card, const char *folder)
{
	struct dsu_origin origin;
	bool stored = dsu_origin_of_capture(&origin, card->capture.path) &&
		      narrow(&origin, extent, card, &card->base);

	return write_origin(&origin, stored, extent, folder);
}

struct dsu_error *dsu_write_input_origin(const struct dsu_extent *extent,
					 const struct dsu_input *input, const char *folder)
{
	struct dsu_origin origin;
	bool stored = input->ops->identify(&origin, input->base->path) &&
		      narrow(&origin, extent, NULL, input->base);

	return write_origin(&origin, stored, extent, folder);
}

/* Several folders are the chunks of one trace of LTTng, which no selection has narrowed yet. */
struct dsu_error *dsu_write_trace_origin(const struct dsu_extent *extent,
					 const struct dsu_ctf_trace *trace, size_t first,
					 size_t count, const char *folder)
{
	struct dsu_origin origin, further;
	bool stored = dsu_origin_of_folder(&origin, trace->folders.items[first]);

	for (size_t i = first + 1; stored && i < first + count; i++) {
		stored = dsu_origin_of_folder(&further, trace->folders.items[i]);
		dsu_vector_for_each(part, &further.parts)
			stored &= dsu_numbers_add(&origin.parts, *part);
		dsu_origin_free(&further);
	}
	stored = stored && narrow(&origin, extent, trace->card, &trace->base);
	return write_origin(&origin, stored, extent, folder);
}
