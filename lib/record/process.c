// SPDX-License-Identifier: MIT
#include "record/process.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/syscall.h>
#include <unistd.h>
#include "base/file.h"
#include "base/packer.h"
#include "catalog/catalog.h"
#include "record/say.h"

#define FLUSH_PERIOD_NS (40 * NSEC_PER_MSEC)
#define SAMPLE_PERIOD_NS (250 * NSEC_PER_MSEC)
/* A copy of a fixed length takes no call. */
#define SHORT_PAYLOAD 16
/* For the last clock samples and the end mark. */
#define TRAILER_SIZE 4096

struct stream {
	struct dsu_process *process;
	struct dsu_ring *ring;
	uint32_t tail, thread;
	uint64_t time;
	bool garbled;
	struct dsu_packer packer;
};

struct dsu_process {
	struct dsu_process_commons *commons;
	pid_t pid;
	char *program;
	int pidfd, memory;
	struct dsu_shared *shared;
	pthread_t thread;
	bool is_first, ending, over;

	DSU_VECTOR(struct stream *) streams;
	uint64_t unplaced;
	/* The file is made at the first event. */
	struct dsu_writer writer;
	bool has_failed;
	struct dsu_capture_sample first_sample;
	uint64_t accounted_size;
	/* The catalogue holds only what has happened. */
	dsu_bytes new_entries;
	bool described[DSU_ID_LOADER + 1];
};

static void add_to(uint64_t *total, uint64_t amount)
{
	__atomic_fetch_add(total, amount, __ATOMIC_RELAXED);
}

/* The rings are drained on, so that the program does not wait. */
static void fail(struct dsu_process *process, struct dsu_error *err)
{
	if (!err || process->has_failed) {
		dsu_error_free(err);
		return;
	}
	process->has_failed = true;
	__atomic_store_n(&process->commons->failed, true, __ATOMIC_RELAXED);
	dsu_say_error(err);
}

static struct dsu_error *create_file(struct dsu_process *process)
{
	/* A process may exec itself, and ids are used again. */
	for (int attempt = 1;; attempt++) {
		__autofree char *suffix = attempt > 1 ? dsu_format("-%d", attempt) : NULL;
		__autofree char *path = dsu_format("%s/%.200s-%d%s.dsu", process->commons->folder,
						   basename(process->program), process->pid,
						   suffix ?: "");
		int fd = path ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666) : -1;

		if (fd >= 0) {
			dsu_writer_init(&process->writer, fd, path);
			path = NULL;
			return NULL;
		}
		if (errno != EEXIST)
			return path ? dsu_fail_errno(errno, "%s", path) : dsu_no_memory();
	}
}

static void write_new_entries(struct dsu_process *process)
{
	if (process->new_entries.count)
		dsu_writer_put(&process->writer, DSU_CHUNK_PROBES, process->new_entries.items,
			       process->new_entries.count);
	process->new_entries.count = 0;
}

/* False if there is none to write to. */
static bool have_capture(struct dsu_process *process)
{
	struct dsu_capture_header header = process->commons->header;

	if (process->writer.path || process->has_failed)
		return !process->has_failed;
	fail(process, create_file(process));
	if (process->has_failed)
		return false;
	add_to(&process->commons->captures, 1);
	header.number = process->pid;
	dsu_writer_put(&process->writer, DSU_CHUNK_HEADER, &header, sizeof(header));
	dsu_writer_put(&process->writer, DSU_CHUNK_SAMPLE, &process->first_sample,
		       sizeof(process->first_sample));
	dsu_catalog_add_image(&process->new_entries, process->program, 0);
	write_new_entries(process);
	return true;
}

static void account_for_size(struct dsu_process *process)
{
	/* With the copy of the header and the catalogue that is yet to come. */
	uint64_t size = dsu_writer_size(&process->writer) + process->writer.vital.count;

	add_to(&process->commons->written, size - process->accounted_size);
	process->accounted_size = size;
}

/* Once one block does not fit, the recording is over for all. */
static bool is_full(struct dsu_process *process, uint32_t size)
{
	struct dsu_process_commons *commons = process->commons;
	uint64_t written = __atomic_load_n(&commons->written, __ATOMIC_RELAXED);

	if (commons->size_limit &&
	    written + size + 3 * process->new_entries.count + TRAILER_SIZE > commons->size_limit)
		__atomic_store_n(&commons->is_full, true, __ATOMIC_RELAXED);
	return __atomic_load_n(&commons->is_full, __ATOMIC_RELAXED);
}

static void write_block(struct dsu_packer *packer)
{
	struct dsu_process *process = container_of(packer, struct stream, packer)->process;
	struct dsu_process_commons *commons = process->commons;

	if (is_full(process, packer->block.size) || !have_capture(process))
		return;
	write_new_entries(process);
	dsu_writer_put_block(&process->writer, &packer->block, &packer->block + 1, 0);
	add_to(&commons->events, packer->block.events);
	add_to(&commons->lost, packer->block.lost);
	account_for_size(process);
}

static bool add_stream(struct dsu_process *process)
{
	size_t extent = dsu_ring_extent(process->commons->settings.ring_size);
	void *ring = mmap(NULL, extent, PROT_READ | PROT_WRITE, MAP_SHARED, process->memory,
			  (off_t)(DSU_PAGE_SIZE + process->streams.count * extent));
	struct stream *stream = ring == MAP_FAILED ? NULL : calloc(1, sizeof(*stream));

	if (!stream || !dsu_vector_push(&process->streams, stream)) {
		free(stream);
		if (ring != MAP_FAILED)
			munmap(ring, extent);
		return false;
	}
	stream->process = process;
	stream->ring = ring;
	stream->time = process->first_sample.time;
	dsu_packer_init(&stream->packer, process->streams.count - 1, UINT32_MAX, write_block);
	stream->packer.block.generation = DSU_PROCESS_GENERATION;
	return true;
}

static void put(struct stream *stream, uint32_t id, const void *payload, uint32_t size)
{
	dsu_packer_put(&stream->packer, stream->time, 0, stream->thread,
		       &(struct dsu_content){ id, size, payload });
}

static void put_loss(struct stream *stream, uint64_t count)
{
	if (count)
		put(stream, DSU_ID_LOST, &(struct dsu_wire_lost){ .count = count },
		    sizeof(struct dsu_wire_lost));
}

static void describe(struct dsu_process *process, uint32_t id)
{
	while (id && !process->described[id]) {
		process->described[id] = true;
		id = dsu_probes_describe(&process->commons->probes, id, &process->new_entries);
	}
}

static void take_entry(struct stream *stream, uint32_t id, const uint8_t *shared, uint32_t size)
{
	struct dsu_process *process = stream->process;
	uint8_t payload[DSU_RECORD_PAYLOAD_MAX];

	memcpy(payload, shared, size);
	if (id == DSU_ID_THREAD && size == sizeof(uint32_t)) {
		stream->thread = dsu_load32(payload);
	} else if (id == DSU_ID_LOST && size == sizeof(struct dsu_wire_lost)) {
		put_loss(stream, dsu_load64(payload));
	} else if (id == DSU_ID_STALL) {
		add_to(&process->commons->stalls, 1);
		put(stream, id, payload, size);
	} else if (id < DSU_ID_CONTROL) {
		describe(process, id);
		put(stream, id, payload, size);
	}
}

/*
 * As dsu_packer_put(), for as long as the events are small, known, and fit the open block: the
 * recorder must be quicker than the thread that it drains. Gives the new tail.
 */
static uint32_t take_run(struct stream *stream, const uint8_t *entries, uint32_t mask,
			 uint32_t head)
{
	struct dsu_packer *packer = &stream->packer;
	const bool *described = stream->process->described;
	uint32_t tail = stream->tail, used = packer->block.size, events = 0;
	uint64_t time = packer->block.last;

	if (!used || packer->threads[0] != stream->thread)
		return tail;
	while (head - tail >= dsu_entry_size(SHORT_PAYLOAD) &&
	       used <= DSU_BLOCK_MAX - sizeof(struct dsu_record) - SHORT_PAYLOAD) {
		const uint8_t *entry = entries + (tail & mask);
		uint32_t tag = dsu_load32(entry), size = tag & DSU_RECORD_PAYLOAD_MAX;
		uint64_t ticks = dsu_load64(entry + sizeof(tag));
		struct dsu_record record = { tag, (uint32_t)ticks << DSU_RECORD_TIME_SHIFT };

		if (size > SHORT_PAYLOAD || ticks - time > DSU_RECORD_GAP_MAX ||
		    !described[tag >> DSU_RECORD_ID_SHIFT])
			break;
		__builtin_prefetch(entry + 512);
		memcpy(packer->bytes + used, &record, sizeof(record));
		memcpy(packer->bytes + used + sizeof(record), entry + sizeof(struct dsu_ring_entry),
		       SHORT_PAYLOAD);
		used += dsu_wire_size(size);
		tail += dsu_entry_size(size);
		time = ticks;
		events++;
	}
	packer->block.size = used;
	packer->block.events += events;
	packer->block.last = time;
	stream->time = MAX(stream->time, time);
	return tail;
}

static void wake(uint32_t *futex)
{
	syscall(SYS_futex, futex, FUTEX_WAKE, INT_MAX, NULL);
}

/* A wild pointer of the program's may have written anything into the ring. */
static void drain(struct stream *stream)
{
	uint32_t ring_size = stream->process->commons->settings.ring_size;
	const uint8_t *entries = (const uint8_t *)stream->ring + DSU_PAGE_SIZE;
	/* Pairs with the thread's release of head. */
	uint32_t head = __atomic_load_n(&stream->ring->head, __ATOMIC_ACQUIRE);
	uint64_t garbage;

	while (head != stream->tail && head - stream->tail <= ring_size) {
		struct dsu_ring_entry entry;
		const uint8_t *at;
		uint32_t size;

		stream->tail = take_run(stream, entries, ring_size - 1, head);
		at = entries + (stream->tail & (ring_size - 1));
		memcpy(&entry, at, sizeof(entry));
		size = entry.tag & DSU_RECORD_PAYLOAD_MAX;
		if (dsu_entry_size(size) > head - stream->tail)
			break;
		/* The cycle counter may be read a little out of order. */
		stream->time = MAX(stream->time, entry.ticks);
		take_entry(stream, entry.tag >> DSU_RECORD_ID_SHIFT, at + sizeof(entry), size);
		stream->tail += dsu_entry_size(size);
	}
	garbage = head - stream->tail;
	if (garbage && have_capture(stream->process))
		dsu_writer_put(&stream->process->writer, DSU_CHUNK_GARBAGE, &garbage,
			       sizeof(garbage));
	stream->tail = head;
	/* Pairs with the thread's acquire of tail, and with its store to waiting. */
	__atomic_store_n(&stream->ring->tail, head, __ATOMIC_SEQ_CST);
	if (__atomic_load_n(&stream->ring->waiting, __ATOMIC_SEQ_CST)) {
		stream->ring->waiting = 0;
		wake(&stream->ring->tail);
	}
}

static void drain_all(struct dsu_process *process)
{
	uint32_t rings = __atomic_load_n(&process->shared->rings, __ATOMIC_ACQUIRE);
	uint64_t unplaced = __atomic_load_n(&process->shared->unplaced, __ATOMIC_RELAXED);

	while (process->streams.count < MIN(MAX(rings, 1), DSU_PROCESS_STREAMS)) {
		if (!add_stream(process)) {
			fail(process, dsu_no_memory());
			__atomic_store_n(&process->shared->closed, true, __ATOMIC_RELAXED);
			return;
		}
	}
	dsu_vector_for_each(stream, &process->streams)
		drain(*stream);
	put_loss(process->streams.items[0], unplaced - process->unplaced);
	process->unplaced = unplaced;
}

static void flush(struct dsu_process *process, bool with_sample)
{
	struct dsu_capture_sample sample;

	dsu_vector_for_each(stream, &process->streams)
		dsu_packer_close(&(*stream)->packer);
	if (!process->writer.path)
		return;
	if (with_sample) {
		sample = dsu_process_clock_sample(process->commons->settings.counts_cycles);
		dsu_writer_put(&process->writer, DSU_CHUNK_SAMPLE, &sample, sizeof(sample));
	}
	fail(process, dsu_writer_flush(&process->writer));
}

static void end_capture(struct dsu_process *process)
{
	__atomic_store_n(&process->shared->closed, true, __ATOMIC_RELAXED);
	drain_all(process);
	dsu_vector_for_each(stream, &process->streams) {
		struct dsu_packer *packer = &(*stream)->packer;

		put_loss(*stream, (*stream)->ring->lost);
		dsu_packer_close(packer);
		/* An empty block with the final counts lets a reader count a missing last one. */
		if (packer->block.events_before)
			dsu_packer_mark(packer, DSU_PROCESS_GENERATION, 0, (*stream)->time);
	}
	/* So that a recording can always be read. */
	if (process->is_first)
		have_capture(process);
	flush(process, true);
	if (!process->writer.path)
		return;
	dsu_writer_repeat_vital(&process->writer);
	dsu_writer_put(&process->writer, DSU_CHUNK_END, &(struct dsu_capture_end){ 0 },
		       sizeof(struct dsu_capture_end));
	fail(process, dsu_writer_flush(&process->writer));
}

static bool has_ended(struct dsu_process *process)
{
	return poll(&(struct pollfd){ .fd = process->pidfd, .events = POLLIN }, 1, 0) > 0;
}

static void *follow(void *context)
{
	const struct timespec period = { .tv_nsec = FLUSH_PERIOD_NS };
	struct dsu_process *process = context;
	int64_t flushed = dsu_now_ns(), sampled = flushed;

	for (;;) {
		int64_t now;

		syscall(SYS_futex, &process->shared->doorbell, FUTEX_WAIT, 0, &period);
		__atomic_store_n(&process->shared->doorbell, 0, __ATOMIC_SEQ_CST);
		if (__atomic_load_n(&process->ending, __ATOMIC_SEQ_CST))
			break;
		drain_all(process);
		now = dsu_now_ns();
		if (now - flushed < FLUSH_PERIOD_NS)
			continue;
		if (has_ended(process))
			break;
		flush(process, now - sampled >= SAMPLE_PERIOD_NS);
		sampled = now - sampled >= SAMPLE_PERIOD_NS ? now : sampled;
		flushed = now;
	}
	end_capture(process);
	__atomic_store_n(&process->over, true, __ATOMIC_RELAXED);
	return NULL;
}

static void free_process(struct dsu_process *process)
{
	dsu_vector_for_each(stream, &process->streams) {
		munmap((*stream)->ring, dsu_ring_extent(process->commons->settings.ring_size));
		free(*stream);
	}
	if (process->shared)
		munmap(process->shared, DSU_PAGE_SIZE);
	if (process->memory >= 0)
		close(process->memory);
	if (process->pidfd >= 0)
		close(process->pidfd);
	dsu_writer_close(&process->writer);
	free(process->streams.items);
	free(process->new_entries.items);
	free(process->program);
	free(process);
}

/* Gives 0 or an errno. The memory is sparse, and sealed so that it cannot shrink under us. */
static int set_up(struct dsu_process *process)
{
	const struct dsu_shared *settings = &process->commons->settings;
	size_t size =
		2 * DSU_PAGE_SIZE + DSU_PROCESS_STREAMS * dsu_ring_extent(settings->ring_size);
	__autofree char *link = dsu_format("/proc/%d/exe", process->pid);
	void *shared;

	process->program = (link ? realpath(link, NULL) : NULL) ?: strdup("process");
	process->memory = memfd_create("dsutrace", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	process->pidfd = process->memory < 0 ? -1 : pidfd_open(process->pid, 0);
	if (!process->program || process->pidfd < 0 || ftruncate(process->memory, (off_t)size) ||
	    fcntl(process->memory, F_ADD_SEALS, F_SEAL_SHRINK))
		return errno;
	shared = mmap(NULL, DSU_PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, process->memory, 0);
	if (shared == MAP_FAILED)
		return errno;
	process->shared = memcpy(shared, settings, sizeof(*settings));
	process->first_sample = dsu_process_clock_sample(settings->counts_cycles);
	return pthread_create(&process->thread, NULL, follow, process);
}

struct dsu_error *dsu_process_start(struct dsu_process_commons *commons, pid_t pid,
				    struct dsu_process **out, int *memory)
{
	struct dsu_process *process = calloc(1, sizeof(*process));
	int errnum;

	if (!process)
		return dsu_no_memory();
	process->commons = commons;
	process->pid = pid;
	process->is_first = !commons->started;
	errnum = set_up(process);
	if (errnum) {
		free_process(process);
		return dsu_fail_errno(errnum, "process %d runs untraced (see ulimit -a)", pid);
	}
	commons->started++;
	*out = process;
	*memory = process->memory;
	return NULL;
}

pid_t dsu_process_id(const struct dsu_process *process)
{
	return process->pid;
}

bool dsu_process_is_over(const struct dsu_process *process)
{
	return __atomic_load_n(&process->over, __ATOMIC_RELAXED);
}

void dsu_process_finish(struct dsu_process *process)
{
	__atomic_store_n(&process->ending, true, __ATOMIC_SEQ_CST);
	__atomic_store_n(&process->shared->doorbell, 1, __ATOMIC_SEQ_CST);
	wake(&process->shared->doorbell);
	pthread_join(process->thread, NULL);
	free_process(process);
}
