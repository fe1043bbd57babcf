// SPDX-License-Identifier: MIT
#include "record/process.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>
#include "base/descriptors.h"
#include "base/file.h"
#include "base/packer.h"
#include "record/descendants.h"
#include "record/untraced.h"

#define FLUSH_PERIOD_NS (40 * NSEC_PER_MSEC)
#define SAMPLE_PERIOD_NS (250 * NSEC_PER_MSEC)
/* A copy of a fixed length takes no call. */
#define SHORT_PAYLOAD 16
/* Under a limit on the size of files, rings are made smaller until so many fit. */
#define RINGS_WANTED 64
#define RING_SIZE_MIN (16 * 1024)

struct stream {
	struct dsu_process *process;
	struct dsu_ring *ring;
	uint32_t tail, thread;
	uint64_t time;
	struct dsu_packer packer;
};

struct dsu_process {
	struct dsu_process_commons *commons;
	pid_t pid;
	char *program;
	struct dsu_process *predecessor;
	struct dsu_process_file *file;
	struct dsu_shared *shared;
	/* This maps the first page of the next ring, so that no descriptor is needed for the rest. */
	void *next_ring;
	pthread_t thread;
	/* These are atomic. */
	bool ending, over;
	uint64_t flushes_done;

	DSU_VECTOR(struct stream *) streams;
	uint64_t unplaced, start_time;
	bool described[DSU_ID_LOADER + 1];
};

static size_t mapped_size_of_ring(const struct dsu_process *process)
{
	return dsu_ring_extent(process->commons->settings.ring_size) + DSU_PAGE_SIZE;
}

static void write_block(struct dsu_packer *packer)
{
	dsu_process_file_put_block(container_of(packer, struct stream, packer)->process->file,
				   &packer->block);
}

static bool add_stream(struct dsu_process *process)
{
	size_t size = mapped_size_of_ring(process);
	void *ring = mremap(process->next_ring, 0, size, MREMAP_MAYMOVE);
	struct stream *stream = ring == MAP_FAILED ? NULL : calloc(1, sizeof(*stream));

	if (!stream || !dsu_vector_push(&process->streams, stream)) {
		free(stream);
		if (ring != MAP_FAILED)
			munmap(ring, size);
		return false;
	}
	process->next_ring = (char *)ring + size - DSU_PAGE_SIZE;
	stream->process = process;
	stream->ring = ring;
	stream->time = process->start_time;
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
		id = dsu_process_file_describe(process->file, id);
	}
}

static void put_name(struct stream *stream, const struct dsu_named_thread *named)
{
	if (!dsu_process_file_follow_name(stream->process->file, named, stream->time))
		return;
	if (*named->name)
		put(stream, DSU_ID_THREAD_NAME, named, dsu_name_record_size(named));
	else
		put(stream, DSU_ID_THREAD_END, named, sizeof(named->thread));
}

/* A ring goes to another thread only once its thread has ended. */
static void change_thread(struct stream *stream, uint32_t thread)
{
	struct dsu_named_thread ended = { .thread = stream->thread };

	stream->thread = thread;
	if (ended.thread && ended.thread != thread)
		put_name(stream, &ended);
}

static void take_entry(struct stream *stream, uint32_t id, const uint8_t *shared, uint32_t size)
{
	struct dsu_process *process = stream->process;
	uint8_t payload[DSU_RECORD_PAYLOAD_MAX];
	struct dsu_named_thread named;

	memcpy(payload, shared, size);
	if (id == DSU_ID_THREAD && size == sizeof(uint32_t)) {
		change_thread(stream, dsu_load32(payload));
	} else if (id == DSU_ID_THREAD_NAME && size == sizeof(named)) {
		memcpy(&named, payload, size);
		named.name[sizeof(named.name) - 1] = '\0';
		put_name(stream, &named);
	} else if (id == DSU_ID_LOST && size == sizeof(struct dsu_wire_lost)) {
		put_loss(stream, dsu_load64(payload));
	} else if (id == DSU_ID_STALL) {
		__atomic_fetch_add(&process->commons->stalls, 1, __ATOMIC_RELAXED);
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
	if (head != stream->tail)
		dsu_process_file_put_garbage(stream->process->file, head - stream->tail);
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

	while (process->streams.count < MIN(MAX(rings, 1), process->commons->settings.rings_max)) {
		if (add_stream(process))
			continue;
		dsu_processes_fail(process->commons,
				   dsu_fail(DSU_ERROR_SYSTEM,
					    "process %d: there is no memory for its rings; lower "
					    "--thread-buffer-size, or raise ulimit -v",
					    process->pid));
		dsu_process_ask_to_end(process);
		break;
	}
	dsu_vector_for_each(stream, &process->streams)
		drain(*stream);
	if (process->streams.count)
		put_loss(process->streams.items[0], unplaced - process->unplaced);
	process->unplaced = unplaced;
}

static void take_sample(struct dsu_process *process)
{
	dsu_process_file_put_sample(
		process->file, dsu_process_clock_sample(process->commons->settings.counts_cycles));
}

static void close_blocks(struct dsu_process *process)
{
	dsu_vector_for_each(stream, &process->streams)
		dsu_packer_close(&(*stream)->packer);
}

static void end_capture(struct dsu_process *process)
{
	__atomic_store_n(&process->shared->closed, true, __ATOMIC_RELAXED);
	drain_all(process);
	dsu_vector_for_each(stream, &process->streams)
		put_loss(*stream, (*stream)->ring->lost);
	close_blocks(process);
	take_sample(process);
	dsu_process_file_end(process->file);
	process->file = NULL;
	if (__atomic_load_n(&process->shared->held, __ATOMIC_RELAXED) > 0)
		dsu_untraced_note(
			process->commons->untraced, process->pid, process->program,
			"its last events were still inside a library such as CUPTI, which hands them over at exit()");
}

static void *follow(void *context)
{
	const struct timespec period = { .tv_nsec = FLUSH_PERIOD_NS };
	struct dsu_process *process = context;
	int64_t flushed = dsu_now_ns(), sampled = flushed;

	/* The captures of one id are numbered in the order in which they are made. */
	if (process->predecessor)
		dsu_process_finish(process->predecessor);
	for (;;) {
		uint64_t wanted;
		bool is_asked;
		int64_t now;

		syscall(SYS_futex, &process->shared->doorbell, FUTEX_WAIT, 0, &period);
		__atomic_store_n(&process->shared->doorbell, 0, __ATOMIC_SEQ_CST);
		if (__atomic_load_n(&process->ending, __ATOMIC_SEQ_CST))
			break;
		wanted = __atomic_load_n(&process->commons->flushes_wanted, __ATOMIC_SEQ_CST);
		is_asked = wanted != process->flushes_done;
		drain_all(process);
		now = dsu_now_ns();
		if (now - flushed < FLUSH_PERIOD_NS && !is_asked)
			continue;
		if (kill(process->pid, 0) && errno == ESRCH)
			break;
		close_blocks(process);
		if (now - sampled >= SAMPLE_PERIOD_NS || is_asked) {
			take_sample(process);
			sampled = now;
		}
		dsu_process_file_flush(process->file);
		__atomic_store_n(&process->flushes_done, wanted, __ATOMIC_RELEASE);
		flushed = now;
	}
	end_capture(process);
	__atomic_store_n(&process->over, true, __ATOMIC_RELEASE);
	return NULL;
}

static void free_process(struct dsu_process *process)
{
	dsu_vector_for_each(stream, &process->streams) {
		munmap((*stream)->ring, mapped_size_of_ring(process));
		free(*stream);
	}
	if (process->shared)
		munmap(process->shared, 2 * DSU_PAGE_SIZE);
	if (process->file)
		dsu_process_file_end(process->file);
	free(process->streams.items);
	free(process->program);
	free(process);
}

static size_t memory_size(uint32_t ring_size, uint32_t rings)
{
	return 2 * DSU_PAGE_SIZE + rings * dsu_ring_extent(ring_size);
}

void dsu_process_commons_set_rings(struct dsu_process_commons *commons, uint64_t wanted_size)
{
	struct dsu_shared *settings = &commons->settings;
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };

	getrlimit(RLIMIT_FSIZE, &limit);
	settings->ring_size = wanted_size;
	settings->rings_max = DSU_PROCESS_STREAMS;
	while (settings->ring_size > RING_SIZE_MIN &&
	       memory_size(settings->ring_size, RINGS_WANTED) > limit.rlim_cur)
		settings->ring_size /= 2;
	while (settings->rings_max > 1 &&
	       memory_size(settings->ring_size, settings->rings_max) > limit.rlim_cur)
		settings->rings_max--;
}

char *dsu_program_of(pid_t pid)
{
	__autofree char *link = dsu_format("/proc/%d/exe", pid);
	char path[PATH_MAX];
	ssize_t length = link ? readlink(link, path, sizeof(path)) : -1;
	struct dsu_process_status status;

	if (length > 0)
		return strndup(path, length);
	/* The link is closed to us if the process has made itself undumpable. */
	return strdup(dsu_process_status(pid, &status) && *status.name ? status.name : "process");
}

int dsu_share_memory(size_t size, size_t mapped, int *fd, void **start)
{
	void *memory = MAP_FAILED;
	int errnum;

	*fd = DSU_RETRY_FOR_DESCRIPTOR(memfd_create("dsutrace", MFD_CLOEXEC | MFD_ALLOW_SEALING));
	if (*fd >= 0 && !ftruncate(*fd, (off_t)size) && !fcntl(*fd, F_ADD_SEALS, F_SEAL_SHRINK))
		memory = mmap(NULL, mapped, PROT_READ | PROT_WRITE, MAP_SHARED, *fd, 0);
	if (memory != MAP_FAILED) {
		*start = memory;
		return 0;
	}
	errnum = errno;
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	return errnum ?: ENOMEM;
}

/* Gives 0 or an errno. The memory is sparse. */
static int set_up(struct dsu_process *process, bool is_first, int *memory)
{
	const struct dsu_shared *settings = &process->commons->settings;
	struct dsu_capture_sample first = dsu_process_clock_sample(settings->counts_cycles);
	int errnum = dsu_share_memory(memory_size(settings->ring_size, settings->rings_max),
				      2 * DSU_PAGE_SIZE, memory, (void **)&process->shared);

	if (errnum)
		return errnum;
	*process->shared = *settings;
	process->next_ring = (char *)process->shared + DSU_PAGE_SIZE;
	process->start_time = first.time;
	/* The first has a capture in any case, so that a recording can always be read. */
	process->program = dsu_program_of(process->pid);
	if (process->program)
		process->file = dsu_process_file_open(process->commons, process->pid,
						      process->program, is_first);
	if (!process->file)
		return ENOMEM;
	dsu_process_file_put_sample(process->file, first);
	return pthread_create(&process->thread, NULL, follow, process);
}

int dsu_process_start(struct dsu_process_commons *commons, pid_t pid, bool is_first,
		      struct dsu_process *predecessor, struct dsu_process **out, int *memory)
{
	struct dsu_process *process = calloc(1, sizeof(*process));
	int errnum;

	*memory = -1;
	if (!process)
		return ENOMEM;
	process->commons = commons;
	process->pid = pid;
	process->predecessor = predecessor;
	errnum = set_up(process, is_first, memory);
	if (errnum)
		free_process(process);
	else
		*out = process;
	return errnum;
}

pid_t dsu_process_id(const struct dsu_process *process)
{
	return process->pid;
}

bool dsu_process_is_over(const struct dsu_process *process)
{
	return __atomic_load_n(&process->over, __ATOMIC_ACQUIRE);
}

static void ring_doorbell(struct dsu_process *process)
{
	__atomic_store_n(&process->shared->doorbell, 1, __ATOMIC_SEQ_CST);
	wake(&process->shared->doorbell);
}

bool dsu_process_has_flushed(struct dsu_process *process)
{
	if (dsu_process_is_over(process) ||
	    __atomic_load_n(&process->flushes_done, __ATOMIC_ACQUIRE) ==
		    __atomic_load_n(&process->commons->flushes_wanted, __ATOMIC_RELAXED))
		return true;
	ring_doorbell(process);
	return false;
}

void dsu_process_ask_to_end(struct dsu_process *process)
{
	__atomic_store_n(&process->ending, true, __ATOMIC_SEQ_CST);
	ring_doorbell(process);
}

void dsu_process_finish(struct dsu_process *process)
{
	dsu_process_ask_to_end(process);
	pthread_join(process->thread, NULL);
	free_process(process);
}
