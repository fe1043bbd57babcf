// SPDX-License-Identifier: MIT
/*
 * A tree of processes that a plan describes, one letter for each step:
 *
 *   DIGITS  call t_work() so many times      (...)  a child does this, and is waited for
 *   .       sleep for 20 ms                  [...]  the same, but nobody waits for it
 *   x X     execute this program again, with this environment or with none
 *   p y     go on through posix_spawn() or system(), with an empty environment
 *   f r     execute it through fexecve(), or through the bare system call with none
 *   l       execute it through the C library's syscall(), with no environment
 *   s S     execute the static build, in the usual way or through the bare system call
 *   d       become a daemon                  c      close all descriptors, and leave the folder
 *   u       become the user nobody           n      use up all descriptors, for good
 *   j J m   be killed for socket(), futex() or reboot()
 *   t       be killed for reading the cycle counter
 *   w       wait until the recorder has stopped
 *   k       die of SIGKILL                   z Z    stop or continue the recorder, or K kill it
 *
 * The tally, a file that the arguments name, counts the calls that have returned. It does so with
 * a mapping, so that it knows nothing of the tracer. Its lock is held while any process lives.
 */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOBODY 65534

static struct {
	uint64_t calls;
	pid_t recorder;
} * tally;
static char *tally_path, *dynamic_build, *static_build;

void t_work(void);

__attribute__((noinline)) void t_work(void)
{
	__asm__ volatile(".fill 8, 1, 0x90");
}

static void must(long succeeded, const char *what)
{
	if (succeeded)
		return;
	perror(what);
	exit(99);
}

static void work(long calls)
{
	while (calls--) {
		t_work();
		__atomic_fetch_add(&tally->calls, 1, __ATOMIC_RELAXED);
	}
}

static char *closing_bracket(char *at)
{
	for (int depth = 0;; at++) {
		depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
		if (!depth)
			return at;
	}
}

static void use_up_descriptors(void)
{
	must(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 6, 6 }), "setrlimit");
	while (open("/dev/null", O_RDONLY | O_CLOEXEC) >= 0)
		continue;
}

static void forbid(unsigned int call)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { sizeof(steps) / sizeof(*steps), steps };

	must(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "prctl");
	if (call == SYS_futex)
		must(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), "prctl");
	else
		must(!syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter), "seccomp");
}

static void go_on_in_another_program(char how, char *rest)
{
	char *program = how == 's' || how == 'S' ? static_build : dynamic_build;
	char *argv[] = { program, tally_path, dynamic_build, static_build, rest, NULL };
	char *none[] = { NULL }, *line;
	pid_t child;

	if (how == 'p') {
		must(!posix_spawn(&child, program, NULL, NULL, argv, none), "posix_spawn");
		exit(waitpid(child, NULL, 0) < 0);
	} else if (how == 'y') {
		must(asprintf(&line, "%s %s %s %s '%s'", argv[0], argv[1], argv[2], argv[3], rest) >
			     0,
		     "asprintf");
		clearenv();
		exit(system(line) < 0); /* NOLINT(cert-env33-c) */
	} else if (how == 'f') {
		closefrom(STDERR_FILENO + 1);
		fexecve(open(program, O_RDONLY | O_CLOEXEC), argv, none);
	} else if (how == 'r' || how == 'S') {
		__asm__ volatile("syscall"
				 :
				 : "a"(SYS_execve), "D"(program), "S"(argv), "d"(none)
				 : "rcx", "r11", "memory");
	} else if (how == 'l') {
		syscall(SYS_execve, program, argv, none);
	} else {
		execve(program, argv, how == 'X' ? none : environ);
	}
	must(0, program);
}

/* A signal takes time. When the first thread has stopped, the others run no more of their code. */
static int has_stopped(pid_t pid)
{
	char path[32], status[256] = "";
	int fd;

	sprintf(path, "/proc/%d/stat", pid);
	fd = open(path, O_RDONLY);
	must(fd >= 0 && read(fd, status, sizeof(status) - 1) > 0, path);
	close(fd);
	return !!strstr(status, ") T ");
}

static void take_simple_step(char step)
{
	if (step == '.') {
		usleep(20000);
	} else if (step == 'd') {
		must(!daemon(1, 1), "daemon");
	} else if (step == 'c') {
		closefrom(STDERR_FILENO + 1);
		must(!chdir("/"), "chdir");
	} else if (step == 'u') {
		must(!setuid(NOBODY), "setuid");
	} else if (step == 'n') {
		use_up_descriptors();
	} else if (strchr("jJm", step)) {
		forbid(step == 'j' ? SYS_socket : step == 'J' ? SYS_futex : SYS_reboot);
	} else if (step == 't') {
		must(!prctl(PR_SET_TSC, PR_TSC_SIGSEGV), "prctl");
	} else if (step == 'k') {
		raise(SIGKILL);
	} else if (strchr("zZK", step)) {
		kill(tally->recorder, step == 'z' ? SIGSTOP : step == 'Z' ? SIGCONT : SIGKILL);
	} else if (step == 'w') {
		while (!has_stopped(tally->recorder))
			usleep(1000);
	}
}

static void follow(char *plan)
{
	while (*plan) {
		char step = *plan, *end;
		pid_t child;

		if (step >= '0' && step <= '9') {
			work(strtol(plan, &plan, 10));
		} else if (step == '(' || step == '[') {
			end = closing_bracket(plan);
			child = fork();
			must(child >= 0, "fork");
			if (!child)
				*end = '\0';
			else if (step == '(')
				waitpid(child, NULL, 0);
			plan = child ? end + 1 : plan + 1;
		} else if (strchr("xXpyfrlsS", step)) {
			go_on_in_another_program(step, plan + 1);
		} else {
			take_simple_step(*plan++);
		}
	}
}

int main(int argc, char **argv)
{
	int fd;

	must(argc == 5, "usage: family TALLY DYNAMIC STATIC PLAN");
	tally_path = argv[1];
	dynamic_build = argv[2];
	static_build = argv[3];
	fd = open(tally_path, O_RDWR);
	must(fd >= 0 && !flock(fd, LOCK_SH), tally_path);
	tally = mmap(NULL, sizeof(*tally), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	must(tally != MAP_FAILED, "mmap");
	close(fd);
	if (!tally->recorder)
		tally->recorder = getppid();
	follow(argv[4]);
	return 0;
}
