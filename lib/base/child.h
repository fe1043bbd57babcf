/* SPDX-License-Identifier: MIT */
/* Finding and running other programs. */
#ifndef DSU_BASE_CHILD_H
#define DSU_BASE_CHILD_H

#include <signal.h>
#include <sys/types.h>
#include "base/error.h"

enum dsu_child_kind {
	/* The user's: it shares the terminal and its signals. */
	DSU_CHILD_COMMAND,
	/* Ctrl-C does not reach it, and it ends with us. */
	DSU_CHILD_HELPER,
	/* Ctrl-C does not reach it, it is silent, and it may outlive us. */
	DSU_CHILD_DAEMON,
};

/* A program inherits this, unless its parent changes it. */
struct dsu_signal_state {
	sigset_t blocked;
	bool ignores_children;
};

struct dsu_error *dsu_child_start_with(char *const argv[], enum dsu_child_kind kind,
				       const struct dsu_signal_state *signals, pid_t *pid);
/* The child has no signal blocked. */
struct dsu_error *dsu_child_start(char *const argv[], enum dsu_child_kind kind, pid_t *pid);
/* True once it has ended, within @timeout_ms; *@pid is then 0. *@status is as a shell gives it. */
bool dsu_child_ended(pid_t *pid, int timeout_ms, int *status);
/* SIGTERM, and SIGKILL after @grace_ms. *@pid may be 0. */
void dsu_child_stop(pid_t *pid, int grace_ms);

/* Of a file under the prefix that this program lies in. The caller frees it; NULL if memory is short. */
char *dsu_installed_path(const char *relative);

#endif
