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
#include <dsutrace/module.h>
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
	/* Its thread has waited in vain, and drops events until there is room again. */
	bool has_given_up;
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

/* This is the whole of the variable that names the recorder, or "". */
extern char dsu_recorder_variable[];

void dsu_find_recorder(char **environment);

struct dsu_question {
	enum dsu_request_kind kind;
	const void *data;
	size_t size;
	/* If there are descriptors in the answer, this gets them, and closes them. */
	void (*take_descriptors)(const int *fds, size_t count, void *context);
	void *context;
	/* The answer's body is mapped at @body, unless its size is 0. */
	struct dsu_answer answer;
	void *body;
};

/* Gives 0 or a negative errno, which is -ETIMEDOUT if the recorder is silent. */
long dsu_ask(struct dsu_question *question);
/* If @work gives -EMFILE, it is done again in a thread that has descriptors of its own. */
long dsu_with_descriptors(long (*work)(void *context), void *context);

/* family.c */

/* These are NULL until the program has joined. A fork keeps them. */
extern struct dsu_family *dsu_family;
extern const struct dsu_inheritance *dsu_inheritance;

static inline bool dsu_recording_is_over(void)
{
	return dsu_family && __atomic_load_n(&dsu_family->closed, __ATOMIC_RELAXED);
}

/* This measures a wait for the recorder. All zeroes begins one. */
struct dsu_patience {
	int64_t looked_at, silent_ns, waited_ns;
	uint32_t heartbeat;
};

/* Whether to wait for up to DSU_HEARTBEAT_PERIOD_NS more. */
bool dsu_has_patience(struct dsu_patience *patience);
/* This is the program's path if the loader was run as a command, and else "". */
extern const char *dsu_loaded_program;
/* Keeps the name under which this program was executed. */
void dsu_note_program(void);
/* Says that this process runs @program untraced. Gives a key to withdraw that with. */
uint64_t dsu_suspect(const char *program, const char *reason);
void dsu_withdraw_suspicion(uint64_t key);
/* This program has turned out to be traced, whatever was feared when it was executed. */
void dsu_clear_own_name(void);
/* Gives the reason for a request that has failed with @error. */
const char *dsu_explain_failure(long error);

/* executable.c */

struct dsu_prognosis {
	/* This is NULL if the program is sure to load the libraries. */
	const char *doubt;
	/* The libraries would stop the program, or make its loader complain. */
	bool must_not_preload;
	/* It has the recorder's own loader, wherever it has found that. */
	bool has_our_loader;
};

struct dsu_prognosis dsu_examine_program(const char *path);

/* exec.c */

/* Closes the descriptors that this program's libraries came through, if they did. */
void dsu_drop_library_descriptors(char **environment);
/* This does what execveat() does, and has the program traced or else reported. */
int dsu_execute(int folder, const char *path, char *const argv[], char *const environment[],
		int flags);

/* exec_entries.c */

/* x86_64.S sends the two executing calls of syscall() here. */
long dsu_exec_syscall(long number, long a, long b, long c, long d, long e);
/* From now on each program that the C library executes is traced too, or else reported. */
void dsu_follow_execs(void);

/* observers.c */

struct link_map;

/* dlsym() would give the first wrapper instead. Gives NULL if @map does not define @name. */
uint8_t *dsu_find_function(const struct link_map *map, const char *name);
void dsu_find_next_functions(void);

/* seccomp.c */

struct sock_fprog;

/* The process's filter lets it write events, but not talk to the recorder. A fork keeps this. */
extern bool dsu_may_not_ask;
/* The program is about to install @filter. */
void dsu_heed_filter(const struct sock_fprog *filter);

/* environment.c */

/* Gives the text after @prefix, or NULL if @text does not begin with it. */
static inline const char *dsu_after(const char *text, const char *prefix)
{
	while (*prefix && *prefix == *text)
		prefix++, text++;
	return *prefix ? NULL : text;
}

/* Gives the length of the first path in a list of LD_PRELOAD's kind. */
size_t dsu_path_length(const char *list);
/* Gives the value of the last variable that begins with @prefix, or NULL. */
const char *dsu_find_variable(char *const *environment, const char *prefix);
/* Gives enough bytes for dsu_rewrite_environment(). */
size_t dsu_environment_room(char *const *environment, const char *libraries);
/* Copies @environment into @room, with @libraries to preload; with NULL, with none of ours. */
char **dsu_rewrite_environment(void *room, char *const *environment, const char *libraries);

static inline size_t dsu_text_length(const char *text)
{
	const char *end = text;

	while (*(const volatile char *)end)
		end++;
	return end - text;
}

/* Writes at least @digits digits and a NUL. Gives the place of that NUL. */
static inline char *dsu_put_number(char *to, uint64_t number, unsigned int base, int digits)
{
	int needed = 0;

	for (uint64_t rest = number; rest; rest /= base)
		needed++;
	digits = MAX(digits, needed);
	to[digits] = '\0';
	for (int i = digits; i--; number /= base)
		to[i] = "0123456789abcdef"[number % base];
	return to + digits;
}

/* Reads the digits at *@text, and moves it past them. */
static inline uint64_t dsu_take_number(const char **text, unsigned int base)
{
	uint64_t number = 0;

	for (char c; ((c = **text) >= '0' && c <= '9') || (base == 16 && c >= 'a' && c <= 'f');
	     ++*text)
		number = number * base + (c <= '9' ? c - '0' : c - 'a' + 10);
	return number;
}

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

/* The tracer makes no more system calls and reads no clock, here and in all descendants. */
extern bool dsu_has_stopped;
void dsu_stop_tracing(const char *reason);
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
