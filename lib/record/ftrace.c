// SPDX-License-Identifier: MIT
#include "record/ftrace.h"

#include <errno.h>
#include <inttypes.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/utsname.h>
#include <unistd.h>
#include "base/file.h"
#include "base/units.h"
#include "record/ftrace_cpu.h"
#include "record/ftrace_events.h"
#include "record/ftrace_threads.h"

#define THREAD_NAME "dsu-drain"
#define SHORTEST_PAUSE_NS NSEC_PER_MSEC
/* The pauses are so short that a buffer fills to about one part in so many. */
#define HEADROOM 8
/* Under a size limit, this much is kept for the names of the threads in the last pages. */
#define LAST_NAMES_SIZE 8192

struct dsu_ftrace {
	struct dsu_ftrace_instances instances;
	struct dsu_ftrace_output output;
	struct dsu_ftrace_page page;
	struct dsu_ftrace_file metadata;
	struct dsu_ftrace_threads *threads;
	struct dsu_ftrace_drain drain;
	struct dsu_ftrace_cpu *cpus;
	unsigned int cpu_count;
	uint64_t buffer_size;
	/* The list of threads may take the files up to this size. */
	uint64_t names_limit;

	pthread_t thread;
	bool has_thread;
	/* The thread ends when this is posted. */
	sem_t quit;
	/* While the thread runs, this guards the files, the page and all counts. */
	pthread_mutex_t lock;
	/* These are copies, which can be read without the lock. */
	_Atomic uint64_t events, lost, size;
	_Atomic int64_t drained_until;
	_Atomic bool is_full, has_failed;
	/* This guards the next two: whether we want tracing on, and whether it was off at the end. */
	pthread_mutex_t switching;
	bool is_on, ended_unseen;
	bool names_were_missed, was_stopped;
	/* The kernel counts the misses of kprobes also while tracing is off. */
	uint64_t early_probe_misses, probe_misses;
};

void dsu_ftrace_switch_off(struct dsu_ftrace *self)
{
	pthread_mutex_lock(&self->switching);
	self->ended_unseen |= self->is_on && !tracefs_trace_is_on(self->instances.events);
	self->is_on = false;
	tracefs_trace_off(self->instances.events);
	pthread_mutex_unlock(&self->switching);
}

static void mark_stop(struct dsu_ftrace *self)
{
	self->was_stopped = true;
	for (unsigned int i = 0; i < self->cpu_count; i++)
		self->cpus[i].flags |= DSU_FTRACE_LOST_UNKNOWN;
}

/* 'trace-cmd stop -a' stops every instance. The gap begins after what the buffers still hold. */
static void undo_foreign_stop(struct dsu_ftrace *self)
{
	pthread_mutex_lock(&self->switching);
	if (self->is_on && !tracefs_trace_is_on(self->instances.events)) {
		for (unsigned int i = 0; !self->drain.is_flight_recorder && i < self->cpu_count;
		     i++)
			dsu_ftrace_cpu_drain(&self->cpus[i], DSU_NEVER);
		mark_stop(self);
		tracefs_trace_on(self->instances.threads);
		tracefs_trace_on(self->instances.events);
	}
	pthread_mutex_unlock(&self->switching);
}

/* Gives the most bytes that any CPU had. Without @writes, only the threads are followed. */
static uint64_t drain(struct dsu_ftrace *self, bool writes, int64_t until)
{
	uint64_t most = 0;

	pthread_mutex_lock(&self->lock);
	if (!self->is_full && !self->has_failed) {
		/* The names come first, so that a crash leaves few events without them. */
		dsu_ftrace_threads_follow(self->threads, until);
		if (writes)
			dsu_ftrace_threads_write(self->threads, self->names_limit);
	}
	undo_foreign_stop(self);
	for (unsigned int i = 0; writes && i < self->cpu_count; i++) {
		uint64_t before = self->output.size;

		dsu_ftrace_cpu_drain(&self->cpus[i], until);
		most = MAX(most, self->output.size - before);
	}
	self->events = self->drain.events;
	self->lost = self->drain.lost;
	self->size = self->output.size;
	if ((self->drain.is_full && !self->is_full) || (self->output.failure && !self->has_failed))
		dsu_ftrace_switch_off(self);
	self->is_full = self->drain.is_full;
	self->has_failed = self->output.failure;
	pthread_mutex_unlock(&self->lock);
	return most;
}

/* Gives true if the thread is to end. */
static bool sleep_until(struct dsu_ftrace *self, int64_t deadline)
{
	struct timespec time = { deadline / NSEC_PER_SEC, deadline % NSEC_PER_SEC };

	return !TEMP_FAILURE_RETRY(sem_clockwait(&self->quit, CLOCK_MONOTONIC, &time));
}

/* The kernel's filter needs the thread's id in the first namespace. Without it they are recorded. */
static void hide_own_syscalls(const struct dsu_ftrace *self)
{
	__autofree char *filter = dsu_format("common_pid != %d", gettid());
	__autofree char *state = NULL;

	state = tracefs_instance_file_read(self->instances.events, "events/syscalls/enable", NULL);
	if (filter && state && *state != '0' && dsu_in_first_pid_namespace())
		tracefs_instance_file_write(self->instances.events, "events/syscalls/filter",
					    filter);
}

struct launch {
	struct dsu_ftrace *ftrace;
	sem_t ready;
};

/*
 * This goes by the clock and does not poll. Before Linux 6.1 any one event ends a poll, and the
 * wake-up may be such an event.
 */
static void *run_thread(void *context)
{
	struct launch *launch = context;
	struct dsu_ftrace *self = launch->ftrace;
	int64_t pause = SHORTEST_PAUSE_NS, last = dsu_now_ns();

	pthread_setname_np(pthread_self(), THREAD_NAME);
	hide_own_syscalls(self);
	sem_post(&launch->ready);
	while (!sleep_until(self, last + pause)) {
		int64_t now = dsu_now_ns();
		uint64_t most = drain(self, !self->drain.is_flight_recorder, now);
		double fitting = (double)(now - last) * (double)self->buffer_size / HEADROOM /
				 (double)MAX(most, 1);

		pause = MIN(2 * pause, DSU_FTRACE_PERIOD_MS * NSEC_PER_MSEC);
		pause = MAX((int64_t)MIN(fitting, (double)pause), SHORTEST_PAUSE_NS);
		self->drained_until = last = now;
	}
	return NULL;
}

static struct dsu_error *start_thread(struct dsu_ftrace *self)
{
	struct launch launch = { .ftrace = self };
	int errnum;

	sem_init(&launch.ready, false, 0);
	errnum = pthread_create(&self->thread, NULL, run_thread, &launch);
	self->has_thread = !errnum;
	if (self->has_thread)
		TEMP_FAILURE_RETRY(sem_wait(&launch.ready));
	sem_destroy(&launch.ready);
	return errnum ? dsu_fail_errno(errnum, "ftrace: cannot start a thread") : NULL;
}

static void stop_thread(struct dsu_ftrace *self)
{
	if (!self->has_thread)
		return;
	sem_post(&self->quit);
	pthread_join(self->thread, NULL);
	self->has_thread = false;
}

static struct dsu_error *require_kernels_clock(void)
{
	/* "monotonic SECONDS NANOSECONDS" */
	__autofree char *offset = dsu_read_line("/proc/self", "timens_offsets");

	if (!offset || !strpbrk(offset, "123456789"))
		return NULL;
	return dsu_fail(
		DSU_ERROR_INVALID,
		"ftrace: the clock of this time namespace is not the kernel's, so events would "
		"be misplaced; record from outside it");
}

static struct dsu_error *size_buffers(struct dsu_ftrace *self)
{
	char kilobytes[24];

	sprintf(kilobytes, "%" PRIu64, self->buffer_size / 1024);
	if (tracefs_instance_file_write(self->instances.events, "buffer_size_kb", kilobytes) >= 0)
		return NULL;
	if (errno != ENOMEM)
		return dsu_ftrace_failure(self->instances.events, "buffer_size_kb", errno);
	return dsu_fail(
		DSU_ERROR_SYSTEM,
		"ftrace: the kernel cannot spare %s for each CPU; lower --kernel-buffer-size",
		dsu_size_label(self->buffer_size).text);
}

/* There is a folder for each CPU that could ever come online. */
static struct dsu_error *open_cpus(struct dsu_ftrace *self)
{
	unsigned int count = 0;
	char folder[32];

	do
		sprintf(folder, "per_cpu/cpu%u", ++count);
	while (tracefs_dir_exists(self->instances.events, folder));
	self->cpus = calloc(count, sizeof(*self->cpus));
	if (!self->cpus)
		return dsu_no_memory();
	self->cpu_count = count;
	for (unsigned int i = 0; i < count; i++)
		DSU_TRY(dsu_ftrace_cpu_open(&self->cpus[i], &self->drain, i));
	return NULL;
}

static struct dsu_error *write_session(struct dsu_ftrace *self)
{
	__autofree char *boot_id = dsu_read_line("/proc/sys/kernel/random", "boot_id");
	struct dsu_ftrace_session session = {
		.version = DSU_FTRACE_VERSION,
		.long_size = self->page.long_size,
		.is_flight_recorder = self->drain.is_flight_recorder,
		.subbuffer_size = self->page.capacity,
		.cpus = self->cpu_count,
		.realtime_offset_ns = dsu_measure_epoch_offset(),
	};
	struct utsname host;

	if (!boot_id)
		return dsu_fail(DSU_ERROR_SYSTEM, "cannot read this boot's id; mount /proc");
	if (getrandom(session.id, sizeof(session.id), 0) < 0 || uname(&host))
		return dsu_fail_errno(errno, "cannot describe this host");
	snprintf(session.boot_id, sizeof(session.boot_id), "%s", boot_id);
	snprintf(session.hostname, sizeof(session.hostname), "%s", host.nodename);
	snprintf(session.release, sizeof(session.release), "%s", host.release);
	snprintf(session.kernel_version, sizeof(session.kernel_version), "%s", host.version);
	snprintf(session.machine, sizeof(session.machine), "%s", host.machine);
	dsu_ftrace_write(&self->metadata, DSU_FTRACE_SESSION, &session, sizeof(session));
	return NULL;
}

static struct dsu_error *begin_files(struct dsu_ftrace *self, struct dsu_folder *folder)
{
	__autofree char *header =
		tracefs_instance_file_read(self->instances.events, "events/header_page", NULL);

	if (!header)
		return dsu_ftrace_failure(self->instances.events, "events/header_page", errno);
	DSU_TRY(dsu_ftrace_page_init(&self->page, header));
	DSU_TRY(dsu_folder_create_subfolder(folder, DSU_FTRACE_FOLDER));
	DSU_TRY(open_cpus(self));
	DSU_TRY(dsu_ftrace_create(&self->metadata, &self->output, DSU_FTRACE_METADATA));
	DSU_TRY(write_session(self));
	dsu_ftrace_write(&self->metadata, DSU_FTRACE_HEADER_PAGE, header, strlen(header));
	return NULL;
}

/* Each CPU's file, the metadata and the kprobes' misses may need one more block at the end. */
static struct dsu_error *set_size_limit(struct dsu_ftrace *self, uint64_t limit)
{
	uint64_t last_blocks = (self->cpu_count + 2) * sizeof(struct dsu_ftrace_block);
	uint64_t least =
		self->output.size + last_blocks + LAST_NAMES_SIZE + 2ULL * self->page.capacity;

	if (limit < least)
		return dsu_fail(
			DSU_ERROR_INVALID,
			"--max-size: the kernel's share is %s, and its events' formats and its "
			"threads alone take %s; raise it",
			dsu_size_label(limit).text, dsu_size_label(least).text);
	self->names_limit = limit - last_blocks;
	self->drain.size_limit = self->names_limit - LAST_NAMES_SIZE;
	return NULL;
}

/* The caller frees the failure. Nothing more is written. */
static struct dsu_error *copy_failure(const struct dsu_ftrace *self)
{
	const struct dsu_error *err = self->output.failure;

	return err ? dsu_fail(dsu_error_code(err), "%s", dsu_error_message(err)) : NULL;
}

struct dsu_error *dsu_ftrace_start(const struct dsu_record_plan *plan, struct dsu_folder *folder,
				   uint64_t size_limit, struct dsu_ftrace **out)
{
	struct dsu_ftrace *self = *out = malloc(sizeof(*self));

	if (!self)
		return dsu_no_memory();
	*self = (struct dsu_ftrace){
		.output.folder = dsu_format("%s/" DSU_FTRACE_FOLDER, folder->path),
		.drain = { .output = &self->output,
			   .page = &self->page,
			   .is_flight_recorder = plan->flight_size },
		.buffer_size = dsu_plan_kernel_buffer_size(&plan->lttng),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.switching = PTHREAD_MUTEX_INITIALIZER,
	};
	sem_init(&self->quit, false, 0);
	DSU_TRY(self->output.folder ? require_kernels_clock() : dsu_no_memory());
	DSU_TRY(dsu_ftrace_make_instances(&self->instances));
	self->drain.instance = self->instances.events;
	DSU_TRY(size_buffers(self));
	DSU_TRY(begin_files(self, folder));
	DSU_TRY(dsu_ftrace_add_events(&self->instances, &plan->lttng, &self->metadata));
	DSU_TRY(dsu_ftrace_threads_open(&self->instances, self->cpu_count, &self->page,
					&self->output, &self->threads));
	DSU_TRY(copy_failure(self));
	DSU_TRY(set_size_limit(self, size_limit ?: UINT64_MAX));
	self->drain.size_of_enabled = dsu_ftrace_size_of_enabled(self->instances.events);
	DSU_TRY(start_thread(self));
	self->early_probe_misses = dsu_ftrace_missed_probes(&self->instances);
	DSU_TRY(dsu_ftrace_set(self->instances.events, "tracing_on", "1"));
	pthread_mutex_lock(&self->switching);
	self->is_on = true;
	pthread_mutex_unlock(&self->switching);
	return NULL;
}

struct dsu_ftrace_progress dsu_ftrace_progress(const struct dsu_ftrace *self)
{
	return (struct dsu_ftrace_progress){ self->events,	  self->lost,	 self->size,
					     self->drained_until, self->is_full, self->has_failed };
}

/* The last pages may have events of threads that are younger than the dump. */
static void write_last_names(struct dsu_ftrace *self, int64_t until)
{
	pthread_mutex_lock(&self->lock);
	dsu_ftrace_threads_follow(self->threads, until);
	dsu_ftrace_threads_write(self->threads, self->names_limit);
	pthread_mutex_unlock(&self->lock);
}

void dsu_ftrace_dump(struct dsu_ftrace *self)
{
	drain(self, true, dsu_now_ns());
	write_last_names(self, dsu_now_ns());
}

static void close_files(struct dsu_ftrace *self)
{
	for (unsigned int i = 0; i < self->cpu_count; i++)
		dsu_ftrace_cpu_close(&self->cpus[i]);
	dsu_ftrace_threads_close(self->threads);
	self->threads = NULL;
}

struct dsu_error *dsu_ftrace_stop(struct dsu_ftrace *self)
{
	uint64_t misses;

	dsu_ftrace_switch_off(self);
	misses = dsu_ftrace_missed_probes(&self->instances);
	self->probe_misses = misses - MIN(misses, self->early_probe_misses);
	stop_thread(self);
	dsu_ftrace_fail(&self->output, dsu_ftrace_set(self->instances.threads, "tracing_on", "0"));
	if (!self->drain.is_flight_recorder) {
		drain(self, true, DSU_NEVER);
		write_last_names(self, DSU_NEVER);
	}
	if (self->ended_unseen ||
	    (!self->drain.was_cleared &&
	     dsu_ftrace_size_of_enabled(self->instances.events) < self->drain.size_of_enabled))
		mark_stop(self);
	for (unsigned int i = 0; i < self->cpu_count; i++)
		dsu_ftrace_cpu_end(&self->cpus[i], i ? 0 : self->probe_misses);
	self->names_were_missed = dsu_ftrace_threads_were_missed(self->threads);
	close_files(self);
	dsu_ftrace_write(&self->metadata, DSU_FTRACE_END, NULL, 0);
	dsu_ftrace_close_file(&self->metadata);
	return copy_failure(self);
}

void dsu_ftrace_summarise(const struct dsu_ftrace *self)
{
	const struct dsu_ftrace_drain *counts = &self->drain;
	char left_out[48] = "";

	if (self->output.failure)
		return;
	if (counts->is_full)
		dsu_say("ftrace: --max-size is reached");
	if (counts->skipped)
		sprintf(left_out, ", %" PRIu64 " left out", counts->skipped);
	dsu_say("ftrace: %" PRIu64 " events, %" PRIu64 " lost%s%s, %s%s", counts->events,
		counts->lost, counts->was_cleared || self->was_stopped ? " and perhaps more" : "",
		left_out, dsu_size_label(self->output.size).text,
		counts->lost > self->probe_misses ? "; raise --kernel-buffer-size" : "");
	if (self->probe_misses)
		dsu_say("ftrace: %" PRIu64 " of the lost are hits of a kprobe that interrupted "
			"another's; probe fewer places at once",
			self->probe_misses);
	if (counts->was_cleared)
		dsu_say("ftrace: the kernel emptied the buffers, as it does when a traced module is "
			"unloaded or another tool resets them");
	if (self->was_stopped)
		dsu_say("ftrace: another tool stopped our instance, or some of its events went away");
	if (self->names_were_missed)
		dsu_say("ftrace: news of some threads was lost, so they may lack their names");
	if (counts->is_flight_recorder && counts->skipped)
		dsu_say("ftrace: a dump holds only the last --kernel-buffer-size of each CPU");
}

void dsu_ftrace_close(struct dsu_ftrace *self)
{
	if (!self)
		return;
	stop_thread(self);
	close_files(self);
	dsu_ftrace_close_file(&self->metadata);
	dsu_say_error(dsu_ftrace_remove_instances(&self->instances));
	dsu_ftrace_page_free(&self->page);
	dsu_error_free(self->output.failure);
	sem_destroy(&self->quit);
	free(self->output.blocks.items);
	free(self->output.folder);
	free(self->cpus);
	free(self);
}
