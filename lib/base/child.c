// SPDX-License-Identifier: MIT
#include "base/child.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include "base/file.h"

#define POLL_US 1000

/* Returns only if the program cannot be run. */
static void become(char *const argv[], enum dsu_child_kind kind,
		   const struct dsu_signal_state *signals)
{
	if (kind != DSU_CHILD_COMMAND)
		setsid();
	if (kind == DSU_CHILD_HELPER)
		prctl(PR_SET_PDEATHSIG, SIGTERM);
	for (int fd = STDIN_FILENO; kind == DSU_CHILD_DAEMON && fd <= STDERR_FILENO; fd++)
		dup2(open("/dev/null", O_RDWR | O_CLOEXEC), fd);
	if (signals->ignores_children)
		signal(SIGCHLD, SIG_IGN);
	sigprocmask(SIG_SETMASK, &signals->blocked, NULL);
	execvp(argv[0], argv);
}

struct dsu_error *dsu_child_start_with(char *const argv[], enum dsu_child_kind kind,
				       const struct dsu_signal_state *signals, pid_t *pid)
{
	int report[2], errnum = 0;

	if (pipe2(report, O_CLOEXEC))
		return dsu_fail_errno(errno, "%s", argv[0]);
	*pid = fork();
	if (!*pid) {
		become(argv, kind, signals);
		dsu_write_all(report[1], &(int){ errno }, sizeof(int));
		_exit(127);
	}
	errnum = errno;
	close(report[1]);
	if (*pid > 0 && read(report[0], &errnum, sizeof(errnum)) != sizeof(errnum))
		errnum = 0;
	close(report[0]);
	if (!errnum)
		return NULL;
	if (*pid > 0)
		waitpid(*pid, NULL, 0);
	*pid = 0;
	return dsu_fail_errno(errnum, "%s: cannot run it", argv[0]);
}

struct dsu_error *dsu_child_start(char *const argv[], enum dsu_child_kind kind, pid_t *pid)
{
	struct dsu_signal_state plain = { .ignores_children = false };

	sigemptyset(&plain.blocked);
	return dsu_child_start_with(argv, kind, &plain, pid);
}

bool dsu_child_ended(pid_t *pid, int timeout_ms, int *status)
{
	int64_t deadline = dsu_deadline(timeout_ms);
	int raw = 0;

	while (!waitpid(*pid, &raw, WNOHANG)) {
		if (dsu_now_ns() >= deadline)
			return false;
		usleep(POLL_US);
	}
	*pid = 0;
	*status = WIFSIGNALED(raw) ? 128 + WTERMSIG(raw) : WEXITSTATUS(raw);
	return true;
}

void dsu_child_stop(pid_t *pid, int grace_ms)
{
	int status;

	if (!*pid)
		return;
	kill(*pid, SIGTERM);
	if (dsu_child_ended(pid, grace_ms, &status))
		return;
	kill(*pid, SIGKILL);
	dsu_child_ended(pid, -1, &status);
}

char *dsu_installed_path(const char *relative)
{
	__autofree char *self = realpath("/proc/self/exe", NULL);

	return self ? dsu_format("%s/%s", dirname(dirname(self)), relative) : NULL;
}
