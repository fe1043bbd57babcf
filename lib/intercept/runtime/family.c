// SPDX-License-Identifier: MIT
/* What all processes of a recording share: the recorder's heartbeat, and who runs untraced. */
#include <sys/auxv.h>
#include "runtime.h"

#define FNV_PRIME 0x100000001b3ULL

struct dsu_family *dsu_family;
const struct dsu_inheritance *dsu_inheritance;
const char *dsu_loaded_program = "";

/* These are copies, because some programs write their title over the original. */
static char own_name[sizeof(dsu_family->suspects->program)];
static uint64_t own_key;

/* Time in which this process was stopped too, as by Ctrl-Z, counts as one period. */
bool dsu_has_patience(struct dsu_patience *patience)
{
	uint32_t heartbeat =
		dsu_family ? __atomic_load_n(&dsu_family->heartbeat, __ATOMIC_RELAXED) : 0;
	struct timespec time = { 0 };
	int64_t now, passed;

	dsu_syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
	now = time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
	passed = patience->looked_at ? MIN(now - patience->looked_at, DSU_HEARTBEAT_PERIOD_NS) : 0;
	patience->looked_at = now;
	patience->waited_ns += passed;
	patience->silent_ns = heartbeat == patience->heartbeat ? patience->silent_ns + passed : 0;
	patience->heartbeat = heartbeat;
	if (!dsu_family)
		return patience->silent_ns < DSU_SILENCE_LIMIT_NS;
	if (patience->silent_ns >= DSU_SILENCE_LIMIT_NS)
		__atomic_store_n(&dsu_family->unanswered, heartbeat, __ATOMIC_RELAXED);
	return __atomic_load_n(&dsu_family->unanswered, __ATOMIC_RELAXED) != heartbeat;
}

static uint64_t key_of(const char *program)
{
	uint64_t key = dsu_syscall(SYS_getpid);

	while (*program)
		key = key * FNV_PRIME ^ (uint8_t)*program++;
	return key | BIT_ULL(63);
}

/* The end of a long path says the most. */
static void copy_name(char *to, const char *path)
{
	size_t length = dsu_text_length(path);

	dsu_copy_text(to, path + length - MIN(length, sizeof(own_name) - 1), sizeof(own_name));
}

void dsu_note_program(void)
{
	const char *path = (const char *)getauxval(AT_EXECFN) ?: "process";

	copy_name(own_name, path);
	own_key = key_of(path);
	/* Without a loader of its own, what the kernel has executed is the loader. */
	if (!getauxval(AT_BASE))
		dsu_loaded_program = path;
}

static void list_suspect(uint64_t key, const char *program, const char *reason)
{
	for (int i = 0; i < DSU_SUSPECTS; i++) {
		struct dsu_suspect *suspect = &dsu_family->suspects[i];

		if (!__sync_bool_compare_and_swap(&dsu_family->keys[i], 0, DSU_SUSPECT_FILLING))
			continue;
		suspect->ticks = dsu_read_ticks();
		suspect->pid = dsu_syscall(SYS_getpid);
		copy_name(suspect->program, program);
		dsu_copy_text(suspect->reason, reason, sizeof(suspect->reason));
		/* Pairs with the recorder's acquire of the key. */
		__atomic_store_n(&dsu_family->keys[i], key, __ATOMIC_RELEASE);
		return;
	}
	__atomic_fetch_add(&dsu_family->unlisted, 1, __ATOMIC_RELAXED);
}

uint64_t dsu_suspect(const char *program, const char *reason)
{
	uint64_t key = key_of(program);

	list_suspect(key, program, reason);
	return key;
}

void dsu_withdraw_suspicion(uint64_t key)
{
	for (int i = 0; i < DSU_SUSPECTS; i++) {
		if (__atomic_load_n(&dsu_family->keys[i], __ATOMIC_RELAXED) == key &&
		    __sync_bool_compare_and_swap(&dsu_family->keys[i], key, 0))
			return;
	}
}

void dsu_clear_own_name(void)
{
	dsu_withdraw_suspicion(own_key);
}

void dsu_report_untraced(const char *reason)
{
	if (dsu_recording_is_over() || dsu_has_stopped)
		return;
	/* No program has this key, so nothing can withdraw it. */
	if (dsu_family)
		list_suspect(key_of(""), own_name, reason);
	else
		dsu_ask(&(struct dsu_question){ .kind = DSU_REQUEST_UNTRACED,
						.data = reason,
						.size = dsu_text_length(reason) });
}

const char *dsu_explain_failure(long error)
{
	switch (error) {
	case -ETIMEDOUT:
		return "the recorder was stopped when it began";
	case -EMFILE:
	case -ENFILE:
		return "it may open too few files to reach the recorder; see ulimit -n";
	case -EACCES:
		return "its seccomp filter keeps it from reaching the recorder";
	case -ENOMEM:
		return "it has no memory for the tracer; see ulimit -v";
	default:
		return "it cannot reach the recorder, as from a sandbox with its own network and files";
	}
}
