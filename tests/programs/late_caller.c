// SPDX-License-Identifier: MIT
/* A server does one call's work in many pieces. A second call comes once the longest is over. */
#include <dsutrace/tracepoint.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#define QUICK_CALLS 9

static sem_t calls, answers[2], longest_is_over, second_has_called, first_is_done;

static void piece(unsigned int ms)
{
	DSU_SCOPE(app, piece);
	usleep(ms * 1000);
}

static void *serve(void *unused)
{
	for (int n = 0; n < QUICK_CALLS + 2; n++) {
		sem_wait(&calls);
		if (n == QUICK_CALLS) {
			piece(300);
			sem_post(&longest_is_over);
			sem_wait(&second_has_called);
			for (int i = 0; i < 30; i++)
				piece(10);
		}
		sem_post(&answers[n > QUICK_CALLS]);
		if (n == QUICK_CALLS)
			sem_wait(&first_is_done);
	}
	return unused;
}

static void call(int caller)
{
	DSU_SCOPE(app, request);
	sem_post(&calls);
	if (caller)
		sem_post(&second_has_called);
	sem_wait(&answers[caller]);
}

static void *call_late(void *unused)
{
	sem_wait(&longest_is_over);
	call(1);
	return unused;
}

int main(void)
{
	pthread_t server, second;

	sem_init(&calls, 0, 0);
	sem_init(&answers[0], 0, 0);
	sem_init(&answers[1], 0, 0);
	sem_init(&longest_is_over, 0, 0);
	sem_init(&second_has_called, 0, 0);
	sem_init(&first_is_done, 0, 0);
	pthread_create(&server, NULL, serve, NULL);
	pthread_create(&second, NULL, call_late, NULL);
	for (int i = 0; i <= QUICK_CALLS; i++)
		call(0);
	sem_post(&first_is_done);
	pthread_join(second, NULL);
	pthread_join(server, NULL);
	return 0;
}
