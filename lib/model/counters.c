// SPDX-License-Identifier: MIT
#include "model/counters.h"

#include "model/flows.h"
#include "base/glob.h"

struct dsu_error *dsu_counters_init(struct dsu_counters *counters, struct dsu_timeline *timeline,
				    const dsu_strings *texts)
{
	*counters =
		(struct dsu_counters){ .by_class = calloc(timeline->classes.count, sizeof(bool)) };
	if (!counters->by_class)
		return dsu_no_memory();
	dsu_vector_for_each(text, texts) {
		char *copy = dsu_timeline_own(timeline, strdup(*text));
		struct dsu_counter *counter = dsu_vector_extend(&counters->all, 1);

		if (!copy || !counter)
			return dsu_no_memory();
		counter->name = *text;
		DSU_TRY(dsu_parse_event_field(timeline, copy, "--counter", &counter->event,
					      &counter->field));
		dsu_vector_for_each(class, &timeline->classes)
			counters->by_class[(*class)->index] |=
				dsu_glob_match(counter->event, (*class)->name);
	}
	return NULL;
}

void dsu_counters_free(struct dsu_counters *counters)
{
	free(counters->all.items);
	free(counters->by_class);
}

const struct dsu_value *dsu_counter_value(const struct dsu_counter *counter,
					  const struct dsu_event *event)
{
	const struct dsu_value *value = dsu_event_field(event, counter->field);

	if (!value || !dsu_glob_match(counter->event, event->class->name))
		return NULL;
	return dsu_value_is_integer(value) || value->type == DSU_TYPE_FLOAT ? value : NULL;
}
