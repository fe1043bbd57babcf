// SPDX-License-Identifier: MIT
/*
 * Two threads compete for one CPU, and one of them also sleeps. Each prints its id and what the
 * kernel has counted for it: the time that it ran, the time that it waited to, and its turns.
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define ROUNDS 10
#define ROUND_NS 20000000LL

static void spin_until(long long used_ns)
{
	struct timespec used;

	do {
		for (volatile int i = 0; i < 100000; i++)
			;
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	} while (used.tv_sec * 1000000000LL + used.tv_nsec < used_ns);
}

static void *compete(void *sleeps)
{
	char counted[128] = "";
	FILE *file;

	pthread_setname_np(pthread_self(), sleeps ? "sleeper" : "spinner");
	for (int round = 1; round <= ROUNDS; round++) {
		spin_until(round * ROUND_NS);
		if (sleeps)
			clock_nanosleep(CLOCK_MONOTONIC, 0, &(struct timespec){ 0, ROUND_NS },
					NULL);
	}
	sched_yield();
	file = fopen("/proc/thread-self/schedstat", "r");
	if (file && fgets(counted, sizeof(counted), file))
		printf("%d %s", gettid(), counted);
	if (file)
		fclose(file);
	return NULL;
}

int main(void)
{
	pthread_t threads[2];
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	for (int i = 0; i < 2; i++)
		pthread_create(&threads[i], NULL, compete, i ? threads : NULL);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
