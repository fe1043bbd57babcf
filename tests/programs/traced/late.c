// SPDX-License-Identifier: MIT
/* late HOW: it calls job() nine times, and the fifth waits for a thread that is late in dawdle(). */
#include <linux/futex.h>
#include <omp.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <threads.h>
#include <unistd.h>

static const char *how;
static mtx_t mutex;
static cnd_t condition;
static int is_done;

static __attribute__((noipa)) void dawdle(bool is_late)
{
	usleep(is_late ? 300000 : 100);
}

static void *finish(void *is_late)
{
	dawdle(is_late);
	return NULL;
}

static int notify(void *is_late)
{
	dawdle(is_late);
	mtx_lock(&mutex);
	is_done = true;
	cnd_signal(&condition);
	return mtx_unlock(&mutex);
}

static void *wake(void *is_late)
{
	dawdle(is_late);
	__atomic_store_n(&is_done, true, __ATOMIC_SEQ_CST);
	syscall(SYS_futex, &is_done, FUTEX_WAKE_PRIVATE, 1);
	return NULL;
}

static __attribute__((noipa)) void job(bool is_late)
{
	pthread_t thread;

	if (!strcmp(how, "join")) {
		pthread_create(&thread, NULL, finish, is_late ? &is_done : NULL);
		pthread_join(thread, NULL);
	} else if (!strcmp(how, "c11")) {
		mtx_lock(&mutex);
		is_done = false;
		thrd_create(&thread, notify, is_late ? &is_done : NULL);
		while (!is_done)
			cnd_wait(&condition, &mutex);
		mtx_unlock(&mutex);
		thrd_join(thread, NULL);
	} else if (!strcmp(how, "futex")) {
		is_done = false;
		pthread_create(&thread, NULL, wake, is_late ? &is_done : NULL);
		while (!__atomic_load_n(&is_done, __ATOMIC_SEQ_CST))
			syscall(SYS_futex, &is_done, FUTEX_WAIT_PRIVATE, false, NULL);
		pthread_join(thread, NULL);
	} else if (!strcmp(how, "task")) {
#pragma omp parallel num_threads(2)
#pragma omp master
		{
#pragma omp task
			dawdle(is_late);
			/* Meanwhile the other thread takes the task. */
			usleep(10000);
#pragma omp taskwait
		}
	} else {
#pragma omp parallel num_threads(3)
		{
			dawdle(is_late && omp_get_thread_num() == 2);
			if (!strcmp(how, "barrier")) {
#pragma omp barrier
			}
		}
	}
}

int main(int argc, char **argv)
{
	how = argv[argc - 1];
	mtx_init(&mutex, mtx_plain);
	cnd_init(&condition);
	for (int i = 1; i <= 9; i++)
		job(i == 5);
	return 0;
}
