// SPDX-License-Identifier: MIT
/*
 * Does what its arguments name, as daemons do, between tracepoints. Then it opens files on all the
 * numbers that it can, emits enough for LTTng to wake its consumer, and looks that they are untouched.
 */
#include <dsutrace/tracepoint.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define LIMIT 2048
#define BURST 3000

DSU_DECLARE_TRACEPOINT(daemon, at, (DSU_STRING_FIELD(const char *, step), DSU_DEC_FIELD(int, pid)))
DSU_DECLARE_TRACEPOINT(daemon, burst, (DSU_DEC_FIELD(int, n)))

int run(char **steps);

static void require(int holds, const char *what)
{
	if (holds)
		return;
	perror(what);
	_exit(1);
}

static void wait_in_parent(pid_t child)
{
	int status;

	if (!child)
		return;
	require(waitpid(child, &status, 0) == child && !status, "the child");
	dsu_tracepoint(daemon, at, "waited", getpid());
	exit(0);
}

static void wait_for_signal(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	sigprocmask(SIG_BLOCK, &set, NULL);
	puts("waiting");
	fflush(stdout);
	sigwaitinfo(&set, NULL);
}

static void cover_descriptors(int file)
{
	for (int fd = 3; fd < LIMIT - 256; fd++)
		require(fd == file || dup2(file, fd) == fd, "dup2");
}

static void deny_sockets(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_socket, 0, 1),
		BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { sizeof(rules) / sizeof(*rules), rules };

	require(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
			!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter),
		"seccomp");
}

/* Gives whether @steps begins with one that takes something away from the process, or ends it. */
static int confine(char **steps)
{
	if (!strcmp(*steps, "sockets")) {
		deny_sockets();
	} else if (!strcmp(*steps, "chroot")) {
		require(!chroot("/proc/self/fdinfo") && !chdir("/"), "chroot");
	} else if (!strcmp(*steps, "fill")) {
		require(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 40, 40 }), "setrlimit");
		while (open("/dev/null", O_RDONLY) >= 0)
			continue;
	} else if (!strcmp(*steps, "exec")) {
		require(!execv("/proc/self/exe", steps), "exec");
	} else if (!strcmp(*steps, "exit")) {
		exit(0);
	} else {
		return 0;
	}
	return 1;
}

static void take(const char *step)
{
	int own = open("/dev/null", O_RDONLY);

	if (!strcmp(step, "fork")) {
		wait_in_parent(fork());
	} else if (!strcmp(step, "daemon")) {
		require(!daemon(0, 1), step);
	} else if (!strcmp(step, "title")) {
		for (char **variable = environ; *variable; variable++)
			memset(*variable, 'x', strlen(*variable));
	} else if (!strcmp(step, "wait")) {
		wait_for_signal();
	} else if (!strcmp(step, "dup2")) {
		cover_descriptors(own);
		closefrom(3);
	} else if (!strcmp(step, "close")) {
		for (int fd = 3; fd < LIMIT; fd++)
			close(fd);
	} else if (!strcmp(step, "closefrom")) {
		closefrom(3);
	} else if (!strcmp(step, "close_range")) {
		require(!close_range(3, ~0U, 0), step);
	} else {
		require(!syscall(SYS_close_range, 3, ~0U, 0), step);
	}
	require(strstr("fork daemon title wait", step) || fcntl(own, F_GETFD) < 0, "still open");
	dsu_tracepoint(daemon, at, step, getpid());
}

int run(char **steps)
{
	int file;

	if (*steps && !strcmp(*steps, "exit"))
		return 0;
	require(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ LIMIT, LIMIT }), "setrlimit");
	dsu_tracepoint(daemon, at, "start", getpid());
	for (; *steps; steps++) {
		if (!confine(steps))
			take(*steps);
	}
	file = memfd_create("victim", 0);
	cover_descriptors(file);
	for (int n = 0; n < BURST; n++)
		dsu_tracepoint(daemon, burst, n);
	require(!lseek(file, 0, SEEK_END), "something wrote into the program's file");
	puts("done");
	return fflush(stdout);
}

int main(int argc, char **argv)
{
	(void)argc;
	return run(argv + 1);
}
