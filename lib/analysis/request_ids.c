// SPDX-License-Identifier: MIT
#include "analysis/request_ids.h"

static const char *common_field(const struct dsu_class *a, const struct dsu_class *b)
{
	const char *const *names = a->timeline->field_names.items;

	for (size_t i = 0; a != b && i < a->field_count - a->context_fields; i++) {
		for (size_t j = 0; j < b->field_count - b->context_fields; j++) {
			if (!strcmp(names[a->first_field + i], names[b->first_field + j]))
				return names[a->first_field + i];
		}
	}
	return NULL;
}

static struct dsu_recent_event *recent_of(struct dsu_request_ids *ids,
					  const struct dsu_event *event)
{
	const struct dsu_thread *thread = dsu_thread_of(ids->sink.model, event);

	while (thread && ids->recent.count <= thread->index) {
		if (!dsu_vector_push(&ids->recent, (struct dsu_recent_event){ 0 }))
			return NULL;
	}
	return thread ? &ids->recent.items[thread->index] : NULL;
}

static void on_event(struct dsu_sink *sink, const struct dsu_event *event, bool selected)
{
	struct dsu_request_ids *ids = container_of(sink, struct dsu_request_ids, sink);
	const struct dsu_vocabulary *vocabulary = sink->model->vocabulary;
	const struct dsu_class_meaning *bound = dsu_class_meaning(vocabulary, event);
	struct dsu_recent_event *recent;

	(void)selected;
	if (ids->field || event->source->kind == DSU_SOURCE_PROCESS ||
	    event->source->domain != DSU_DOMAIN_USER)
		return;
	recent = recent_of(ids, event);
	if (!recent)
		return;
	if (bound->role == DSU_ROLE_QUEUE_PUSH) {
		ids->submit = recent->class ?: ids->submit;
	} else if (bound->role == DSU_ROLE_QUEUE_POP) {
		recent->has_popped = true;
	} else if (!bound->role && event->class->field_count > event->class->context_fields &&
		   (bound->span < 0 ||
		    !(vocabulary->span_traits.items[bound->span] & DSU_SPAN_IN_LIBRARY))) {
		ids->done = recent->has_popped ? event->class : ids->done;
		*recent = (struct dsu_recent_event){ event->class, false };
	}
	if (ids->submit && ids->done)
		ids->field = common_field(ids->submit, ids->done);
}

void dsu_request_ids_init(struct dsu_request_ids *ids, struct dsu_model *model)
{
	static const struct dsu_sink_ops ops = { .event = on_event };

	*ids = (struct dsu_request_ids){ 0 };
	dsu_model_subscribe(model, &ids->sink, &ops);
}

void dsu_request_ids_free(struct dsu_request_ids *ids)
{
	free(ids->recent.items);
}
