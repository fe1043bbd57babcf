// SPDX-License-Identifier: MIT
/* Locks whose contention is certain. Prints the address of each. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>

#define ROUNDS 3
/* What glibc keeps in a mutex that a thread waits for. */
#define AWAITED 2

static pthread_mutex_t wanted = PTHREAD_MUTEX_INITIALIZER, quiet = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t shared = PTHREAD_RWLOCK_INITIALIZER;

static void *contend(void *unused)
{
	pthread_rwlock_rdlock(&shared);
	pthread_rwlock_unlock(&shared);
	if (pthread_mutex_trylock(&wanted))
		pthread_mutex_lock(&wanted);
	pthread_mutex_unlock(&wanted);
	return unused;
}

int main(void)
{
	pthread_cond_t never = PTHREAD_COND_INITIALIZER;
	pthread_t thread;

	pthread_rwlock_rdlock(&shared);
	for (int i = 0; i < ROUNDS; i++) {
		pthread_mutex_lock(&wanted);
		pthread_create(&thread, NULL, contend, NULL);
		while (__atomic_load_n(&wanted.__data.__lock, __ATOMIC_RELAXED) != AWAITED)
			sched_yield();
		pthread_mutex_unlock(&wanted);
		pthread_join(thread, NULL);
	}
	pthread_rwlock_unlock(&shared);
	pthread_mutex_lock(&quiet);
	/* NOLINTNEXTLINE(bugprone-spuriously-wake-up-functions): it is to time out. */
	pthread_cond_timedwait(&never, &quiet, &(struct timespec){ 0 });
	pthread_mutex_unlock(&quiet);
	printf("%p %p %p\n", (void *)&wanted, (void *)&quiet, (void *)&shared);
}
