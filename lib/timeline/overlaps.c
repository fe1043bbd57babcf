// SPDX-License-Identifier: MIT
#include "timeline/overlaps.h"

#include <errno.h>
#include "base/file.h"

/* These are the last two inputs that have had one kind of event on one CPU. */
struct turns {
	const struct dsu_time_base *latest, *before;
};

/* A merged trace may hold two sessions of LTTng that overlap, and must still open. */
static bool may_overlap(const struct dsu_time_base *a, const struct dsu_time_base *b)
{
	return a != b && a->domain == DSU_DOMAIN_KERNEL && b->domain == DSU_DOMAIN_KERNEL &&
	       (a->kernel.is_from_ftrace || b->kernel.is_from_ftrace) &&
	       ((a->has_identity && b->has_identity &&
		 !memcmp(a->identity, b->identity, sizeof(a->identity))) ||
		(*a->ftrace_clock && !strcmp(a->ftrace_clock, b->ftrace_clock)));
}

bool dsu_inputs_may_overlap(const struct dsu_timeline *timeline)
{
	dsu_vector_for_each(a, &timeline->bases) {
		if (!(*a)->kernel.is_from_ftrace)
			continue;
		dsu_vector_for_each(b, &timeline->bases) {
			if (may_overlap(*a, *b))
				return true;
		}
	}
	return false;
}

static void refuse(struct dsu_timeline *timeline, const struct turns *turns, const char *name)
{
	timeline->damage.errnum = EINVAL;
	timeline->input_failure = dsu_timeline_own(
		timeline,
		dsu_format(
			"%s and %s both hold the kernel's %s of the same time, which would count "
			"twice; name only one of them (a recording's .dsu files can be named alone)",
			turns->before->path, turns->latest->path, name));
}

void dsu_watch_for_overlap(struct dsu_timeline *timeline, const struct dsu_event *event)
{
	const struct dsu_class *class = event->class;
	struct turns *turns;
	struct dsu_key key;

	if (event->source->domain != DSU_DOMAIN_KERNEL || !class->input || class->note)
		return;
	key = dsu_key_of(class->lttng_name, strlen(class->lttng_name));
	key.high += event->source->index;
	turns = dsu_table_get(&timeline->turns, key);
	if (!turns) {
		turns = dsu_timeline_own(timeline, calloc(1, sizeof(*turns)));
		timeline->out_of_memory |= turns && !dsu_table_put(&timeline->turns, key, turns);
	}
	if (!turns || turns->latest == class->input)
		return;
	if (turns->before == class->input && may_overlap(turns->before, turns->latest))
		refuse(timeline, turns, class->name);
	*turns = (struct turns){ class->input, turns->latest };
}
