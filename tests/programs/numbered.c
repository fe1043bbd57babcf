// SPDX-License-Identifier: MIT
/*
 * numbered FIRST COUNT [threads]: makes a system call that nobody else makes, ioprio_get, with each
 * of these numbers. With "threads", each has a short thread of its own, which calls once as it was
 * born and once as "worker-NUMBER", and prints the number, its process and its id.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static void call(long number)
{
	syscall(SYS_ioprio_get, 0, number);
}

static void *work(void *number)
{
	char name[32];

	call((long)number);
	sprintf(name, "worker-%ld", (long)number);
	prctl(PR_SET_NAME, name);
	call((long)number);
	printf("%ld %d %d\n", (long)number, getpid(), gettid());
	return NULL;
}

int main(int argc, char **argv)
{
	long first = strtol(argv[1], NULL, 10), end = first + strtol(argv[2], NULL, 10);
	pthread_t thread;

	for (long number = first; number < end; number++) {
		if (argc == 3)
			call(number);
		else if (pthread_create(&thread, NULL, work, (void *)number) ||
			 pthread_join(thread, NULL))
			return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}
