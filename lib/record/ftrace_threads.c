// SPDX-License-Identifier: MIT
#include "record/ftrace_threads.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/file.h"
#include "base/table.h"

#define FIRST_PID_NAMESPACE 0xeffffffcU
#define TID_MAX (4 * 1024 * 1024)
/* A flight recorder keeps at least so many of the latest changes, and the threads that they found. */
#define HISTORY_KEPT 65536
#define ENTRIES_PER_BLOCK 1024
#define SAVED_PERIOD_MS 500

enum change_kind {
	BIRTH,
	RENAMING,
	END,
	CHANGE_KINDS
};

static const struct {
	const char *system, *name, *name_field;
} sources[] = {
	[BIRTH] = { "task", "task_newtask", "comm" },
	[RENAMING] = { "task", "task_rename", "newcomm" },
	[END] = { "sched", "sched_process_exit", "comm" },
};

struct change {
	struct dsu_ftrace_thread thread;
	enum change_kind kind;
	/* A thread is born as one more of @creator's process, or else as a process. */
	uint32_t creator;
	bool joins_creator;
};

typedef DSU_VECTOR(struct change) changes;

struct dsu_ftrace_threads {
	struct tracefs_instance *instance;
	struct dsu_ftrace_page *page;
	struct dsu_ftrace_file file;
	DSU_VECTOR(int) pipes;
	struct tep_handle *tep;
	struct layout {
		int id;
		struct tep_format_field *type, *actor, *subject, *name, *flags;
	} layouts[CHANGE_KINDS];

	bool has_proc, were_missed;
	/* These have been read, but an earlier change on another CPU may not have been. */
	changes pending;
	/* These are in the order of time, and have not been written. */
	changes history;
	size_t history_limit;
	/* This has the struct dsu_ftrace_thread of each thread that lives, by its id. */
	struct dsu_table living;
	/* Without /proc the kernel's lists are read now and then. This has a bit for each id met. */
	uint8_t *met;
	int64_t saved_due;
};

bool dsu_in_first_pid_namespace(void)
{
	struct stat st;

	/* A kernel without namespaces has no such file. */
	return stat("/proc/self/ns/pid", &st) ? errno == ENOENT && !access("/proc/self", F_OK) :
						st.st_ino == FIRST_PID_NAMESPACE;
}

static struct dsu_ftrace_thread *find(const struct dsu_ftrace_threads *self, uint32_t tid)
{
	return dsu_table_get(&self->living, (struct dsu_key){ 0, tid });
}

/* Gives whether @tid had been met before. */
static bool meet(struct dsu_ftrace_threads *self, uint32_t tid)
{
	bool was_met = tid >= TID_MAX || isset(self->met, tid);

	if (!was_met)
		setbit(self->met, tid);
	return was_met;
}

/* Of the older changes, only the last of each thread that outlived them all is kept. */
static void forget_old_history(struct dsu_ftrace_threads *self)
{
	size_t first_kept = self->history.count - HISTORY_KEPT;
	struct change *items = self->history.items;
	struct dsu_table seen = { 0 };

	for (size_t i = first_kept; i--;) {
		struct dsu_key key = { 0, items[i].thread.tid };

		if (dsu_table_get(&seen, key))
			continue;
		dsu_table_put(&seen, key, self);
		if (items[i].kind != END)
			items[--first_kept] = items[i];
	}
	dsu_table_free(&seen, false);
	self->history.count -= first_kept;
	memmove(items, items + first_kept, self->history.count * sizeof(*items));
	self->history_limit = self->history.count + HISTORY_KEPT;
}

static void remember(struct dsu_ftrace_threads *self, const struct change *change)
{
	struct dsu_key key = { 0, change->thread.tid };
	struct dsu_ftrace_thread *thread = find(self, change->thread.tid) ?:
									    malloc(sizeof(*thread));
	bool is_kept = thread && change->kind != END && dsu_table_put(&self->living, key, thread);

	meet(self, change->thread.tid);
	if (is_kept) {
		*thread = change->thread;
	} else {
		dsu_table_remove(&self->living, key);
		free(thread);
	}
	if (!dsu_vector_push(&self->history, *change) || (!is_kept && change->kind != END))
		dsu_ftrace_fail(self->file.output, dsu_no_memory());
}

/* Fills in the process and the namespace. Gives false if the thread has gone. */
static bool ask_proc(struct dsu_ftrace_thread *thread)
{
	__autofree char *line = NULL;
	uint32_t pid = 0, local_tid = 0;
	size_t capacity = 0;
	char path[48];
	struct stat st;
	FILE *status;

	sprintf(path, "/proc/%u/status", thread->tid);
	status = fopen(path, "re");
	if (!status)
		return false;
	while (!local_tid && getline(&line, &capacity, status) > 0) {
		if (!strncmp(line, "Tgid:\t", strlen("Tgid:\t")))
			pid = strtoul(strrchr(line, '\t'), NULL, 10);
		else if (!strncmp(line, "NSpid:\t", strlen("NSpid:\t")))
			local_tid = strtoul(strrchr(line, '\t'), NULL, 10);
	}
	fclose(status);
	/* The id may be another thread's by now. */
	if (!pid || (thread->pid && thread->pid != pid))
		return false;
	thread->pid = pid;
	sprintf(path, "/proc/%u/ns/pid", thread->tid);
	if (local_tid && !stat(path, &st)) {
		thread->pid_namespace = st.st_ino;
		thread->local_tid = local_tid;
	}
	return true;
}

static void set_name(struct dsu_ftrace_thread *thread, const char *name, size_t size)
{
	memset(thread->name, 0, sizeof(thread->name));
	memcpy(thread->name, name, strnlen(name, MIN(size, sizeof(thread->name) - 1)));
}

static void add_from_proc(struct dsu_ftrace_threads *self, uint32_t tid, int64_t time)
{
	struct change change = { .thread = { .time = time, .tid = tid } };
	char name[64];
	ssize_t size;
	int fd;

	sprintf(name, "/proc/%u/comm", tid);
	fd = open(name, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return;
	size = read(fd, name, sizeof(name));
	close(fd);
	if (size <= 0 || !ask_proc(&change.thread))
		return;
	name[size - 1] = '\0';
	/* /proc adds the present work to a worker's name, and events do not. */
	if (!strncmp(name, "kworker/", strlen("kworker/")) && name[strlen("kworker/")] != 'R')
		name[strcspn(name, "-+")] = '\0';
	set_name(&change.thread, name, sizeof(name));
	remember(self, &change);
}

/* Gives the next entry of @folder that is a number, or 0. */
static uint32_t next_id(DIR *folder)
{
	uint32_t id = 0;

	for (const struct dirent *entry; folder && !id && (entry = readdir(folder));)
		id = strtoul(entry->d_name, NULL, 10);
	return id;
}

static void list_proc(struct dsu_ftrace_threads *self, int64_t time)
{
	DIR *processes = self->has_proc ? opendir("/proc") : NULL;

	for (uint32_t pid; (pid = next_id(processes));) {
		char path[32];
		DIR *threads;

		sprintf(path, "/proc/%u/task", pid);
		threads = opendir(path);
		for (uint32_t tid; (tid = next_id(threads));)
			add_from_proc(self, tid, time);
		if (threads)
			closedir(threads);
	}
	if (processes)
		closedir(processes);
}

/* Each line of these files has a thread's id, a space, and something about the thread. */
static FILE *open_saved(const char *name)
{
	__autofree char *path = tracefs_get_tracing_file(name);

	return path ? fopen(path, "re") : NULL;
}

/* The kernel notes the threads that have had events, though the names only of the latest. */
static void list_saved(struct dsu_ftrace_threads *self)
{
	FILE *names = open_saved("saved_cmdlines"), *processes = NULL;
	size_t first = self->history.count;
	char line[128], *rest;

	while (names && fgets(line, sizeof(line), names)) {
		struct change change = { .thread.tid = strtoul(line, &rest, 10) };

		if (!change.thread.tid || *rest++ != ' ' || meet(self, change.thread.tid))
			continue;
		set_name(&change.thread, rest, strcspn(rest, "\n"));
		remember(self, &change);
	}
	if (self->history.count > first)
		processes = open_saved("saved_tgids");
	while (processes && fgets(line, sizeof(line), processes)) {
		struct dsu_ftrace_thread *thread = find(self, strtoul(line, &rest, 10));

		if (thread && !thread->pid)
			thread->pid = strtoul(rest, NULL, 10);
	}
	for (size_t i = first; i < self->history.count; i++)
		self->history.items[i].thread = *(find(self, self->history.items[i].thread.tid) ?:
							  &self->history.items[i].thread);
	if (names)
		fclose(names);
	if (processes)
		fclose(processes);
	self->saved_due = dsu_deadline(SAVED_PERIOD_MS);
}

static uint64_t number_in(struct tep_format_field *field, const void *event)
{
	unsigned long long value = 0;

	tep_read_number_field(field, event, &value);
	return value;
}

static void take_event(struct dsu_ftrace_threads *self, const char *event, int64_t time)
{
	for (enum change_kind kind = 0; kind < CHANGE_KINDS; kind++) {
		const struct layout *layout = &self->layouts[kind];
		struct change change = { .thread.time = time, .kind = kind };

		if (number_in(layout->type, event) != (uint64_t)layout->id)
			continue;
		change.thread.tid = number_in(layout->subject, event);
		change.creator = number_in(layout->actor, event);
		change.joins_creator = kind == BIRTH &&
				       number_in(layout->flags, event) & CLONE_THREAD;
		if (kind != END)
			set_name(&change.thread, event + layout->name->offset, layout->name->size);
		if (!dsu_vector_push(&self->pending, change))
			dsu_ftrace_fail(self->file.output, dsu_no_memory());
	}
}

/* Gives whether events were lost. */
static bool read_pipe(struct dsu_ftrace_threads *self, int pipe, int64_t until)
{
	struct dsu_ftrace_page *page = self->page;
	unsigned long long time;
	bool has_missed = false;
	int errnum;

	while (!(errnum = dsu_ftrace_page_read(page, pipe, false))) {
		has_missed |= page->missed != 0;
		for (void *event = kbuffer_read_event(page->events, &time); event;
		     event = kbuffer_next_event(page->events, &time))
			take_event(self, event, (int64_t)time);
		if (page->time > until)
			break;
	}
	if (errnum && errnum != EAGAIN)
		dsu_ftrace_fail(self->file.output,
				dsu_ftrace_failure(self->instance, "per_cpu", errnum));
	return has_missed;
}

static void complete_birth(struct dsu_ftrace_threads *self, struct change *change)
{
	const struct dsu_ftrace_thread *creator = find(self, change->creator);
	struct dsu_ftrace_thread *thread = &change->thread;

	thread->pid = !change->joins_creator ? thread->tid : creator ? creator->pid : 0;
	if (change->joins_creator && creator && creator->pid_namespace == FIRST_PID_NAMESPACE) {
		thread->pid_namespace = FIRST_PID_NAMESPACE;
		thread->local_tid = thread->tid;
	} else if (self->has_proc) {
		ask_proc(thread);
	}
}

static void complete_renaming(struct dsu_ftrace_threads *self, struct dsu_ftrace_thread *thread)
{
	const struct dsu_ftrace_thread *before = find(self, thread->tid);

	if (before) {
		thread->pid = before->pid;
		thread->pid_namespace = before->pid_namespace;
		thread->local_tid = before->local_tid;
	} else if (!(self->has_proc && ask_proc(thread)) && meet(self, thread->tid)) {
		/* A thread that calls exec takes the id of its process, whose first thread has ended. */
		thread->pid = thread->tid;
	}
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left, *b = right;

	return DSU_COMPARE(a->thread.time, b->thread.time) ?: DSU_COMPARE(a->kind, b->kind);
}

void dsu_ftrace_threads_follow(struct dsu_ftrace_threads *self, int64_t until)
{
	bool has_missed = false, has_stranger = false;
	size_t done = 0;

	dsu_vector_for_each(pipe, &self->pipes)
		has_missed |= read_pipe(self, *pipe, until);
	dsu_vector_sort(&self->pending, compare_changes);
	dsu_vector_for_each(change, &self->pending)
		has_stranger |= !self->has_proc && change->creator < TID_MAX &&
				isclr(self->met, change->creator);
	if (!self->has_proc && (has_stranger || until >= self->saved_due))
		list_saved(self);
	for (; done < self->pending.count && self->pending.items[done].thread.time <= until;
	     done++) {
		struct change *change = &self->pending.items[done];

		if (change->kind == BIRTH)
			complete_birth(self, change);
		else if (change->kind == RENAMING)
			complete_renaming(self, &change->thread);
		remember(self, change);
	}
	self->pending.count -= done;
	if (done)
		memmove(self->pending.items, self->pending.items + done,
			self->pending.count * sizeof(*self->pending.items));
	if (has_missed)
		list_proc(self, until);
	self->were_missed |= has_missed;
	if (self->history.count > MAX(self->history_limit, 2 * HISTORY_KEPT))
		forget_old_history(self);
}

void dsu_ftrace_threads_write(struct dsu_ftrace_threads *self, uint64_t size_limit)
{
	struct dsu_ftrace_thread entries[ENTRIES_PER_BLOCK];

	for (size_t next = 0; next < self->history.count;) {
		size_t count = 0, size;

		for (; next < self->history.count && count < ARRAY_SIZE(entries); next++) {
			if (self->history.items[next].kind != END)
				entries[count++] = self->history.items[next].thread;
		}
		size = count * sizeof(*entries);
		if (!dsu_fits(self->file.output->size, sizeof(struct dsu_ftrace_block) + size,
			      size_limit))
			self->were_missed |= count != 0;
		else if (count)
			dsu_ftrace_write(&self->file, DSU_FTRACE_THREAD_LIST, entries, size);
	}
	self->history.count = self->history_limit = 0;
}

static struct dsu_error *subscribe(struct dsu_ftrace_threads *self, enum change_kind kind)
{
	const char *system = sources[kind].system, *name = sources[kind].name;
	__autofree char *format =
		tracefs_event_file_read(self->instance, system, name, "format", NULL);
	struct layout *layout = &self->layouts[kind];
	struct tep_event *event;
	char path[64];

	sprintf(path, "events/%s/%s/enable", system, name);
	if (!format)
		return dsu_ftrace_failure(self->instance, path, errno);
	if (!tep_parse_format(self->tep, &event, format, strlen(format), system))
		*layout = (struct layout){
			.id = event->id,
			.type = tep_find_common_field(event, "common_type"),
			.actor = tep_find_common_field(event, "common_pid"),
			/* In some kernels task_rename lacks this field. */
			.subject = tep_find_field(event, "pid") ?:
					   tep_find_common_field(event, "common_pid"),
			.name = tep_find_field(event, sources[kind].name_field),
			.flags = tep_find_field(event, "clone_flags"),
		};
	if (!layout->type || !layout->actor || (kind == BIRTH && !layout->flags) ||
	    (kind != END && (!layout->name || layout->name->flags & TEP_FIELD_IS_DYNAMIC)))
		return dsu_fail(DSU_ERROR_FORMAT,
				"ftrace: %s:%s has an unknown layout; update dsutrace", system,
				name);
	return dsu_ftrace_set(self->instance, path, "1");
}

struct dsu_error *dsu_ftrace_threads_open(const struct dsu_ftrace_instances *instances,
					  unsigned int cpus, struct dsu_ftrace_page *page,
					  struct dsu_ftrace_output *output,
					  struct dsu_ftrace_threads **out)
{
	struct dsu_ftrace_threads *self = *out = calloc(1, sizeof(*self));
	int64_t now;

	if (!self)
		return dsu_no_memory();
	self->instance = instances->threads;
	self->page = page;
	self->has_proc = dsu_in_first_pid_namespace();
	self->tep = tep_alloc();
	self->met = calloc(TID_MAX / CHAR_BIT, 1);
	if (!self->tep || !self->met || !dsu_vector_extend(&self->pipes, cpus))
		return dsu_no_memory();
	for (self->pipes.count = 0; self->pipes.count < cpus; self->pipes.count++)
		DSU_TRY(dsu_ftrace_open_cpu_file(self->instance, self->pipes.count,
						 "trace_pipe_raw",
						 &self->pipes.items[self->pipes.count]));
	DSU_TRY(dsu_ftrace_create(&self->file, output, DSU_FTRACE_THREADS));
	for (int i = 0; !self->has_proc && i < 2; i++) {
		struct tracefs_instance *instance = i ? instances->threads : instances->events;

		DSU_TRY(dsu_ftrace_set(instance, "trace_options", "record-cmd"));
		DSU_TRY(dsu_ftrace_set(instance, "trace_options", "record-tgid"));
	}
	for (enum change_kind kind = 0; kind < CHANGE_KINDS; kind++)
		DSU_TRY(subscribe(self, kind));
	/* Whatever changes while /proc is being read has a later time, and so prevails. */
	now = dsu_now_ns();
	DSU_TRY(dsu_ftrace_set(self->instance, "tracing_on", "1"));
	list_proc(self, now);
	dsu_ftrace_threads_write(self, UINT64_MAX);
	return NULL;
}

bool dsu_ftrace_threads_were_missed(const struct dsu_ftrace_threads *self)
{
	return self->were_missed;
}

void dsu_ftrace_threads_close(struct dsu_ftrace_threads *self)
{
	if (!self)
		return;
	dsu_vector_for_each(pipe, &self->pipes)
		close(*pipe);
	dsu_ftrace_close_file(&self->file);
	dsu_table_free(&self->living, true);
	tep_free(self->tep);
	free(self->pipes.items);
	free(self->pending.items);
	free(self->history.items);
	free(self->met);
	free(self);
}
