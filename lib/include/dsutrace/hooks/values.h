/* SPDX-License-Identifier: MIT */
/* The values that the hooks of <dsutrace/hooks.h> take. Recordings hold them, so none may change. */
#ifndef DSUTRACE_HOOKS_VALUES_H
#define DSUTRACE_HOOKS_VALUES_H

/* How a call on a lock, a semaphore, a queue or a notification has ended. */
enum dsu_os_result {
	DSU_OS_OK,
	/* It could not be done at once, and the caller did not wait. */
	DSU_OS_FAILED,
	DSU_OS_TIMED_OUT,
};

/* What a thread waits for. */
enum dsu_wait_reason {
	DSU_WAIT_DELAY,
	DSU_WAIT_LOCK,
	/* A semaphore, a group of event flags, a condition or the like. */
	DSU_WAIT_SIGNAL,
	DSU_WAIT_RECEIVE,
	/* Room in a queue. */
	DSU_WAIT_SEND,
	DSU_WAIT_NOTIFICATION,
	DSU_WAIT_SUSPENDED,
};

/* Why a thread has become ready. */
enum dsu_ready_reason {
	DSU_READY_UNKNOWN,
	DSU_READY_CREATED,
	/* What it waited for has been given, sent, received or let go of. */
	DSU_READY_SIGNALLED,
	/* Its delay, or the time limit of its wait, has run out. */
	DSU_READY_TIMEOUT,
	DSU_READY_RESUMED,
};

/* Which of two priorities runs first. */
enum dsu_priority_order {
	DSU_HIGHER_RUNS_FIRST,
	DSU_LOWER_RUNS_FIRST,
};

enum dsu_object_kind {
	DSU_OBJECT_OTHER,
	DSU_OBJECT_MUTEX,
	DSU_OBJECT_SEMAPHORE,
	DSU_OBJECT_QUEUE,
	/* A queue whose depth is in bytes. */
	DSU_OBJECT_STREAM,
	DSU_OBJECT_EVENT_FLAGS,
	DSU_OBJECT_CONDITION,
	DSU_OBJECT_TIMER,
};

#endif
