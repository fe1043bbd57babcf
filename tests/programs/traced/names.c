// SPDX-License-Identifier: MIT
/* names COUNT: threads take turns. Each turn is a call of open() with the name that Linux has for it. */
#include <assert.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>

static pthread_barrier_t named;
static int count;

static void take_turns(int turns)
{
	char name[16];

	assert(!prctl(PR_GET_NAME, name));
	while (turns--)
		assert(open(name, O_RDONLY | O_DIRECTORY) < 0);
}

static void *work(void *next_name)
{
	pthread_barrier_wait(&named);
	take_turns(count);
	/* The C library refuses this name, and Linux cannot read that one. */
	assert(pthread_setname_np(pthread_self(), "sixteen letters.") && prctl(PR_SET_NAME, 8));
	if (next_name)
		assert(!prctl(PR_SET_NAME, next_name));
	take_turns(count);
	return NULL;
}

static void run(const char *name, char *next_name)
{
	pthread_t thread;

	assert(!pthread_create(&thread, NULL, work, next_name) &&
	       !pthread_setname_np(thread, name));
	pthread_barrier_wait(&named);
	assert(!pthread_join(thread, NULL));
}

int main(int argc, char **argv)
{
	assert(argc == 2 && !pthread_barrier_init(&named, NULL, 2));
	count = (int)strtol(argv[1], NULL, 10);
	assert(!pthread_setname_np(pthread_self(), "chief"));
	run("uploader", "a name that Linux cuts");
	run("flasher", NULL);
	take_turns(3);
	return 0;
}
