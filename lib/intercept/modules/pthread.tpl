# SPDX-License-Identifier: MIT
# The joins that wait, and the futexes, are in pthread.c.
BEGIN_MODULE
NAME pthread
DESC "Threads, mutexes, conditions, barriers, semaphores and futexes"

BEGIN_INCLUDE
#include <pthread.h>
#include <semaphore.h>
#include <threads.h>
END_INCLUDE

int pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*start)(void *), void *arg)
int pthread_tryjoin_np(pthread_t thread, void **value)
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

# C11's threads reach the functions above inside the C library, where no wrapper sees them.
int thrd_create(thrd_t *thread, thrd_start_t start, void *arg)
int thrd_detach(thrd_t thread)
int mtx_lock(mtx_t *mutex)
int mtx_trylock(mtx_t *mutex)
int mtx_timedlock(mtx_t *mutex, const struct timespec *deadline)
int mtx_unlock(mtx_t *mutex)
int cnd_wait(cnd_t *cond, mtx_t *mutex)
int cnd_timedwait(cnd_t *cond, mtx_t *mutex, const struct timespec *deadline)
int cnd_signal(cnd_t *cond)
int cnd_broadcast(cnd_t *cond)
END_MODULE
