// SPDX-License-Identifier: MIT
/* The fields of an event: as its format file has them, and as LTTng would have recorded them. */
#include "input/ftrace/ftrace.h"

#include <event-parse.h>
#include <fnmatch.h>
#include <pthread.h>
#include "base/file.h"
#include "capture/ftrace_names.h"

#define FIELDS_MAX 256
/* LTTng and the kernel show these in hex, like pointers. */
#define ADDRESSES "@(?(__probe_|parent_)ip|func|caller|call_site|?(*_)addr?(ess))"
/* ftrace stores each argument of a system call as a long, and without its sign. */
#define SIGNED_32 "?(const )@(int|?(__)s32|@(pid|clockid|timer|key|key_serial|mqd|rwf)_t)"
#define SIGNED_LONG "?(const )@(long|?(l)off_t|ssize_t)"

static bool matches(const char *pattern, const char *text)
{
	return !fnmatch(pattern, text, FNM_EXTMATCH);
}

static bool is_size_of_integer(unsigned int size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

static enum dsu_ftrace_place place_of(const struct tep_format_field *field, const char *system)
{
	if (field->size == sizeof(uint32_t) && matches("__data_loc*", field->type))
		return DSU_FTRACE_FROM_EVENT;
	if (field->size == sizeof(uint32_t) && matches("__rel_loc*", field->type))
		return DSU_FTRACE_FROM_FIELD;
	/* A stack is declared with eight entries, and has any number. */
	if (!field->size || (!strcmp(system, "ftrace") && !strcmp(field->name, "caller")))
		return DSU_FTRACE_TO_THE_END;
	return DSU_FTRACE_IN_PLACE;
}

static struct dsu_ftrace_field describe_field(const struct tep_format_field *from,
					      const char *system, const char *name)
{
	struct dsu_ftrace_field field = { .place = place_of(from, system),
					  .offset = from->offset,
					  .size = from->size };
	bool is_array = from->flags & TEP_FIELD_IS_ARRAY || field.place != DSU_FTRACE_IN_PLACE ||
			!is_size_of_integer(from->size);
	bool is_pointer = strchr(from->type, '*');
	unsigned int size = is_array ? from->elementsize : field.size;

	field.value = (struct dsu_value){
		.name = name,
		.type = from->flags & TEP_FIELD_IS_SIGNED && !is_pointer ? DSU_TYPE_SIGNED :
									   DSU_TYPE_UNSIGNED,
		.size = is_size_of_integer(size) ? size : 1,
		.hex = is_pointer || (size >= sizeof(uint32_t) && matches(ADDRESSES, name)),
		.span = 1,
	};
	if (is_array && matches("?(__@(data|rel)_loc )?(const )char?([[]*)", from->type))
		field.kind = DSU_FTRACE_TEXT;
	else if (is_array)
		field.kind = DSU_FTRACE_ARRAY;
	else if (matches("const char \\*", from->type) && strcmp(system, "syscalls") != 0)
		field.kind = DSU_FTRACE_CONSTANT;
	if (field.kind == DSU_FTRACE_TEXT || field.kind == DSU_FTRACE_CONSTANT)
		field.value =
			(struct dsu_value){ .name = name, .type = DSU_TYPE_STRING, .span = 1 };
	return field;
}

static const struct dsu_ftrace_field *find_field(const struct dsu_ftrace_layout *layout,
						 const char *name)
{
	dsu_vector_for_each(field, &layout->fields) {
		if (!strcmp(field->value.name, name))
			return field;
	}
	return NULL;
}

/* A few of the kernel's events have two fields of one name, which no reader of CTF takes. */
static void add_field(struct dsu_timeline *timeline, struct dsu_ftrace_layout *layout,
		      struct dsu_ftrace_field field)
{
	while (field.value.name && find_field(layout, field.value.name))
		field.value.name = dsu_timeline_own(timeline, dsu_format("%s_", field.value.name));
	if (layout->fields.count)
		layout->fields.items[layout->fields.count - 1].value.last = false;
	field.value.last = true;
	timeline->out_of_memory |= !field.value.name || !dsu_vector_push(&layout->fields, field);
}

static void restore_argument(struct dsu_ftrace_field *field, const char *type,
			     struct dsu_ftrace_abi abi)
{
	if (matches(SIGNED_32, type) && field->size == sizeof(int64_t)) {
		field->offset += abi.is_big_endian ? sizeof(int32_t) : 0;
		field->size = field->value.size = sizeof(int32_t);
	}
	if (matches(SIGNED_32, type) || matches(SIGNED_LONG, type))
		field->value.type = DSU_TYPE_SIGNED;
}

/* In ftrace's words a thread's id is its pid. */
static void rename_for_scheduler(struct dsu_timeline *timeline, struct dsu_ftrace_field *field)
{
	const char *name = field->value.name;

	if (matches("?(*_)pid", name))
		field->value.name = dsu_timeline_own(
			timeline, dsu_format("%.*stid", (int)(strlen(name) - strlen("pid")), name));
	else if (matches("*prio", name))
		field->bias = -DSU_LTTNG_PRIORITY_OFFSET;
}

static void add_lttng_field(struct dsu_ftrace_class *class, struct dsu_ftrace_field field,
			    const char *system, const char *type)
{
	struct dsu_timeline *timeline = class->trace->timeline;

	if (!strcmp(field.value.name, "__syscall_nr"))
		return;
	if (!strcmp(field.value.name, "__probe_ip"))
		field.value.name = "ip";
	else if (field.kind == DSU_FTRACE_INTEGER && !strcmp(system, "syscalls"))
		restore_argument(&field, type, class->trace->abi);
	else if (field.kind == DSU_FTRACE_INTEGER && !strcmp(system, "sched"))
		rename_for_scheduler(timeline, &field);
	add_field(timeline, &class->as_lttng, field);
}

/* LTTng says more of a fork than ftrace does. The recorder's list of threads has the rest. */
static void complete_fork(struct dsu_ftrace_class *class)
{
	static const struct {
		const char *name, *thread;
		enum dsu_ftrace_field_kind kind;
	} additions[] = {
		{ "parent_pid", "parent_tid", DSU_FTRACE_PROCESS_OF },
		{ "parent_ns_inum", "parent_tid", DSU_FTRACE_NAMESPACE_OF },
		{ "vtids", "child_tid", DSU_FTRACE_LOCAL_IDS_OF },
		{ "child_pid", "child_tid", DSU_FTRACE_PROCESS_OF },
		{ "child_ns_inum", "child_tid", DSU_FTRACE_NAMESPACE_OF },
	};

	for (size_t i = 0; i < ARRAY_SIZE(additions); i++) {
		const struct dsu_ftrace_field *thread =
			find_field(&class->as_lttng, additions[i].thread);
		struct dsu_ftrace_field field;

		if (!thread || thread->kind != DSU_FTRACE_INTEGER)
			continue;
		field = *thread;
		field.kind = additions[i].kind;
		field.value.name = additions[i].name;
		if (field.kind == DSU_FTRACE_NAMESPACE_OF)
			field.value.type = DSU_TYPE_UNSIGNED;
		add_field(class->trace->timeline, &class->as_lttng, field);
	}
}

static bool is_sound(const struct tep_event *event)
{
	for (const struct tep_format_field *field = event->format.fields; field;
	     field = field->next) {
		if (field->offset < 0 || field->offset > DSU_FTRACE_PAYLOAD_MAX ||
		    field->size < 0 || field->size > DSU_FTRACE_PAYLOAD_MAX || !field->type ||
		    !field->name || !matches("+([A-Za-z0-9_])", field->name))
			return false;
	}
	return event->id >= 0 && event->id <= UINT16_MAX && event->format.nr_fields <= FIELDS_MAX;
}

static void add_fields(struct dsu_ftrace_class *class, const struct tep_event *event,
		       const char *system)
{
	struct dsu_timeline *timeline = class->trace->timeline;

	for (const struct tep_format_field *from = event->format.fields; from; from = from->next) {
		const char *name = dsu_timeline_own(timeline, strdup(from->name));
		struct dsu_ftrace_field field;

		if (!name)
			return;
		field = describe_field(from, system, name);
		if (field.place != DSU_FTRACE_TO_THE_END)
			class->least_size = MAX(class->least_size, field.offset + field.size);
		add_field(timeline, &class->own, field);
		add_lttng_field(class, field, system, from->type);
	}
	if (class->trace->is_recording && !strcmp(event->name, "sched_process_fork"))
		complete_fork(class);
}

static void add_class(struct dsu_ftrace *trace, const struct tep_event *event, const char *system,
		      const char *name)
{
	struct dsu_timeline *timeline = trace->timeline;
	struct dsu_ftrace_class *class = dsu_timeline_own(timeline, calloc(1, sizeof(*class)));

	while (class && trace->classes.count <= (size_t)event->id && !timeline->out_of_memory)
		timeline->out_of_memory |= !dsu_vector_push(&trace->classes, NULL);
	if (!class || timeline->out_of_memory || trace->classes.items[event->id])
		return;
	trace->classes.items[event->id] = class;
	class->trace = trace;
	class->id = event->id;
	class->own.name = dsu_timeline_own(timeline, strdup(name));
	class->as_lttng.name =
		trace->is_recording ?
			class->own.name :
			dsu_timeline_own(timeline, dsu_ftrace_lttng_name(system, name));
	add_fields(class, event, system);
}

bool dsu_ftrace_add_class(struct dsu_ftrace *trace, const char *system, const char *name,
			  const char *format)
{
	/* libtraceevent's parser has static variables. */
	static pthread_mutex_t parser = PTHREAD_MUTEX_INITIALIZER;
	/* The way in which the kernel prints an event is not needed, and takes long to parse. */
	__autofree char *fields = dsu_format(
		"%.*s\nprint fmt: \"\"\n",
		(int)((strstr(format, "\nprint fmt:") ?: strchr(format, 0)) - format), format);
	struct tep_event *event = NULL;
	struct tep_handle *tep;
	bool is_taken;

	pthread_mutex_lock(&parser);
	tep = tep_alloc();
	trace->timeline->out_of_memory |= !tep || !fields;
	if (tep && fields) {
		tep_set_long_size(tep, trace->abi.long_size);
		/* In the subsystem "ftrace" it would take some events apart by rules of its own. */
		tep_parse_format(tep, &event, fields, strlen(fields), "any");
	}
	is_taken = event && is_sound(event);
	if (is_taken)
		add_class(trace, event, system, name);
	tep_free(tep);
	pthread_mutex_unlock(&parser);
	return is_taken;
}
