/* SPDX-License-Identifier: MIT */
/*
 * What is loaded into a traced process. It runs inside any function, the C library's and signal
 * handlers included, so it makes its system calls itself: no errno, no vector registers, no malloc.
 */
#ifndef DSU_INTERCEPT_RUNTIME_H
#define DSU_INTERCEPT_RUNTIME_H

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include "intercept/protocol.h"

#pragma GCC visibility push(hidden)
#include "x86_64.h"

#define dsu_syscall(...) dsu_syscall6(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define dsu_syscall6(number, a, b, c, d, e, f, ...) \
	dsu_raw_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* Against a signal handler of the same thread. */
#define dsu_barrier() __atomic_signal_fence(__ATOMIC_SEQ_CST)

/* A handler that interrupts an event writes to another ring; so many may be nested. */
#define DSU_LEVELS 4
#define DSU_CALL_DEPTH_MAX 65536

/* The writing end of a ring. A fork leaves the child all zeroes. */
struct dsu_cursor {
	/* The pointer to it that is valid. */
	struct dsu_cursor **owner;
	/* The stack pointer of whoever is writing an event, or 0. */
	uintptr_t writer;
	uint32_t head, limit, mask;
	uint32_t thread;
	uint8_t *entries;
	struct dsu_ring *ring;
	/* Whether events may take the short way, which reads the cycle counter. */
	bool is_quick;
	bool announced;
	/* To the child of a vfork(), which has found its parent's thread without a ring. */
	bool on_loan;
	/* For the next thread to inherit. */
	struct dsu_open_call *calls;
} __attribute__((aligned(64)));

struct dsu_open_call {
	/* Of its return address; 0 while the entry is being filled or emptied. */
	uintptr_t place;
	uint32_t id, tail_calls;
};

struct dsu_thread_state {
	struct dsu_cursor *cursors[DSU_LEVELS];
	struct dsu_open_call *calls;
	uint32_t depth;
};

extern __thread struct dsu_thread_state dsu_self __attribute__((tls_model("initial-exec")));

/* connection.c */

void dsu_find_recorder(char **environment);
/* @answer->size bytes are mapped at *@body, unless that is 0; *@fd may get a descriptor. */
bool dsu_ask(enum dsu_request_kind kind, const void *data, size_t size, struct dsu_answer *answer,
	     void **body, int *fd);
bool dsu_recorder_has_died(void);

/* NULL on failure. */
static inline void *dsu_mapped(long result)
{
	return result < 0 ? NULL : (void *)result;
}

static inline void *dsu_allocate(size_t size)
{
	return dsu_mapped(dsu_syscall(SYS_mmap, 0, size, PROT_READ | PROT_WRITE,
				      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1));
}

/* Gives the end in @to, after the NUL. */
static inline char *dsu_copy_text(char *to, const char *from, size_t room)
{
	while (--room && *from)
		*to++ = *from++;
	*to = '\0';
	return to + 1;
}

/* rings.c */

/* NULL if there is no recorder. */
const struct dsu_shared *dsu_attach(void);
/* Whether the thread has its first ring and its calls, now. */
bool dsu_prepare_thread(void);
uint64_t dsu_read_ticks(void);
void dsu_emit_slowly(uint32_t id, const void *payload, uint32_t size);
/* For a track that is no thread. The caller serialises. */
void dsu_emit_on(struct dsu_cursor **owner, uint32_t track, uint64_t ticks, uint32_t id,
		 const void *payload, uint32_t size);
void dsu_count_unplaced(unsigned int events);
/* Whether @address lies on the thread's usual stack while a handler runs on the other. */
bool dsu_is_interrupted_stack(uintptr_t address);

static inline bool dsu_has_room(const struct dsu_cursor *cursor, uint32_t size)
{
	return (int32_t)(cursor->limit - cursor->head) >= (int32_t)dsu_entry_size(size);
}

/* @payload is padded with zeroes to 4 bytes. */
static inline void dsu_write_entry(struct dsu_cursor *cursor, uint64_t ticks, uint32_t id,
				   const void *payload, uint32_t size)
{
	uint32_t head = cursor->head + dsu_entry_size(size);
	struct dsu_ring_entry *entry = (void *)(cursor->entries + (cursor->head & cursor->mask));

	entry->tag = id << DSU_RECORD_ID_SHIFT | size;
	entry->ticks = ticks;
	for (uint32_t at = 0; at < size; at += 4)
		__builtin_memcpy((char *)(entry + 1) + at, (const char *)payload + at, 4);
	cursor->head = head;
	/* Pairs with the recorder's acquire of head. From here a crash cannot lose the event. */
	__atomic_store_n(&cursor->ring->head, head, __ATOMIC_RELEASE);
}

static inline __attribute__((always_inline)) void dsu_emit(uint32_t id, const void *payload,
							   uint32_t size)
{
	struct dsu_cursor *cursor = dsu_self.cursors[0];

	if (likely(cursor && cursor->owner == dsu_self.cursors && !cursor->writer)) {
		cursor->writer = dsu_stack_pointer();
		dsu_barrier();
		if (likely(dsu_has_room(cursor, size) && cursor->is_quick)) {
			dsu_write_entry(cursor, dsu_cycles(), id, payload, size);
			dsu_barrier();
			cursor->writer = 0;
			return;
		}
		cursor->writer = 0;
	}
	dsu_emit_slowly(id, payload, size);
}

/* patches.c: patch the objects that are new, and forget those that have gone. */
void dsu_patch_objects(void);

#pragma GCC visibility pop

#endif
