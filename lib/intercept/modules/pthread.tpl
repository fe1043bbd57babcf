# SPDX-License-Identifier: MIT
BEGIN_MODULE
NAME pthread
DESC "Threads, mutexes, conditions, barriers and semaphores"

BEGIN_INCLUDE
#include <pthread.h>
#include <semaphore.h>
END_INCLUDE

int pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*start)(void *), void *arg)
int pthread_join(pthread_t thread, void **value)
int pthread_detach(pthread_t thread)
int pthread_cancel(pthread_t thread)

int pthread_mutex_lock(pthread_mutex_t *mutex)
int pthread_mutex_trylock(pthread_mutex_t *mutex)
int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *deadline)
int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock, const struct timespec *deadline)
int pthread_mutex_unlock(pthread_mutex_t *mutex)

int pthread_spin_lock(pthread_spinlock_t *lock)
int pthread_spin_trylock(pthread_spinlock_t *lock)
int pthread_spin_unlock(pthread_spinlock_t *lock)

int pthread_rwlock_rdlock(pthread_rwlock_t *lock)
int pthread_rwlock_tryrdlock(pthread_rwlock_t *lock)
int pthread_rwlock_timedrdlock(pthread_rwlock_t *lock, const struct timespec *deadline)
int pthread_rwlock_clockrdlock(pthread_rwlock_t *lock, clockid_t clock, const struct timespec *deadline)
int pthread_rwlock_wrlock(pthread_rwlock_t *lock)
int pthread_rwlock_trywrlock(pthread_rwlock_t *lock)
int pthread_rwlock_timedwrlock(pthread_rwlock_t *lock, const struct timespec *deadline)
int pthread_rwlock_clockwrlock(pthread_rwlock_t *lock, clockid_t clock, const struct timespec *deadline)
int pthread_rwlock_unlock(pthread_rwlock_t *lock)

int pthread_cond_wait(pthread_cond_t *cond, pthread_mutex_t *mutex)
int pthread_cond_timedwait(pthread_cond_t *cond, pthread_mutex_t *mutex, const struct timespec *deadline)
int pthread_cond_clockwait(pthread_cond_t *cond, pthread_mutex_t *mutex, clockid_t clock,
			   const struct timespec *deadline)
int pthread_cond_signal(pthread_cond_t *cond)
int pthread_cond_broadcast(pthread_cond_t *cond)

int pthread_barrier_wait(pthread_barrier_t *barrier)

int sem_wait(sem_t *sem)
int sem_trywait(sem_t *sem)
int sem_timedwait(sem_t *sem, const struct timespec *deadline)
int sem_clockwait(sem_t *sem, clockid_t clock, const struct timespec *deadline)
int sem_post(sem_t *sem)
END_MODULE
