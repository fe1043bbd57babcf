/* SPDX-License-Identifier: MIT */
/* Private to <dsutrace/hooks.h>: the words that readers show for its values. They follow the last "__". */
#ifndef DSUTRACE_HOOKS_LABELS_H
#define DSUTRACE_HOOKS_LABELS_H

#pragma GCC system_header

enum {
	dsu__result__ok = DSU_OS_OK,
	dsu__result__failed = DSU_OS_FAILED,
	dsu__result__timed_out = DSU_OS_TIMED_OUT,
};
DSU_DECLARE_ENUM(dsu_os_result, dsu__result__ok, dsu__result__failed, dsu__result__timed_out)

enum {
	dsu__wait__delay = DSU_WAIT_DELAY,
	dsu__wait__lock = DSU_WAIT_LOCK,
	dsu__wait__signal = DSU_WAIT_SIGNAL,
	dsu__wait__receive = DSU_WAIT_RECEIVE,
	dsu__wait__send = DSU_WAIT_SEND,
	dsu__wait__notification = DSU_WAIT_NOTIFICATION,
	dsu__wait__suspended = DSU_WAIT_SUSPENDED,
};
DSU_DECLARE_ENUM(dsu_os_wait, dsu__wait__delay, dsu__wait__lock, dsu__wait__signal,
		 dsu__wait__receive, dsu__wait__send, dsu__wait__notification, dsu__wait__suspended)

enum {
	dsu__ready__unknown = DSU_READY_UNKNOWN,
	dsu__ready__created = DSU_READY_CREATED,
	dsu__ready__signalled = DSU_READY_SIGNALLED,
	dsu__ready__timeout = DSU_READY_TIMEOUT,
	dsu__ready__resumed = DSU_READY_RESUMED,
};
DSU_DECLARE_ENUM(dsu_os_ready, dsu__ready__unknown, dsu__ready__created, dsu__ready__signalled,
		 dsu__ready__timeout, dsu__ready__resumed)

enum {
	dsu__order__higher_runs_first = DSU_HIGHER_RUNS_FIRST,
	dsu__order__lower_runs_first = DSU_LOWER_RUNS_FIRST,
};
DSU_DECLARE_ENUM(dsu_os_order, dsu__order__higher_runs_first, dsu__order__lower_runs_first)

enum {
	dsu__kind__other = DSU_OBJECT_OTHER,
	dsu__kind__mutex = DSU_OBJECT_MUTEX,
	dsu__kind__semaphore = DSU_OBJECT_SEMAPHORE,
	dsu__kind__queue = DSU_OBJECT_QUEUE,
	dsu__kind__stream = DSU_OBJECT_STREAM,
	dsu__kind__event_flags = DSU_OBJECT_EVENT_FLAGS,
	dsu__kind__condition = DSU_OBJECT_CONDITION,
	dsu__kind__timer = DSU_OBJECT_TIMER,
};
DSU_DECLARE_ENUM(dsu_os_kind, dsu__kind__other, dsu__kind__mutex, dsu__kind__semaphore,
		 dsu__kind__queue, dsu__kind__stream, dsu__kind__event_flags, dsu__kind__condition,
		 dsu__kind__timer)

#endif
