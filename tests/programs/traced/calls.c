// SPDX-License-Identifier: MIT
/* Ways into and out of functions. Those to be traced begin with t_. */
#include <complex.h>
#include <errno.h>
#include <immintrin.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>
#include "traced.h"

struct pair {
	long a, b;
};

struct large {
	long items[9];
};

static volatile long sink;

static KEPT void t_leaf(void)
{
	sink++;
}

static void call_leaf(long times)
{
	while (times--)
		t_leaf();
}

static KEPT struct pair t_integers(long a, long b, long c, long d, long e, long f, long g, long h)
{
	return (struct pair){ a + 2 * b + 3 * c + 5 * d, 7 * e + 11 * f + 13 * g + 17 * h };
}

static KEPT double complex t_reals(double a, double b, double c, double d, double e, double f,
				   double g, double h, double i)
{
	return a + 2 * b + 3 * c + 5 * d + I * (7 * e + 11 * f + 13 * g + 17 * h + 19 * i);
}

static KEPT long double t_extended(long double x)
{
	return x / 3;
}

static KEPT struct large t_large(struct large x)
{
	x.items[8] += x.items[0];
	return x;
}

static KEPT __attribute__((target("avx"))) __m256d t_vector(__m256d a, __m256d b)
{
	return a * b + a;
}

static KEPT double t_variadic(int count, ...)
{
	double sum = 0;
	va_list list;

	va_start(list, count);
	while (count--)
		sum = 2 * sum + va_arg(list, double);
	va_end(list);
	return sum;
}

static KEPT int t_errno(int next)
{
	int found = errno;

	errno = next;
	return found;
}

static __attribute__((target("avx"))) void registers(void)
{
	/* So often that the ring fills, and the slow ways are taken too. */
	for (int i = 0; i < 3000; i++) {
		struct pair pair = t_integers(i, 2, 3, 4, 5, 6, 7, 8);
		double complex z = t_reals(i, 2, 3, 4, 5, 6, 7, 8, 9);
		__m256d v = t_vector((__m256d){ 1, 2, 3, i }, (__m256d){ 5, 6, 7, 8 });
		int before;

		errno = i;
		before = t_errno(i + 1);
		assert(errno == i + 1);
		printf("%ld %ld %g %g %La %ld %g %g %g %d\n", pair.a, pair.b, creal(z), cimag(z),
		       t_extended(i), t_large((struct large){ { i, [8] = 5 } }).items[8], v[0],
		       v[3], t_variadic(3, 1.0, 2.0, (double)i), before);
	}
}

static KEPT long t_descend(long depth)
{
	long result = depth ? t_descend(depth - 1) : 0;

	sink = result;
	return result + 1;
}

static void recursion(void)
{
	printf("%ld\n", t_descend(argument(2)));
}

static int t_odd(long n);

static KEPT int t_even(long n)
{
	return n ? t_odd(n - 1) : 1;
}

static KEPT int t_odd(long n)
{
	return n ? t_even(n - 1) : 0;
}

static void tail_calls(void)
{
	printf("%d\n", t_even(argument(2)));
}

static KEPT void *t_thread(void *unused)
{
	call_leaf(argument(3));
	return unused;
}

/* Four at a time, so that rings pass from thread to thread. */
static void threads(void)
{
	for (long left = argument(2); left > 0; left -= 4) {
		pthread_t team[4];

		for (int i = 0; i < 4; i++)
			pthread_create(&team[i], NULL, t_thread, NULL);
		for (int i = 0; i < 4; i++)
			pthread_join(team[i], NULL);
	}
}

static volatile sig_atomic_t handled;

static KEPT void t_handler(int number)
{
	handled += !!number;
}

static void handle(int number, void (*handler)(int), int flags)
{
	static char stack[1 << 16];

	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	sigaction(number, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags }, NULL);
}

/* With the trap flag, a signal comes after each instruction, the tracer's too. */
static void signals(void)
{
	handle(SIGTRAP, t_handler, argument(2) ? SA_ONSTACK : 0);
	t_leaf();
	__asm__ volatile("pushf; orl $0x100, (%%rsp); popf" ::: "memory");
	call_leaf(3);
	__asm__ volatile("pushf; andl $~0x100, (%%rsp); popf" ::: "memory");
	printf("%d\n", handled);
}

static KEPT pid_t t_fork(void)
{
	pid_t child = fork();

	sink++;
	return child;
}

static void processes(void)
{
	int status;

	t_leaf();
	if (!t_fork()) {
		call_leaf(2);
		execl(*arguments, *arguments, "repeat", "3", NULL);
	}
	wait(&status);
	assert(!status);
	/* NOLINTNEXTLINE(cert-env33-c): it shares our memory until the exec. */
	assert(!system("true"));
	call_leaf(4);
}

static void repeat(void)
{
	call_leaf(argument(2));
}

static sigjmp_buf way_out;

static KEPT void t_leap(int depth)
{
	if (depth == 1 && sink >= 0)
		siglongjmp(way_out, 1);
	if (depth > 1)
		t_leap(depth - 1);
	sink++;
}

static KEPT void t_land(void)
{
	if (!sigsetjmp(way_out, 1))
		t_leap(3);
	t_leaf();
}

static void jumps(void)
{
	for (int i = 0; i < 100; i++)
		t_land();
}

static ucontext_t contexts[2];

static KEPT void t_yield(int from)
{
	swapcontext(&contexts[from], &contexts[!from]);
	printf("%d\n", from);
}

static void coroutine(void)
{
	for (;;)
		t_yield(1);
}

static void coroutines(void)
{
	static char stack[1 << 16];

	getcontext(&contexts[1]);
	contexts[1].uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	makecontext(&contexts[1], coroutine, 0);
	for (int i = 0; i < 10; i++)
		t_yield(0);
}

static KEPT void t_die(int number)
{
	call_leaf(argument(3));
	raise(number);
	sink++;
}

static void die(void)
{
	t_die(argument(2));
}

/* The test stops or kills the recorder while this waits. */
static void interrupted(void)
{
	t_leaf();
	printf("%d\n", getpid());
	fflush(stdout);
	raise(SIGSTOP);
	repeat();
	puts("done");
}

static void peak_memory(void)
{
	FILE *status;
	char line[256];

	repeat();
	status = fopen("/proc/self/status", "r");
	while (fgets(line, sizeof(line), status)) {
		if (!strncmp(line, "VmHWM:", 6))
			fputs(line, stdout);
	}
	fclose(status);
}

PLAY(SCENE(registers), SCENE(recursion), SCENE(tail_calls), SCENE(threads), SCENE(signals),
     SCENE(processes), SCENE(repeat), SCENE(jumps), SCENE(coroutines), SCENE(die),
     SCENE(interrupted), SCENE(peak_memory))
