// SPDX-License-Identifier: MIT
/* Calls for the modules pthread, posixio, stdio and memory. It prints what they should record. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <ucontext.h>
#include <unistd.h>
#include "traced.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t ready;
static long total;

static void *add(void *unused)
{
	pthread_barrier_wait(&barrier);
	for (int i = 0; i < 1000; i++) {
		pthread_mutex_lock(&mutex);
		total++;
		pthread_mutex_unlock(&mutex);
	}
	return unused;
}

static void locks(void)
{
	pthread_t team[3];

	pthread_barrier_init(&barrier, NULL, 3);
	for (int i = 0; i < 3; i++)
		pthread_create(&team[i], NULL, add, NULL);
	for (int i = 0; i < 3; i++)
		pthread_join(team[i], NULL);
	pthread_mutex_lock(&mutex);
	assert(pthread_mutex_trylock(&mutex) == EBUSY);
	printf("%ld %p\n", total, (void *)&mutex);
}

static void unlock(void *held)
{
	puts("cleaned");
	pthread_mutex_unlock(held);
}

static void *wait_for_ever(void *unused)
{
	pthread_mutex_lock(&mutex);
	pthread_cleanup_push(unlock, &mutex);
	sem_post(&ready);
	while (!total)
		pthread_cond_wait(&never, &mutex);
	pthread_cleanup_pop(0);
	return unused;
}

static void cancellation(void)
{
	pthread_t thread;
	void *result;

	sem_init(&ready, 0, 0);
	pthread_create(&thread, NULL, wait_for_ever, NULL);
	sem_wait(&ready);
	pthread_cancel(thread);
	pthread_join(thread, &result);
	assert(result == PTHREAD_CANCELED);
}

static void descriptors(void)
{
	const char *volatile wild = (const char *)8192;
	int fd = open(arguments[2], O_RDWR | O_CREAT, 0600);
	struct stat st;
	char text[16];

	assert(!fstat(fd, &st) && (st.st_mode & 0777) == 0600);
	assert(write(fd, "hello", 5) == 5 && pread(fd, text, sizeof(text), 1) == 4);
	close(fd);
	assert(read(fd, text, 1) < 0 && errno == EBADF);
	assert(open(wild, O_RDONLY) < 0 && errno == EFAULT);
	printf("%d\n", fd);
}

static KEPT void create_file(void)
{
	assert(open(arguments[2], O_RDWR | O_CREAT, 0600) >= 0);
}

/* Nothing can be read above the coroutine's stack. */
static void coroutine(void)
{
	const size_t size = 65536;
	char *stack = mmap(NULL, 2 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ucontext_t caller, callee;

	assert(!mprotect(stack, size, PROT_READ | PROT_WRITE) && !getcontext(&callee));
	callee.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = size };
	callee.uc_link = &caller;
	makecontext(&callee, create_file, 0);
	swapcontext(&caller, &callee);
}

static void streams(void)
{
	FILE *file = fopen(arguments[2], "w+");
	char text[64];

	fprintf(file, "%d %s %.1f %Lg\n", 1, "two", 3.0, 4.0L);
	rewind(file);
	fputs(fgets(text, sizeof(text), file), stdout);
	rewind(file);
	assert(fscanf(file, "%c %9s", text, text + 1) == 2);
	dprintf(STDOUT_FILENO, "%s %c\n", text + 1, *text);
	fclose(file);
}

static void memory(void)
{
	void *volatile first = malloc(1001), *second, *aligned, *mapped;

	printf("%p ", first);
	second = realloc(first, 100002);
	assert(!posix_memalign(&aligned, 256, 1003));
	mapped = mmap(NULL, 12288, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	printf("%p %p %p\n", second, aligned, mapped);
	free(second);
	free(aligned);
}

PLAY(SCENE(locks), SCENE(cancellation), SCENE(descriptors), SCENE(coroutine), SCENE(streams),
     SCENE(memory))
