// SPDX-License-Identifier: MIT
/* These calls need more than their arguments, to show which thread a wait is for. */
#include <dsutrace/module.h>
#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <threads.h>

/* The kernel's number for a thread's clock is made from its id. One that has ended gives 0. */
static int id_of(pthread_t thread)
{
	clockid_t clock;

	return thread && !pthread_getcpuclockid(thread, &clock) ? ~(clock >> 3) : 0;
}

#define JOIN(name, ...)                                            \
	int tid = id_of(thread), result;                           \
                                                                   \
	DSU_EMIT(#name "__in", thread, value, ##__VA_ARGS__, tid); \
	result = DSU_NEXT(name)(thread, value, ##__VA_ARGS__);     \
	DSU_EMIT(#name "__out", result);                           \
	return result

DSU_WRAPPER(int, pthread_join, pthread_t thread, void **value)
{
	JOIN(pthread_join);
}

DSU_WRAPPER(int, pthread_timedjoin_np, pthread_t thread, void **value,
	    const struct timespec *deadline)
{
	JOIN(pthread_timedjoin_np, deadline);
}

DSU_WRAPPER(int, pthread_clockjoin_np, pthread_t thread, void **value, clockid_t clock,
	    const struct timespec *deadline)
{
	JOIN(pthread_clockjoin_np, clock, deadline);
}

DSU_WRAPPER(int, thrd_join, thrd_t thread, int *value)
{
	JOIN(thrd_join);
}

typedef long syscall_fn(long number, long a, long b, long c, long d, long e, long f);

static __attribute__((noinline)) long use_futex(syscall_fn *call, const void *address,
						long operation, long number, long d, long e, long f)
{
	int command = (int)operation & FUTEX_CMD_MASK, value = (int)number, error;
	bool waits = command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET;
	bool wakes = command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET;
	long result;

	if (waits)
		DSU_EMIT("futex_wait__in", address, value);
	else if (wakes)
		DSU_EMIT("futex_wake__in", address, value);
	result = call(SYS_futex, (long)address, operation, number, d, e, f);
	error = result == -1 ? errno : 0;
	if (waits)
		DSU_EMIT("futex_wait__out", result, error);
	else if (wakes)
		DSU_EMIT("futex_wake__out", result, error);
	return result;
}

/* C++'s futures, latches and semaphores wait through this, and so do Rust's locks. */
DSU_WRAPPER(long, syscall, long number, long a, long b, long c, long d, long e, long f)
{
	syscall_fn *call = DSU_NEXT(syscall);

	if (number == SYS_futex)
		return use_futex(call, (const void *)a, b, c, d, e, f);
	return call(number, a, b, c, d, e, f);
}
