// SPDX-License-Identifier: MIT
/* calls function|mutex COUNT: so many calls of an empty function, or of locking and unlocking. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

long step(long n);

/* uftrace could not patch it if it were shorter, or began with a store to a global. */
__attribute__((noinline)) long step(long n)
{
	volatile long copy = n;

	return copy + 1;
}

int main(int argc, char **argv)
{
	long count = argc == 3 ? strtol(argv[2], NULL, 10) : 0;

	if (count && !strcmp(argv[1], "function")) {
		for (long i = 0; i < count;)
			i = step(i);
		return 0;
	}
	for (long i = 0; i < count; i += 2) {
		pthread_mutex_lock(&mutex);
		pthread_mutex_unlock(&mutex);
	}
	return !count;
}
