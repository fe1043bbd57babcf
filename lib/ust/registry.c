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

static void describe_type(struct dsu_ust_field *out, uint32_t type)
{
	out->format = type >> DSU__TYPE_FORMAT_SHIFT;
	out->size = type & DSU__TYPE_SIZE_MASK;
	out->alignment = MAX(MIN(out->size, lttng_ust_rb_alignof(uint64_t)), 1);
	if (out->format == DSU__FORMAT_STRING) {
		out->type.string = (struct lttng_ust_type_string){
			.parent.type = lttng_ust_type_string,
			.struct_size = sizeof(out->type.string),
			.encoding = lttng_ust_string_encoding_UTF8,
		};
	} else if (out->format == DSU__FORMAT_FLOAT) {
		unsigned int mantissa = out->size == sizeof(float) ? FLT_MANT_DIG : DBL_MANT_DIG;

		out->type.real = (struct lttng_ust_type_float){
			.parent.type = lttng_ust_type_float,
			.struct_size = sizeof(out->type.real),
			.exp_dig = out->size * CHAR_BIT - mantissa,
			.mant_dig = mantissa,
			.alignment = out->alignment * CHAR_BIT,
		};
	} else {
		out->type.integer = (struct lttng_ust_type_integer){
			.parent.type = lttng_ust_type_integer,
			.struct_size = sizeof(out->type.integer),
			.size = out->size * CHAR_BIT,
			.alignment = out->alignment * CHAR_BIT,
			.signedness = !!(type & DSU__TYPE_SIGNED),
			.base = out->format == DSU__FORMAT_HEX ? 16 : 10,
		};
	}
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

/* @names is a copy of the signature: the declaration's own strings may go with a dlclose(). */
static void describe(struct dsu__ust_event *event, char *names, const struct dsu__ust_field *fields)
{
	const char *provider = strsep(&names, " "), *name = strsep(&names, " ");

	for (; fields->name; fields++, strsep(&names, " ")) {
		struct dsu_ust_field *field = &event->fields[event->field_count];

		describe_type(field, fields->type);
		field->field = (struct lttng_ust_event_field){
			.struct_size = sizeof(field->field),
			.name = strsep(&names, " "),
			.type = &field->type.common,
		};
		event->field_list[event->field_count++] = &field->field;
	}
	event->tracepoint = (struct lttng_ust_tracepoint){
		.struct_size = sizeof(event->tracepoint),
		.provider_name = provider,
		.event_name = name,
		.signature = event->signature,
	};
	event->class = (struct lttng_ust_tracepoint_class){
		.struct_size = sizeof(event->class),
		.fields = event->field_list,
		.nr_fields = event->field_count,
		.probe_callback = (void (*)(void))dsu_ust_probe,
		.signature = event->signature,
		.probe_desc = &event->provider,
	};
	event->description = (struct lttng_ust_event_desc){
		.struct_size = sizeof(event->description),
		.event_name = name,
		.probe_desc = &event->provider,
		.tp_class = &event->class,
	};
	event->provider = (struct lttng_ust_probe_desc){
		.struct_size = sizeof(event->provider),
		.provider_name = provider,
		.event_desc = event->description_list,
		.nr_events = 1,
		.major = LTTNG_UST_PROVIDER_MAJOR,
		.minor = LTTNG_UST_PROVIDER_MINOR,
	};
	event->tracepoint_list[0] = &event->tracepoint;
	event->description_list[0] = &event->description;
}

static struct dsu__ust_event *find_or_create(const char *signature,
					     const struct dsu__ust_field *fields)
{
	size_t size = strlen(signature) + 1;
	struct dsu__ust_event *event;

	TAILQ_FOREACH(event, &events, node) {
		if (!strcmp(event->signature, signature))
			return event;
	}
	event = calloc(1, sizeof(*event) + 2 * size);
	if (!event)
		return NULL;
	event->signature = memcpy(event + 1, signature, size);
	describe(event, memcpy(event->signature + size, signature, size), fields);
	TAILQ_INSERT_TAIL(&events, event, node);
	return event;
}

void dsu__ust_attach(struct dsu__ust_handle *handle, const char *provider, const char *name,
		     const struct dsu__ust_field *fields)
{
	__autofree char *signature = signature_of(provider, name, fields);
	struct dsu__ust_event *event;

	dsu_ust_guard_new_objects();
	pthread_mutex_lock(&events_lock);
	event = signature ? find_or_create(signature, fields) : NULL;
	if (event && !event->handles++) {
		lttng_ust_tracepoint_module_register(event->tracepoint_list, 1);
		event->registration = lttng_ust_probe_register(&event->provider);
	}
	if (event)
		*handle = (struct dsu__ust_handle){ &event->tracepoint.state, event };
	pthread_mutex_unlock(&events_lock);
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
