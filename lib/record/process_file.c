// SPDX-License-Identifier: MIT
#include "record/process.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include "base/file.h"
#include "base/packer.h"
#include "catalog/catalog.h"

#define FAILURES_SAID 5
/* A file needs so much for its last samples, its end mark and its lines in the manifest. */
#define FILE_TRAILER_SIZE 2048
#define STREAM_TRAILER_SIZE (sizeof(struct dsu_chunk) + sizeof(struct dsu_block))
#define SAMPLES_KEPT 2
/* This is Linux's PROC_PID_INIT_INO. */
#define FIRST_PID_NAMESPACE 0xeffffffcU

struct dsu_process_file {
	struct dsu_process_commons *commons;
	pid_t pid;
	uint64_t recorder_pid_namespace, pid_namespace;
	char *program;
	bool is_needed, has_failed, has_ended, has_names;
	struct dsu_sink sink;
	/* So much of the sink has been added to the commons. */
	uint64_t counted_size, counted_streams;
	/* The catalogue holds only what has happened. So much of it is in the file. */
	dsu_bytes entries;
	size_t entries_written;
	/* These are the latest two, and until there is a file, all that its held blocks need. */
	DSU_VECTOR(struct dsu_capture_sample) samples;
	size_t held_blocks;
	/* These blocks are yet to be shown to the watcher. */
	dsu_bytes unwatched;
	struct dsu_process_names names;
};

struct dsu_held_process_block {
	TAILQ_ENTRY(dsu_held_process_block) later;
	struct dsu_process_file *file;
	struct dsu_block block;
};

static void add_to(uint64_t *total, uint64_t amount)
{
	__atomic_fetch_add(total, amount, __ATOMIC_RELAXED);
}

static void lock(struct dsu_process_commons *commons)
{
	if (commons->flight_size)
		pthread_mutex_lock(&commons->flight_lock);
}

static void unlock(struct dsu_process_commons *commons)
{
	if (commons->flight_size)
		pthread_mutex_unlock(&commons->flight_lock);
}

void dsu_processes_fail(struct dsu_process_commons *commons, struct dsu_error *err)
{
	if (err && __atomic_fetch_add(&commons->failures, 1, __ATOMIC_RELAXED) < FAILURES_SAID) {
		dsu_manifest_add_fault(&commons->folder->manifest, dsu_error_message(err));
		dsu_say("%s", dsu_error_message(err));
	}
	dsu_error_free(err);
}

/* The rings are drained on, so that the program does not wait. */
static void fail(struct dsu_process_file *file, struct dsu_error *err)
{
	if (file->has_failed)
		dsu_error_free(err);
	else
		dsu_processes_fail(file->commons, err);
	file->has_failed |= err != NULL;
}

static struct dsu_error *create(struct dsu_process_file *file)
{
	/* A process may exec itself, and ids are used again. */
	for (int attempt = 1;; attempt++) {
		__autofree char *suffix = attempt > 1 ? dsu_format("-%d", attempt) : NULL;
		__autofree char *name = dsu_format("%.200s-%d%s.dsu", basename(file->program),
						   file->pid, suffix ?: "");
		int errnum = name ? dsu_sink_open(&file->sink, file->commons->folder, name) :
				    ENOMEM;

		if (!errnum) {
			dsu_writer_spare_descriptor(&file->sink.writer, file->commons->folder->fd);
			return NULL;
		}
		if (errnum != EEXIST)
			return dsu_fail_errno(errnum, "%s/%s", file->commons->folder->path,
					      name ?: "");
	}
}

static struct dsu_capture_header header_of(const struct dsu_process_file *file)
{
	struct dsu_capture_header header = file->commons->header;

	header.number = file->pid;
	header.recorder_pid_namespace = file->recorder_pid_namespace;
	header.pid_namespace = file->pid_namespace;
	return header;
}

/* Gives whether there is a file to write to, and brings its catalogue up to date. */
static bool have_capture(struct dsu_process_file *file)
{
	struct dsu_writer *writer = &file->sink.writer;

	if (!writer->path && !file->has_failed) {
		struct dsu_capture_header header = header_of(file);

		fail(file, create(file));
		if (file->has_failed)
			return false;
		add_to(&file->commons->captures, 1);
		add_to(&file->commons->reserved, FILE_TRAILER_SIZE);
		dsu_writer_put(writer, DSU_CHUNK_HEADER, &header, sizeof(header));
		dsu_vector_for_each(sample, &file->samples)
			dsu_writer_put(writer, DSU_CHUNK_SAMPLE, sample, sizeof(*sample));
	}
	if (!file->has_failed && file->entries_written < file->entries.count)
		dsu_writer_put(writer, DSU_CHUNK_ENTRIES,
			       file->entries.items + file->entries_written,
			       file->entries.count - file->entries_written);
	file->entries_written = file->entries.count;
	return !file->has_failed;
}

/* Until the end, this includes the copy of the header and the catalogue that is yet to come. */
static void count_size(struct dsu_process_file *file)
{
	const struct dsu_sink *sink = &file->sink;
	uint64_t size = dsu_writer_size(&sink->writer) + sink->writer.vital.count;

	if (!sink->writer.path)
		return;
	add_to(&file->commons->written, size - file->counted_size);
	add_to(&file->commons->reserved,
	       (sink->streams.count - file->counted_streams) * STREAM_TRAILER_SIZE);
	file->counted_size = size;
	file->counted_streams = sink->streams.count;
}

/*
 * Reserves @size bytes, and gives how many of them fit. Once a block does not fit whole, the
 * recording is over for all.
 */
static uint64_t reserve(struct dsu_process_commons *commons, uint64_t size)
{
	uint64_t taken = __atomic_fetch_add(&commons->reserved, size, __ATOMIC_SEQ_CST) +
			 __atomic_load_n(&commons->written, __ATOMIC_SEQ_CST) +
			 2 * FILE_TRAILER_SIZE;
	uint64_t room = commons->size_limit - MIN(taken, commons->size_limit);

	if (!commons->size_limit)
		return size;
	if (room < size)
		return __atomic_exchange_n(&commons->is_full, true, __ATOMIC_RELAXED) ? 0 : room;
	return __atomic_load_n(&commons->is_full, __ATOMIC_RELAXED) ? 0 : size;
}

static void leave_out(struct dsu_process_file *file, const struct dsu_block *block)
{
	dsu_sink_leave_out(&file->sink, block);
	add_to(&file->commons->skipped, block->events + block->lost);
}

static void write_block(struct dsu_process_file *file, const struct dsu_block *block,
			const void *records)
{
	if (!have_capture(file))
		return;
	dsu_sink_put(&file->sink, block, records);
	add_to(&file->commons->events, block->events);
	add_to(&file->commons->lost, block->lost);
	count_size(file);
}

static void write_if_room(struct dsu_process_file *file, const struct dsu_block *block)
{
	uint64_t overhead = 3 * (file->entries.count - file->entries_written) +
			    (file->sink.writer.path ? 0 : FILE_TRAILER_SIZE);
	uint64_t needed = block->size + overhead, room = reserve(file->commons, needed);
	struct dsu_block head, rest;

	if (room == needed) {
		write_block(file, block, block + 1);
	} else if (dsu_block_cut(block, block + 1, room - MIN(room, overhead), &head, &rest)) {
		write_block(file, &head, block + 1);
		leave_out(file, &rest);
	} else {
		leave_out(file, block);
	}
	add_to(&file->commons->reserved, -needed);
}

/* Each note is a block with the counts at the gap's end, so that a reader meets the gap first. */
static void repeat_name(struct dsu_process_file *file, const struct dsu_block *next,
			const struct dsu_named_thread *named)
{
	uint32_t size = dsu_name_record_size(named);
	struct {
		struct dsu_block block;
		struct dsu_record record;
		struct dsu_named_thread named;
	} note = { *next,
		   { (uint32_t)DSU_ID_THREAD_NAME << DSU_RECORD_ID_SHIFT | size,
		     (uint32_t)next->first << DSU_RECORD_TIME_SHIFT },
		   *named };

	note.block.size = sizeof(note.block) + dsu_wire_size(size);
	note.block.last = note.block.first;
	note.block.events = note.block.lost = 0;
	write_if_room(file, &note.block);
}

static void write_with_names(struct dsu_process_file *file, const struct dsu_block *block)
{
	struct dsu_record_reader record = { .next = (const uint8_t *)(block + 1),
					    .end = (const uint8_t *)block + block->size };

	while (file->commons->flight_size && file->names.by_thread.count &&
	       dsu_record_next(&record)) {
		const struct dsu_named_thread *named =
			record.id == DSU_ID_THREAD ?
				dsu_process_names_due(&file->names, dsu_load32(record.payload),
						      block->first) :
				NULL;

		if (named)
			repeat_name(file, block, named);
	}
	write_if_room(file, block);
}

/* Keeps those from the last one before @time on, and at least the latest two. */
static void forget_samples(struct dsu_process_file *file, uint64_t time)
{
	size_t old = 0;

	while (file->samples.count - old > SAMPLES_KEPT &&
	       file->samples.items[old + 1].time <= time)
		old++;
	file->samples.count -= old;
	if (old)
		memmove(file->samples.items, file->samples.items + old,
			file->samples.count * sizeof(*file->samples.items));
}

static void close_file(struct dsu_process_file *file)
{
	if (file->is_needed)
		have_capture(file);
	if (file->sink.writer.path)
		fail(file, dsu_sink_end(&file->sink, &(struct dsu_capture_end){ 0 }));
	else
		add_to(&file->commons->unfiled, file->sink.skipped);
	add_to(&file->commons->written, dsu_writer_size(&file->sink.writer) - file->counted_size);
	dsu_sink_close(&file->sink);
	free(file->entries.items);
	free(file->samples.items);
	free(file->unwatched.items);
	dsu_process_names_free(&file->names);
	free(file->program);
	free(file);
}

/* A process that has ended stays in memory for its held blocks, and is charged to them. */
static size_t footprint(const struct dsu_process_file *file)
{
	return sizeof(*file) + file->entries.capacity;
}

static void release(struct dsu_process_commons *commons, struct dsu_held_process_block *held,
		    bool written)
{
	struct dsu_process_file *file = held->file;

	TAILQ_REMOVE(&commons->held, held, later);
	commons->held_size -= held->block.size;
	if (written) {
		write_with_names(file, &held->block);
		fail(file, dsu_writer_flush(&file->sink.writer));
	} else {
		leave_out(file, &held->block);
		forget_samples(file, held->block.first);
		file->names.settled_until = MAX(file->names.settled_until, held->block.last);
	}
	free(held);
	if (!--file->held_blocks && file->has_ended) {
		commons->held_size -= footprint(file);
		close_file(file);
	}
}

static void hold(struct dsu_process_file *file, const struct dsu_block *block)
{
	struct dsu_process_commons *commons = file->commons;
	struct dsu_held_process_block *held = malloc(offsetof(typeof(*held), block) + block->size);

	if (!held) {
		fail(file, dsu_no_memory());
		return;
	}
	held->file = file;
	memcpy((char *)held + offsetof(typeof(*held), block), block, block->size);
	TAILQ_INSERT_TAIL(&commons->held, held, later);
	commons->held_size += block->size;
	file->held_blocks++;
	while (commons->held_size > commons->flight_size)
		release(commons, TAILQ_FIRST(&commons->held), false);
}

void dsu_processes_dump(struct dsu_process_commons *commons, uint64_t time)
{
	lock(commons);
	commons->dump_time = MAX(commons->dump_time, time);
	for (struct dsu_held_process_block *held = TAILQ_FIRST(&commons->held), *next; held;
	     held = next) {
		next = TAILQ_NEXT(held, later);
		if (held->block.first <= commons->dump_time)
			release(commons, held, true);
	}
	unlock(commons);
}

/* The link is closed to us if the process has gone, or has made itself undumpable. */
static uint64_t pid_namespace_at(const char *link, uint64_t otherwise)
{
	struct stat st;

	if (stat(link, &st))
		return otherwise;
	return st.st_ino == FIRST_PID_NAMESPACE ? 0 : st.st_ino;
}

struct dsu_process_file *dsu_process_file_open(struct dsu_process_commons *commons, pid_t pid,
					       const char *program, bool is_needed)
{
	struct dsu_process_file *file = calloc(1, sizeof(*file));
	char link[32];

	if (file)
		file->program = strdup(program);
	if (!file || !file->program) {
		free(file);
		return NULL;
	}
	file->commons = commons;
	file->pid = pid;
	file->recorder_pid_namespace = pid_namespace_at("/proc/self/ns/pid", 0);
	snprintf(link, sizeof(link), "/proc/%d/ns/pid", pid);
	file->pid_namespace = pid_namespace_at(link, file->recorder_pid_namespace);
	file->is_needed = is_needed;
	file->names.settled_until = commons->flight_size ? 0 : UINT64_MAX;
	dsu_catalog_add_image(&file->entries, program, 0);
	return file;
}

uint32_t dsu_process_file_describe(struct dsu_process_file *file, uint32_t id)
{
	lock(file->commons);
	id = dsu_event_ids_describe(&file->commons->event_ids, id, &file->entries);
	unlock(file->commons);
	return id;
}

bool dsu_process_file_follow_name(struct dsu_process_file *file,
				  const struct dsu_named_thread *named, uint64_t time)
{
	bool is_needed;

	lock(file->commons);
	is_needed = dsu_process_names_take(&file->names, named, time);
	/* Without this a reader may go straight to a window, and need not look for names before it. */
	if (is_needed && !file->has_names &&
	    !dsu_catalog_add_meaning(&file->entries, "dsu:thread_name", "thread_name"))
		fail(file, dsu_no_memory());
	file->has_names |= is_needed;
	unlock(file->commons);
	return is_needed;
}

void dsu_process_file_put_sample(struct dsu_process_file *file, struct dsu_capture_sample sample)
{
	lock(file->commons);
	if (!dsu_vector_push(&file->samples, sample))
		fail(file, dsu_no_memory());
	if (file->sink.writer.path)
		dsu_writer_put(&file->sink.writer, DSU_CHUNK_SAMPLE, &sample, sizeof(sample));
	if (file->sink.writer.path || !file->held_blocks)
		forget_samples(file, UINT64_MAX);
	count_size(file);
	unlock(file->commons);
}

/* A trigger must be seen while the flight recorder still holds it, so this thread does the work. */
static void show_to_watcher(struct dsu_process_file *file)
{
	struct dsu_process_commons *commons = file->commons;
	struct dsu_process_batch batch = { .header = header_of(file),
					   .catalog = &file->entries,
					   .blocks = &file->unwatched };
	uint64_t trigger_time = 0;

	lock(commons);
	batch.samples[0] =
		file->samples.items[file->samples.count - MIN(file->samples.count, SAMPLES_KEPT)];
	unlock(commons);
	batch.samples[1] = dsu_process_clock_sample(commons->settings.counts_cycles);
	fail(file, dsu_watcher_look_at_process(commons->watcher, &batch, &trigger_time));
	file->unwatched.count = 0;
	if (trigger_time)
		dsu_processes_dump(commons, trigger_time);
}

static void keep_for_watcher(struct dsu_process_file *file, const struct dsu_block *block)
{
	struct dsu_watcher *watcher = file->commons->watcher;

	if (dsu_watcher_is_interested(watcher) &&
	    !dsu_bytes_append(&file->unwatched, block, block->size))
		fail(file, dsu_no_memory());
}

void dsu_process_file_put_block(struct dsu_process_file *file, const struct dsu_block *block)
{
	struct dsu_process_commons *commons = file->commons;

	keep_for_watcher(file, block);
	/* Other processes could push a trigger out of the flight recorder while a batch gathers. */
	if (file->unwatched.count >= (commons->flight_size ? 1 : DSU_WATCH_BATCH_MAX))
		show_to_watcher(file);
	lock(commons);
	if (commons->flight_size && block->first > commons->dump_time)
		hold(file, block);
	else
		write_with_names(file, block);
	unlock(commons);
}

void dsu_process_file_put_notice(struct dsu_process_file *file, const struct dsu_block *block)
{
	keep_for_watcher(file, block);
	lock(file->commons);
	write_block(file, block, block + 1);
	unlock(file->commons);
}

void dsu_process_file_put_garbage(struct dsu_process_file *file, uint64_t bytes)
{
	lock(file->commons);
	if (have_capture(file))
		dsu_writer_put(&file->sink.writer, DSU_CHUNK_GARBAGE, &bytes, sizeof(bytes));
	unlock(file->commons);
}

void dsu_process_file_flush(struct dsu_process_file *file)
{
	if (file->unwatched.count)
		show_to_watcher(file);
	lock(file->commons);
	fail(file, dsu_writer_flush(&file->sink.writer));
	unlock(file->commons);
}

void dsu_process_file_end(struct dsu_process_file *file)
{
	struct dsu_process_commons *commons = file->commons;

	if (file->unwatched.count)
		show_to_watcher(file);
	lock(commons);
	file->has_ended = true;
	if (file->held_blocks)
		commons->held_size += footprint(file);
	else
		close_file(file);
	unlock(commons);
}

void dsu_processes_finish(struct dsu_process_commons *commons)
{
	struct dsu_block gap = { .magic = DSU_BLOCK_MAGIC,
				 .size = sizeof(gap),
				 .generation = DSU_PROCESS_GENERATION,
				 .flags = DSU_BLOCK_AFTER_GAP };
	struct dsu_process_file *others;
	struct dsu_capture_sample now;

	while (!TAILQ_EMPTY(&commons->held))
		release(commons, TAILQ_FIRST(&commons->held), false);
	if (!commons->unfiled)
		return;
	others = dsu_process_file_open(commons, 0, "others", true);
	if (!others) {
		dsu_processes_fail(commons, dsu_no_memory());
		return;
	}
	now = dsu_process_clock_sample(commons->settings.counts_cycles);
	gap.first = gap.last = now.time;
	gap.events_before = commons->unfiled;
	dsu_process_file_put_sample(others, now);
	write_block(others, &gap, NULL);
	close_file(others);
}
