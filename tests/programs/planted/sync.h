/* SPDX-License-Identifier: MIT */
/* The ways in which the threads of a generated program wait for each other. */
#ifndef TESTS_PLANTED_SYNC_H
#define TESTS_PLANTED_SYNC_H

#include <linux/futex.h>
#include <omp.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PROVIDER app
#include "../../firmware/planted.h"

/* This is a count that one thread raises and another waits for. */
struct counter {
	enum word kind;
	sem_t semaphore;
	pthread_mutex_t own_mutex, *mutex;
	pthread_cond_t own_condition, *condition;
	uint32_t count;
};

struct lock {
	enum word kind;
	pthread_mutex_t mutex;
	pthread_rwlock_t rwlock;
	pthread_spinlock_t spin;
	omp_lock_t omp;
};

static void counter_init(struct counter *counter, enum word kind)
{
	static pthread_mutex_t common_mutex = PTHREAD_MUTEX_INITIALIZER;
	static pthread_cond_t common_condition = PTHREAD_COND_INITIALIZER;

	counter->kind = kind;
	sem_init(&counter->semaphore, 0, 0);
	pthread_mutex_init(&counter->own_mutex, NULL);
	pthread_cond_init(&counter->own_condition, NULL);
	counter->mutex = kind == is_broadcast ? &common_mutex : &counter->own_mutex;
	counter->condition = kind == is_broadcast ? &common_condition : &counter->own_condition;
}

static void counter_raise(struct counter *counter)
{
	if (counter->kind == is_semaphore) {
		sem_post(&counter->semaphore);
	} else if (counter->kind == is_futex) {
		__atomic_add_fetch(&counter->count, 1, __ATOMIC_SEQ_CST);
		syscall(SYS_futex, &counter->count, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
	} else {
		pthread_mutex_lock(counter->mutex);
		counter->count++;
		if (!plan.signal_locked)
			pthread_mutex_unlock(counter->mutex);
		if (counter->kind == is_broadcast)
			pthread_cond_broadcast(counter->condition);
		else
			pthread_cond_signal(counter->condition);
		if (plan.signal_locked)
			pthread_mutex_unlock(counter->mutex);
	}
}

/* A futex has only one waiter here. */
static void counter_take(struct counter *counter)
{
	if (counter->kind == is_semaphore) {
		while (sem_wait(&counter->semaphore))
			;
	} else if (counter->kind == is_futex) {
		while (!__atomic_load_n(&counter->count, __ATOMIC_SEQ_CST))
			syscall(SYS_futex, &counter->count, FUTEX_WAIT_PRIVATE, 0, NULL, NULL, 0);
		__atomic_sub_fetch(&counter->count, 1, __ATOMIC_SEQ_CST);
	} else {
		pthread_mutex_lock(counter->mutex);
		while (!counter->count)
			pthread_cond_wait(counter->condition, counter->mutex);
		counter->count--;
		pthread_mutex_unlock(counter->mutex);
	}
}

static void lock_init(struct lock *lock, enum word kind)
{
	lock->kind = kind;
	pthread_mutex_init(&lock->mutex, NULL);
	pthread_rwlock_init(&lock->rwlock, NULL);
	pthread_spin_init(&lock->spin, PTHREAD_PROCESS_PRIVATE);
	if (kind == is_omp_lock)
		omp_init_lock(&lock->omp);
}

/* The kinds read_lock and write_lock say how the culprit holds it. Its victims ask for the other way. */
static void with_lock(struct lock *lock, bool culprit, void (*function)(void))
{
	switch (lock->kind) {
	case is_mutex:
		pthread_mutex_lock(&lock->mutex);
		function();
		pthread_mutex_unlock(&lock->mutex);
		break;
	case is_read_lock:
	case is_write_lock:
		if (culprit == (lock->kind == is_read_lock))
			pthread_rwlock_rdlock(&lock->rwlock);
		else
			pthread_rwlock_wrlock(&lock->rwlock);
		function();
		pthread_rwlock_unlock(&lock->rwlock);
		break;
	case is_spin_lock:
		pthread_spin_lock(&lock->spin);
		function();
		pthread_spin_unlock(&lock->spin);
		break;
	case is_omp_critical:
#pragma omp critical
		function();
		break;
	case is_omp_lock:
		omp_set_lock(&lock->omp);
		function();
		omp_unset_lock(&lock->omp);
		break;
	default:
		break;
	}
}

#endif
