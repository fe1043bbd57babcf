// SPDX-License-Identifier: MIT
/* Turning declarations into LTTng-UST tracepoints. */
#include "ust/event.h"

#include <stdio.h>
#include "ust/process.h"

static TAILQ_HEAD(, dsu__ust_event) events = TAILQ_HEAD_INITIALIZER(events);
static pthread_mutex_t events_lock = PTHREAD_MUTEX_INITIALIZER;

void dsu_ust_reset_registry_lock(void)
{
	pthread_mutex_init(&events_lock, NULL);
}

/* The names and types, each followed by a space. NULL if memory is short. */
static char *signature_of(const char *provider, const char *name,
			  const struct dsu__ust_field *fields)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return NULL;
	fprintf(out, "%s %s ", provider, name);
	for (; fields->name; fields++)
		fprintf(out, "%s %u ", fields->name, fields->type);
	fclose(out);
	return text;
}

/* The type of an enumeration holds a hash of its labels, so the signature need not list them. */
static struct dsu__ust_event *find_or_create(const char *provider, const char *name,
					     const struct dsu__ust_field *fields,
					     const struct dsu__ust_label *const *labels)
{
	char *signature = signature_of(provider, name, fields);
	struct dsu__ust_event *event;

	if (!signature)
		return NULL;
	TAILQ_FOREACH(event, &events, node) {
		if (!strcmp(event->signature, signature))
			break;
	}
	event = event ?: dsu_ust_describe(provider, name, fields, labels);
	if (!event || event->signature) {
		free(signature);
		return event;
	}
	event->signature = signature;
	TAILQ_INSERT_TAIL(&events, event, node);
	return event;
}

static void attach(struct dsu__ust_handle *handle, const char *provider, const char *name,
		   const struct dsu__ust_field *fields, const struct dsu__ust_label *const *labels)
{
	struct dsu__ust_event *event;

	pthread_mutex_lock(&events_lock);
	event = find_or_create(provider, name, fields, labels);
	if (event && !event->handles++) {
		lttng_ust_tracepoint_module_register(event->tracepoint_list, 1);
		event->registration = lttng_ust_probe_register(&event->provider);
	}
	if (event)
		*handle = (struct dsu__ust_handle){ &event->tracepoint.state, event };
	pthread_mutex_unlock(&events_lock);
}

void dsu__ust_attach_labelled(struct dsu__ust_handle *handle, const char *provider,
			      const char *name, const struct dsu__ust_field *fields,
			      const struct dsu__ust_label *const *labels)
{
	dsu_ust_guard_new_objects();
	attach(handle, provider, name, fields, labels);
}

void dsu__ust_attach(struct dsu__ust_handle *handle, const char *provider, const char *name,
		     const struct dsu__ust_field *fields)
{
	dsu__ust_attach_labelled(handle, provider, name, fields, NULL);
}

/* Each site has a constructor that comes here, and the first of them attaches all. */
void dsu__ust_attach_sites(struct dsu__ust_site *first, struct dsu__ust_site *end, int wanted)
{
	if (first == end || first->is_attached == (uintptr_t)wanted)
		return;
	if (wanted)
		dsu_ust_guard_new_objects();
	for (struct dsu__ust_site *site = first; site < end; site++) {
		site->is_attached = wanted;
		if (wanted)
			attach(&site->handle, site->provider, site->event, site->fields, NULL);
		else
			dsu__ust_detach(&site->handle);
	}
}

/* The event's memory stays, for the next dlopen() and for threads that run on during exit(). */
void dsu__ust_detach(struct dsu__ust_handle *handle)
{
	struct dsu__ust_event *event = handle->event;

	pthread_mutex_lock(&events_lock);
	if (event && !--event->handles) {
		lttng_ust_probe_unregister(event->registration);
		lttng_ust_tracepoint_module_unregister(event->tracepoint_list);
	}
	pthread_mutex_unlock(&events_lock);
}
