// SPDX-License-Identifier: MIT
#include "record/ftrace_events.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include "base/file.h"
#include "base/glob.h"
#include "capture/ftrace_names.h"

#define SYSCALLS "syscalls"
#define SYSCALL_ENTRY "sys_enter_"
#define SYSCALL_EXIT "sys_exit_"
#define WILDCARDS "*?["

struct event {
	/* These two point into the list's text. */
	const char *system, *name;
	char *lttng_name;
	/* A pattern must name it or its subsystem in full. */
	bool must_be_named;
	bool is_chosen;
};

struct list {
	char *text;
	DSU_VECTOR(struct event) events;
};

struct writer {
	struct tracefs_instance *instance;
	struct dsu_ftrace_file *metadata;
	bool needs_strings;
};

/* Whoever has made a probe could not remove it while we had it enabled. */
static void mark_dynamic_events(struct list *list)
{
	struct tracefs_dynevent **all = tracefs_dynevent_get_all(TRACEFS_DYNEVENT_ALL, NULL);

	for (struct tracefs_dynevent **dynamic = all; dynamic && *dynamic; dynamic++) {
		__autofree char *system = NULL;
		__autofree char *name = NULL;

		tracefs_dynevent_info(*dynamic, &system, &name, NULL, NULL, NULL);
		dsu_vector_for_each(event, &list->events)
			event->must_be_named |= system && !strcmp(event->system, system);
	}
	tracefs_dynevent_list_free(all);
}

static struct dsu_error *read_list(struct list *list)
{
	list->text = tracefs_instance_file_read(NULL, "available_events", NULL);
	if (!list->text)
		return dsu_ftrace_failure(NULL, "available_events", errno);
	for (char *rest = list->text, *name; (name = strsep(&rest, "\n"));) {
		const char *system = strsep(&name, ":");
		struct event *event;

		if (!name)
			continue;
		event = dsu_vector_extend(&list->events, 1);
		if (!event)
			return dsu_no_memory();
		*event = (struct event){
			.system = system,
			.name = name,
			.lttng_name = dsu_ftrace_lttng_name(system, name),
			.must_be_named = dsu_glob_match("*" SYSCALLS, system) ||
					 dsu_glob_match("dsutrace_*", system),
		};
		if (!event->lttng_name)
			return dsu_no_memory();
	}
	mark_dynamic_events(list);
	return NULL;
}

static void free_list(struct list *list)
{
	dsu_vector_for_each(event, &list->events)
		free(event->lttng_name);
	free(list->events.items);
	free(list->text);
}

static bool matches_tracepoint(const char *glob, const struct event *event)
{
	char full_name[2 * NAME_MAX + 2];

	if (event->must_be_named && strcspn(glob, WILDCARDS) < strcspn(glob, ":"))
		return false;
	if (!strchr(glob, ':'))
		return dsu_glob_match(glob, event->lttng_name) || dsu_glob_match(glob, event->name);
	snprintf(full_name, sizeof(full_name), "%s:%s", event->system, event->name);
	return dsu_glob_match(glob, full_name);
}

/* Gives NULL unless @event is the entry or the exit of a system call. */
static const char *syscall_of(const struct event *event)
{
	if (strcmp(event->system, SYSCALLS) != 0)
		return NULL;
	return event->name + (strncmp(event->name, SYSCALL_ENTRY, strlen(SYSCALL_ENTRY)) ?
				      strlen(SYSCALL_EXIT) :
				      strlen(SYSCALL_ENTRY));
}

static struct dsu_error *say_what_is_near(const struct list *list, const char *glob,
					  bool is_syscall)
{
	dsu_strings names = { 0 };
	struct dsu_error *err = NULL;

	dsu_vector_for_each(event, &list->events) {
		const char *name = is_syscall		? syscall_of(event) :
				   event->must_be_named ? NULL :
							  event->lttng_name;

		if (name && !dsu_vector_push(&names, name))
			err = err ?: dsu_no_memory();
	}
	err = err   ?:
		      dsu_glob_require(glob, &names, is_syscall ? "system call" : "tracepoint",
				       "the kernel");
	if (is_syscall && !names.count)
		dsu_say("ftrace sees system calls only in a kernel with CONFIG_FTRACE_SYSCALLS");
	if (!is_syscall && dsu_glob_match("dsu_pcie*", glob) &&
	    !tracefs_dir_exists(NULL, "events/dsu_pcie"))
		dsu_say("the driver's tracepoints are there once dsu_pcie is loaded");
	free(names.items);
	return err;
}

static struct dsu_error *choose(const struct list *list, const dsu_strings *globs, bool is_syscall)
{
	dsu_vector_for_each(glob, globs) {
		bool any = false;

		dsu_vector_for_each(event, &list->events) {
			const char *syscall = syscall_of(event);

			if (is_syscall ? syscall && dsu_glob_match(*glob, syscall) :
					 matches_tracepoint(*glob, event))
				any = event->is_chosen = true;
		}
		DSU_TRY(any ? NULL : say_what_is_near(list, *glob, is_syscall));
	}
	return NULL;
}

/* Readers get the subsystem @shown_system. */
static struct dsu_error *enable(struct writer *writer, const struct event *event,
				const char *shown_system)
{
	__autofree char *folder = dsu_format("events/%s/%s", event->system, event->name);
	__autofree char *enable_file = folder ? dsu_format("%s/enable", folder) : NULL;
	__autofree char *format = tracefs_event_file_read(writer->instance, event->system,
							  event->name, "format", NULL);
	__autofree char *payload = NULL;
	int size;

	if (!format || !enable_file)
		return dsu_ftrace_failure(writer->instance, folder ?: "events", errno);
	payload = dsu_format("%s%c%s%c%s", shown_system, 0, event->lttng_name, 0, format);
	if (!payload)
		return dsu_no_memory();
	size = strlen(shown_system) + strlen(event->lttng_name) + strlen(format) + 3;
	dsu_ftrace_write(writer->metadata, DSU_FTRACE_EVENT, payload, size);
	writer->needs_strings |= !syscall_of(event) && strstr(format, "char * ");
	return dsu_ftrace_set(writer->instance, enable_file, "1");
}

/* The kernel would take anything else as more of its language for probes. */
static bool is_place(const char *place)
{
	for (const char *at = place; *at; at++) {
		if (!isalnum((unsigned char)*at) && !strchr("_.:+", *at))
			return false;
	}
	return *place;
}

static struct dsu_error *add_kprobe(struct writer *writer, const char *group, const char *place,
				    size_t number)
{
	__autofree char *shown_name = strdup(place);
	/* The list of the probes' misses has no groups, so the name repeats ours. */
	__autofree char *name = dsu_format("%s_%zu", group, number);

	if (!shown_name || !name)
		return dsu_no_memory();
	/* LTTng does the same. */
	if (strchr(shown_name, '+'))
		*strchr(shown_name, '+') = '_';
	if (!tracefs_file_exists(NULL, "kprobe_events"))
		return dsu_fail(DSU_ERROR_SYSTEM,
				"--kprobe: ftrace needs a kernel with CONFIG_KPROBE_EVENTS for it");
	errno = 0;
	if (is_place(place) && !tracefs_kprobe_raw(group, name, place, NULL))
		return enable(
			writer,
			&(struct event){ .system = group, .name = name, .lttng_name = shown_name },
			"kprobes");
	if (errno == EACCES || errno == EPERM)
		return dsu_ftrace_failure(NULL, "kprobe_events", errno);
	return dsu_fail(
		DSU_ERROR_NOT_FOUND,
		"--kprobe: the kernel cannot probe '%s'; name one function of /proc/kallsyms "
		"that is not in kprobes/blacklist of debugfs%s",
		place, strchr(place, '+') ? ", and an offset must be that of an instruction" : "");
}

static bool is_repeated(const dsu_strings *places, size_t index)
{
	for (size_t i = 0; i < index; i++) {
		if (!strcmp(places->items[i], places->items[index]))
			return true;
	}
	return false;
}

struct dsu_error *dsu_ftrace_add_events(const struct dsu_ftrace_instances *instances,
					const struct dsu_lttng_plan *plan,
					struct dsu_ftrace_file *metadata)
{
	struct writer writer = { .instance = instances->events, .metadata = metadata };
	__autofree char *strings = NULL;
	struct list list = { 0 };
	struct dsu_error *err = read_list(&list);
	int size;

	err = err ?: choose(&list, &plan->kernel, false);
	err = err ?: choose(&list, &plan->syscalls, true);
	for (size_t i = 0; !err && i < plan->kprobes.count; i++) {
		if (!is_repeated(&plan->kprobes, i))
			err = add_kprobe(&writer, instances->name, plan->kprobes.items[i], i);
	}
	dsu_vector_for_each(event, &list.events) {
		if (!err && event->is_chosen)
			err = enable(&writer, event, event->system);
	}
	free_list(&list);
	if (!err && writer.needs_strings)
		strings = tracefs_instance_file_read(NULL, "printk_formats", &size);
	if (strings && size <= DSU_FTRACE_PAYLOAD_MAX)
		dsu_ftrace_write(metadata, DSU_FTRACE_STRINGS, strings, size);
	return err;
}

uint64_t dsu_ftrace_missed_probes(const struct dsu_ftrace_instances *instances)
{
	/* Each line has a probe's name, its hits and its misses. */
	__autofree char *list = tracefs_instance_file_read(NULL, "kprobe_profile", NULL);
	uint64_t total = 0;

	for (char *rest = list, *line; (line = strsep(&rest, "\n"));) {
		if (strstr(line, instances->name) && strrchr(line, ' '))
			total += strtoull(strrchr(line, ' '), NULL, 10);
	}
	return total;
}
