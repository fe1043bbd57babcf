// SPDX-License-Identifier: MIT
/* So many threads, callers and calls as the second argument says. */
#include <pthread.h>
#include <sys/mman.h>
#include <time.h>
#include "traced.h"

#define STACK_SIZE (64 * 1024)

static pthread_barrier_t all_alive;
static volatile long sink;

static KEPT void t_leaf(void)
{
	sink++;
}

static void *call_and_wait(void *unused)
{
	t_leaf();
	pthread_barrier_wait(&all_alive);
	return unused;
}

static void threads(void)
{
	long others = argument(2) - 1;
	pthread_t team[others];
	pthread_attr_t small;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, STACK_SIZE);
	pthread_barrier_init(&all_alive, NULL, others + 1);
	for (long i = 0; i < others; i++) {
		int failed = pthread_create(&team[i], &small, call_and_wait, NULL);

		assert(!failed);
	}
	call_and_wait(NULL);
	for (long i = 0; i < others; i++)
		pthread_join(team[i], NULL);
}

static void callers(void)
{
	/* push %rdi; call *%rdi; pop %rdi */
	static const unsigned char call[] = { 0x57, 0xff, 0xd7, 0x5f }, ret = 0xc3;
	size_t size = argument(2) * sizeof(call);
	unsigned char *code = mmap(NULL, size + 1, PROT_READ | PROT_WRITE | PROT_EXEC,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert(code != MAP_FAILED);
	for (size_t at = 0; at < size; at += sizeof(call))
		memcpy(code + at, call, sizeof(call));
	code[size] = ret;
	((void (*)(void (*)(void)))code)(t_leaf);
}

static KEPT void t_request(void)
{
	for (long left = argument(2); left > 0; left--)
		t_leaf();
}

/* Some counters advance only every 10 ns, and a step that takes no time is not on a path. */
static void wait_for_tick(void)
{
	struct timespec first, now;

	clock_gettime(CLOCK_MONOTONIC, &first);
	do
		clock_gettime(CLOCK_MONOTONIC, &now);
	while (now.tv_nsec == first.tv_nsec);
}

static KEPT void t_tick(void)
{
	wait_for_tick();
}

static KEPT void t_steps(void)
{
	for (long left = argument(2); left > 0; left--) {
		wait_for_tick();
		t_tick();
	}
	wait_for_tick();
}

PLAY(SCENE(threads), SCENE(callers), SCENE(t_request), SCENE(t_steps))
