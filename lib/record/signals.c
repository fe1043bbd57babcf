// SPDX-License-Identifier: MIT
#include "record/signals.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include "record/descendants.h"

#define WITNESS_NAME "dsu-signals"
/* The members of a group get their signal one after the other, and timeout(1) sends it twice. */
#define DELIVERY_NS (30 * NSEC_PER_MSEC)
#define WITNESS_PATIENCE_MS 2000

/* Gives whether @number is pending or comes within @ns, and takes it. 0 stands for any signal. */
static bool take(int number, long ns)
{
	sigset_t set;

	sigfillset(&set);
	if (number) {
		sigemptyset(&set);
		sigaddset(&set, number);
	}
	return TEMP_FAILURE_RETRY(sigtimedwait(&set, NULL, &(struct timespec){ 0, ns })) > 0;
}

/* Answers each number with the same if that signal has come, and else with 0. */
static __attribute__((noreturn)) void be_witness(int socket)
{
	uint8_t number;
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	dup2(socket, STDIN_FILENO);
	closefrom(STDOUT_FILENO);
	dsu_process_rename(WITNESS_NAME);
	while (read(STDIN_FILENO, &number, 1) == 1) {
		while (!number && take(0, 0))
			continue;
		if (number && !take(number, DELIVERY_NS))
			number = 0;
		send(STDIN_FILENO, &number, 1, MSG_NOSIGNAL);
	}
	_exit(0);
}

static struct dsu_error *start_witness(struct dsu_signals *signals)
{
	int ends[2], errnum;
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return dsu_fail_errno(errno, "socketpair");
	pid = fork();
	errnum = errno;
	if (!pid)
		be_witness(ends[1]);
	close(ends[1]);
	if (pid < 0) {
		close(ends[0]);
		return dsu_fail_errno(errnum, "cannot fork");
	}
	signals->witness = pid;
	signals->witness_socket = ends[0];
	return NULL;
}

static bool ask_witness(const struct dsu_signals *signals, uint8_t number)
{
	struct pollfd answer = { .fd = signals->witness_socket, .events = POLLIN };
	uint8_t seen = 0;

	if (!signals->witness)
		return false;
	/* It may have been stopped with the group, and an earlier answer may have come too late. */
	kill(signals->witness, SIGCONT);
	while (recv(answer.fd, &seen, 1, MSG_DONTWAIT) > 0)
		continue;
	return send(answer.fd, &number, 1, MSG_NOSIGNAL) == 1 &&
	       poll(&answer, 1, WITNESS_PATIENCE_MS) > 0 && read(answer.fd, &seen, 1) == 1 && seen;
}

static bool is_ignored(int number)
{
	struct sigaction action;

	return !sigaction(number, NULL, &action) && action.sa_handler == SIG_IGN;
}

/* They stay blocked: a closed pipe or a file size limit is then an error like any other. */
struct dsu_error *dsu_signals_catch(struct dsu_signals *signals, bool has_command)
{
	static const int always[] = { SIGINT, SIGTERM, SIGUSR1, SIGCHLD, SIGPIPE, SIGXFSZ };
	static const int passed_on[] = { SIGQUIT, SIGUSR2, SIGALRM, SIGWINCH };
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(always); i++)
		sigaddset(&set, always[i]);
	for (size_t i = 0; has_command && i < ARRAY_SIZE(passed_on); i++)
		sigaddset(&set, passed_on[i]);
	/* Under nohup the recording goes on when the terminal has gone. */
	if (!is_ignored(SIGHUP))
		sigaddset(&set, SIGHUP);
	sigprocmask(SIG_BLOCK, &set, &signals->inherited.blocked);
	signals->inherited.ignores_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
	signals->fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	if (signals->fd < 0)
		return dsu_fail_errno(errno, "signalfd");
	return has_command ? start_witness(signals) : NULL;
}

void dsu_signals_reset_witness(struct dsu_signals *signals)
{
	ask_witness(signals, 0);
}

bool dsu_signals_next(struct dsu_signals *signals, struct dsu_signal *signal)
{
	struct signalfd_siginfo info;

	do {
		if (read(signals->fd, &info, sizeof(info)) != sizeof(info))
			return false;
	} while (info.ssi_signo == SIGPIPE || info.ssi_signo == SIGXFSZ);
	*signal = (struct dsu_signal){ (int)info.ssi_signo, (pid_t)info.ssi_pid, false };
	signal->went_to_group = signal->number != SIGCHLD && ask_witness(signals, signal->number);
	/* A signal that went to us and also to our group counts once. */
	if (signal->went_to_group && info.ssi_code == SI_USER && take(signal->number, DELIVERY_NS))
		ask_witness(signals, signal->number);
	return true;
}

void dsu_signals_close(struct dsu_signals *signals)
{
	if (!signals->witness)
		return;
	close(signals->witness_socket);
	kill(signals->witness, SIGKILL);
	waitpid(signals->witness, NULL, 0);
	signals->witness = 0;
}
