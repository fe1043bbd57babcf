// SPDX-License-Identifier: MIT
/* The fields of an event: as its format file has them, and as LTTng would have recorded them. */
#include "input/ftrace/ftrace.h"

#include "base/file.h"
#include "capture/ftrace_names.h"

#define FIELDS_MAX 256
/* LTTng and the kernel show these in hex, like pointers. */
#define ADDRESSES "@(?(__probe_?(ret_)|parent_)ip|?(__probe_)func|caller|call_site|?(*_)addr?(ess))"
/* ftrace stores each argument of a system call as a long, and without its sign. */
#define SIGNED_32 "?(const )@(int|?(__)s32|@(pid|clockid|timer|key|key_serial|mqd|rwf)_t)"
#define SIGNED_LONG "?(const )@(long|?(l)off_t|ssize_t)"

static struct dsu_ftrace_field describe_field(const struct dsu_ftrace_declaration *from,
					      const char *system)
{
	struct dsu_ftrace_field field = { .place = from->place,
					  .offset = from->offset,
					  .size = from->size };
	bool is_pointer = strchr(from->type, '*');

	/* A stack is declared with eight entries, and has any number. */
	if (from->is_array && !strcmp(system, "ftrace") && !strcmp(from->name, "caller"))
		field.place = DSU_FTRACE_TO_THE_END;
	field.value = (struct dsu_value){
		.name = from->name,
		.type = from->is_signed && !is_pointer ? DSU_TYPE_SIGNED : DSU_TYPE_UNSIGNED,
		.size = from->element_size,
		.hex = is_pointer || (from->element_size >= sizeof(uint32_t) &&
				      dsu_ftrace_matches(ADDRESSES, from->name)),
		.span = 1,
	};
	if (from->is_array && dsu_ftrace_matches("?(const )char", from->type))
		field.kind = DSU_FTRACE_TEXT;
	else if (from->is_array)
		field.kind = DSU_FTRACE_ARRAY;
	else if (!strcmp(from->type, "const char *") && strcmp(system, "syscalls") != 0)
		field.kind = DSU_FTRACE_CONSTANT;
	if (field.kind == DSU_FTRACE_TEXT || field.kind == DSU_FTRACE_CONSTANT)
		field.value = (struct dsu_value){ .name = from->name,
						  .type = DSU_TYPE_STRING,
						  .span = 1 };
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
	if (dsu_ftrace_matches(SIGNED_32, type) && field->size == sizeof(int64_t)) {
		field->offset += abi.is_big_endian ? sizeof(int32_t) : 0;
		field->size = field->value.size = sizeof(int32_t);
	}
	if (dsu_ftrace_matches(SIGNED_32, type) || dsu_ftrace_matches(SIGNED_LONG, type))
		field->value.type = DSU_TYPE_SIGNED;
}

/* In ftrace's words a thread's id is its pid. */
static void rename_for_scheduler(struct dsu_timeline *timeline, struct dsu_ftrace_field *field)
{
	const char *name = field->value.name;

	if (dsu_ftrace_matches("?(*_)pid", name))
		field->value.name = dsu_timeline_own(
			timeline, dsu_format("%.*stid", (int)(strlen(name) - strlen("pid")), name));
	else if (dsu_ftrace_matches("*prio", name))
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

/* The fields' names point into @lines. The common fields are passed over. */
static bool add_fields(struct dsu_ftrace_class *class, char *lines, const char *system)
{
	for (char *line;
	     (line = strsep(&lines, "\n")) && !dsu_ftrace_matches("print fmt:*", line);) {
		struct dsu_ftrace_declaration from;
		struct dsu_ftrace_field field;

		if (*line != '\t')
			continue;
		if (!dsu_ftrace_parse_field(line, class->trace->abi.long_size, &from) ||
		    class->own.fields.count == FIELDS_MAX)
			return false;
		if (from.offset < DSU_FTRACE_COMMON_SIZE ||
		    dsu_ftrace_matches("common_*", from.name))
			continue;
		field = describe_field(&from, system);
		if (field.place != DSU_FTRACE_TO_THE_END)
			class->least_size = MAX(class->least_size, field.offset + field.size);
		add_field(class->trace->timeline, &class->own, field);
		add_lttng_field(class, field, system, from.type);
	}
	return true;
}

/* This gives the place of the class with the format's id; NULL if there is none. */
static struct dsu_ftrace_class **find_place(struct dsu_ftrace *trace, const char *format)
{
	const char *line = strstr(format, "\nID: ");
	unsigned long id = line ? strtoul(line + strlen("\nID: "), NULL, 10) : ULONG_MAX;

	while (id <= UINT16_MAX && trace->classes.count <= id && !trace->timeline->out_of_memory)
		trace->timeline->out_of_memory |= !dsu_vector_push(&trace->classes, NULL);
	return id < trace->classes.count ? &trace->classes.items[id] : NULL;
}

bool dsu_ftrace_add_class(struct dsu_ftrace *trace, const char *system, const char *name,
			  const char *format)
{
	struct dsu_ftrace_class **place = find_place(trace, format), *class;
	struct dsu_timeline *timeline = trace->timeline;
	char *lines;

	if (!place || *place)
		return place;
	class = dsu_timeline_own(timeline, calloc(1, sizeof(*class)));
	lines = dsu_timeline_own(timeline, strdup(format));
	if (!class || !lines)
		return true;
	class->trace = trace;
	class->id = place - trace->classes.items;
	class->own.name = dsu_timeline_own(timeline, strdup(name));
	class->as_lttng.name =
		trace->is_recording ?
			class->own.name :
			dsu_timeline_own(timeline, dsu_ftrace_lttng_name(system, name));
	if (!add_fields(class, lines, system)) {
		free(class->own.fields.items);
		free(class->as_lttng.fields.items);
		return false;
	}
	if (trace->is_recording && !strcmp(name, "sched_process_fork"))
		complete_fork(class);
	*place = class;
	return true;
}
