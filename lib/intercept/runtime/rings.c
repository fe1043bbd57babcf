// SPDX-License-Identifier: MIT
/* Giving threads their rings, and all that is rare on the way into one. */
#include <linux/futex.h>
#include <pthread.h>
#include "capture/format.h"
#include "runtime.h"

/* Of a ring, so that the recorder is woken long before it is full. */
#define SHARE_PER_DOORBELL 4
/* So many rings are tried for a thread that has ended, before a new one is made. */
#define HEIRLOOM_SEARCH 32
/* A recorder that lives but makes no room, as on a disk that hangs, is waited for so long. */
#define STALL_LIMIT_NS (30 * NSEC_PER_SEC)
/* What may have to precede an event: its thread, a loss and a stall. */
#define NOTES_SIZE 128

__thread struct dsu_thread_state dsu_self;
bool dsu_has_stopped;
/* A child that could not attach stamps its report with the same clock. */
static bool counts_cycles;

/* A fork leaves the child all zeroes, however it is made, so the child attaches for itself. */
static struct process {
	uint32_t lock;
	pid_t pid;
	bool has_tried;
	struct dsu_shared *shared;
	/* A mapping of the first page of the next ring, from which the rest is mapped. */
	void *next_ring;
	uint32_t rings, searched;
	struct dsu_cursor cursors[DSU_PROCESS_STREAMS];
} * process;

static uint64_t lock_process(void)
{
	uint64_t all = ~0ULL, before = 0;

	dsu_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof(all));
	while (__atomic_exchange_n(&process->lock, 1, __ATOMIC_ACQUIRE))
		dsu_syscall(SYS_futex, &process->lock, FUTEX_WAIT_PRIVATE, 1);
	return before;
}

static void unlock_process(uint64_t signals)
{
	__atomic_store_n(&process->lock, 0, __ATOMIC_RELEASE);
	dsu_syscall(SYS_futex, &process->lock, FUTEX_WAKE_PRIVATE, 1);
	dsu_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &signals, 0, sizeof(signals));
}

static void *map_descriptor(int fd, size_t size)
{
	return dsu_mapped(dsu_syscall(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd));
}

static void map_descriptors(const int *fds, size_t count, void *unused)
{
	(void)unused;
	process->shared = map_descriptor(fds[0], 2 * DSU_PAGE_SIZE);
	if (count > 1)
		dsu_family = map_descriptor(fds[1], sizeof(*dsu_family));
	while (count)
		dsu_syscall(SYS_close, fds[--count]);
}

static void map_shared(void)
{
	struct dsu_question question = { .kind = dsu_family ? DSU_REQUEST_ATTACH : DSU_REQUEST_JOIN,
					 .take_descriptors = map_descriptors };
	long error = dsu_recording_is_over() ? -ESHUTDOWN : dsu_ask(&question);

	process->pid = dsu_syscall(SYS_getpid);
	dsu_inheritance = dsu_inheritance ?: question.body;
	if (!error && (!process->shared || !dsu_family))
		error = -ENOMEM;
	if (error)
		process->shared = NULL;
	else
		process->next_ring = (char *)process->shared + DSU_PAGE_SIZE;
	/* The recorder knows by itself of a program that it has not answered or has refused. */
	if (error && (dsu_family || error == -ENOMEM) && error != -EUSERS)
		dsu_report_untraced(dsu_explain_failure(error));
}

const struct dsu_shared *dsu_attach(void)
{
	if (!process || dsu_has_stopped)
		return NULL;
	if (!__atomic_load_n(&process->has_tried, __ATOMIC_ACQUIRE)) {
		uint64_t signals = lock_process();

		if (!process->has_tried)
			map_shared();
		__atomic_store_n(&process->has_tried, true, __ATOMIC_RELEASE);
		unlock_process(signals);
	}
	if (!process->shared || __atomic_load_n(&process->shared->closed, __ATOMIC_RELAXED))
		return NULL;
	return process->shared;
}

/* At once, since the child may give up the rights or the view of the files that this needs. */
static void attach_child(void)
{
	dsu_attach();
}

/* Linked with -z initfirst: no other constructor has run, and so there is no second thread. */
static __attribute__((constructor)) void start(int argc, char **argv, char **environment)
{
	const struct dsu_shared *shared;

	(void)argc, (void)argv;
	dsu_find_next_functions();
	dsu_note_program();
	dsu_find_recorder(environment);
	dsu_drop_library_descriptors(environment);
	process = dsu_allocate(sizeof(*process));
	if (process && dsu_syscall(SYS_madvise, process, sizeof(*process), MADV_WIPEONFORK))
		process = NULL;
	if (!process)
		dsu_report_untraced(dsu_explain_failure(-ENOMEM));
	shared = dsu_attach();
	if (!shared)
		return;
	counts_cycles = shared->counts_cycles;
	dsu_clear_own_name();
	pthread_atfork(NULL, NULL, attach_child);
	dsu_follow_execs();
	if (shared->has_functions)
		dsu_patch_objects();
}

void dsu_stop_tracing(const char *reason)
{
	if (dsu_has_stopped)
		return;
	dsu_report_untraced(reason);
	dsu_has_stopped = dsu_may_not_ask = true;
	for (uint32_t i = 0; process && i < process->rings; i++)
		process->cursors[i].is_quick = false;
}

void dsu_count_unplaced(unsigned int events)
{
	if (events && dsu_attach())
		__atomic_fetch_add(&process->shared->unplaced, events, __ATOMIC_RELAXED);
}

static uint32_t rings_max(void)
{
	return MIN(process->shared->rings_max, DSU_PROCESS_STREAMS);
}

/* A destructor would come before a thread's last events, so rings are taken from the dead. */
static struct dsu_cursor *inherit_ring(void)
{
	for (uint32_t i = 0; i < process->rings; i++) {
		struct dsu_cursor *cursor = &process->cursors[process->searched++ % process->rings];

		if (i == HEIRLOOM_SEARCH && process->rings < rings_max())
			break;
		if (cursor->thread < DSU_FIRST_TRACK &&
		    dsu_syscall(SYS_tkill, cursor->thread, 0) == -ESRCH)
			return cursor;
	}
	return NULL;
}

static struct dsu_cursor *new_ring(void)
{
	size_t extent = dsu_ring_extent(process->shared->ring_size);
	struct dsu_cursor *cursor = &process->cursors[process->rings];
	uint8_t *memory;

	if (process->rings >= rings_max())
		return NULL;
	/* An old size of 0 maps more of the same file, for which we have no descriptor. */
	memory = dsu_mapped(dsu_syscall(SYS_mremap, process->next_ring, 0, extent + DSU_PAGE_SIZE,
					MREMAP_MAYMOVE));
	if (!memory)
		return NULL;
	process->next_ring = memory + extent;
	cursor->ring = (struct dsu_ring *)memory;
	cursor->entries = memory + DSU_PAGE_SIZE;
	cursor->mask = process->shared->ring_size - 1;
	__atomic_store_n(&process->shared->rings, ++process->rings, __ATOMIC_RELEASE);
	return cursor;
}

static bool belongs_to(const struct dsu_cursor *cursor, struct dsu_cursor **owner)
{
	return cursor && cursor->owner == owner &&
	       (!cursor->on_loan || cursor->thread == dsu_syscall(SYS_gettid));
}

/* @track is 0 for the calling thread. */
static struct dsu_cursor *cursor_of(struct dsu_cursor **owner, uint32_t track)
{
	struct dsu_cursor *cursor = *owner;
	uint64_t signals;

	if (belongs_to(cursor, owner))
		return cursor;
	signals = lock_process();
	/* A handler may have come first. */
	cursor = *owner;
	if (!belongs_to(cursor, owner)) {
		/* A track's events may lie before those of the ring's last thread. */
		cursor = (track ? NULL : inherit_ring()) ?: new_ring();
		*owner = cursor;
		if (cursor) {
			cursor->owner = owner;
			cursor->thread = track ?: dsu_syscall(SYS_gettid);
			cursor->on_loan = !track && dsu_syscall(SYS_getpid) != process->pid;
			cursor->is_quick = process->shared->counts_cycles && !cursor->on_loan;
			cursor->announced = false;
			cursor->limit = cursor->head;
			cursor->writer = 0;
		}
	}
	unlock_process(signals);
	return cursor;
}

bool dsu_prepare_thread(void)
{
	struct dsu_cursor *cursor = dsu_attach() ? cursor_of(dsu_self.cursors, 0) : NULL;

	if (!cursor)
		return false;
	if (!cursor->calls)
		cursor->calls = dsu_allocate(DSU_CALL_DEPTH_MAX * sizeof(*cursor->calls));
	/* A thread that has ended may have left calls open. */
	for (uint32_t i = 0; cursor->calls && i < DSU_CALL_DEPTH_MAX && cursor->calls[i].id; i++)
		cursor->calls[i] = (struct dsu_open_call){ 0 };
	dsu_self.calls = cursor->calls;
	/* The parent's thread keeps them, when the ring has gone to another. */
	if (cursor->on_loan)
		cursor->calls = NULL;
	return dsu_self.calls;
}

uint64_t dsu_read_ticks(void)
{
	struct timespec now = { 0 };

	if (dsu_has_stopped)
		return 0;
	if (counts_cycles)
		return dsu_cycles();
	dsu_syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

static void ring_doorbell(void)
{
	if (!__atomic_exchange_n(&process->shared->doorbell, 1, __ATOMIC_SEQ_CST))
		dsu_syscall(SYS_futex, &process->shared->doorbell, FUTEX_WAKE, 1);
}

static uint32_t room_behind(const struct dsu_cursor *cursor, uint32_t *tail)
{
	/* Pairs with the recorder's release of tail: it has copied what we overwrite. */
	*tail = __atomic_load_n(&cursor->ring->tail, __ATOMIC_ACQUIRE);
	return cursor->mask + 1 - (cursor->head - *tail);
}

/* False if the recording is over, or if the recorder has stopped or gone. */
static bool wait_for_room(struct dsu_cursor *cursor, uint32_t needed)
{
	const struct timespec period = { .tv_nsec = DSU_HEARTBEAT_PERIOD_NS };
	struct dsu_patience patience = { 0 };

	for (uint32_t tail; room_behind(cursor, &tail) < needed;) {
		if (!dsu_attach() || !dsu_has_patience(&patience) ||
		    patience.waited_ns > STALL_LIMIT_NS)
			return false;
		__atomic_store_n(&cursor->ring->waiting, 1, __ATOMIC_SEQ_CST);
		ring_doorbell();
		dsu_syscall(SYS_futex, &cursor->ring->tail, FUTEX_WAIT, tail, &period);
	}
	return true;
}

/* False if the event is to be dropped. @ticks is 0 for now. */
static bool make_room(struct dsu_cursor *cursor, uint64_t ticks, uint32_t size)
{
	uint32_t needed = dsu_entry_size(size) + NOTES_SIZE, tail;
	uint32_t share = (cursor->mask + 1) / SHARE_PER_DOORBELL;
	uint64_t stalled = 0, now;

	if (room_behind(cursor, &tail) < needed) {
		if (!process->shared->lossy && !cursor->has_given_up) {
			stalled = dsu_read_ticks();
			cursor->has_given_up = !wait_for_room(cursor, needed);
		}
		if (process->shared->lossy || cursor->has_given_up) {
			/* No smaller event may slip in before the loss is noted. */
			cursor->limit = cursor->head;
			cursor->ring->lost++;
			ring_doorbell();
			return false;
		}
	} else if (cursor->announced) {
		ring_doorbell();
	}
	cursor->has_given_up = false;
	now = ticks ?: dsu_read_ticks();
	if (cursor->ring->lost) {
		dsu_write_entry(cursor, now, DSU_ID_LOST,
				&(struct dsu_wire_lost){ .count = cursor->ring->lost },
				sizeof(struct dsu_wire_lost));
		cursor->ring->lost = 0;
	}
	if (!cursor->announced)
		dsu_write_entry(cursor, now, DSU_ID_THREAD, &cursor->thread, sizeof(uint32_t));
	cursor->announced = true;
	if (stalled && !ticks)
		dsu_write_entry(cursor, now, DSU_ID_STALL, &(uint64_t){ now - stalled },
				sizeof(uint64_t));
	cursor->limit = cursor->head + MIN(room_behind(cursor, &tail), MAX(share, needed));
	return true;
}

static void write_when_possible(struct dsu_cursor *cursor, uint64_t ticks, uint32_t id,
				const void *payload, uint32_t size)
{
	if (dsu_has_room(cursor, size) || make_room(cursor, ticks, size))
		dsu_write_entry(cursor, ticks ?: dsu_read_ticks(), id, payload, size);
}

bool dsu_is_interrupted_stack(uintptr_t address)
{
	stack_t other = { 0 };

	if (!dsu_has_stopped)
		dsu_syscall(SYS_sigaltstack, 0, &other);
	return other.ss_flags & SS_ONSTACK && address - (uintptr_t)other.ss_sp >= other.ss_size;
}

/* A handler that has left by longjmp() never lets the writer that it interrupted finish. */
static bool is_in_use(const struct dsu_cursor *cursor)
{
	return cursor->writer &&
	       (cursor->writer > dsu_stack_pointer() || dsu_is_interrupted_stack(cursor->writer));
}

void dsu_emit_slowly(uint32_t id, const void *payload, uint32_t size)
{
	if (!dsu_attach())
		return;
	for (int level = 0; level < DSU_LEVELS; level++) {
		struct dsu_cursor *cursor = cursor_of(&dsu_self.cursors[level], 0);

		if (!cursor)
			break;
		if (is_in_use(cursor))
			continue;
		cursor->writer = dsu_stack_pointer();
		dsu_barrier();
		write_when_possible(cursor, 0, id, payload, size);
		dsu_barrier();
		cursor->writer = 0;
		return;
	}
	dsu_count_unplaced(1);
}

void dsu_emit_on(struct dsu_cursor **owner, uint32_t track, uint64_t ticks, uint32_t id,
		 const void *payload, uint32_t size)
{
	struct dsu_cursor *cursor = NULL;

	/* Like a thread's id, it must not be another process's too. */
	if (dsu_attach())
		cursor =
			cursor_of(owner, DSU_FIRST_TRACK + process->pid * DSU_PROBE_TRACKS + track);
	if (cursor)
		write_when_possible(cursor, ticks, id, payload, size);
	else
		dsu_count_unplaced(1);
}
