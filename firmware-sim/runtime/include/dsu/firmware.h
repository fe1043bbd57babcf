/* SPDX-License-Identifier: MIT */
/*
 * The simulated card's runtime. main() runs on core 0 of each cluster that the image is loaded on.
 * A call that can fail returns a negative errno. Timer handlers must not call what can block.
 */
#ifndef DSU_FIRMWARE_H
#define DSU_FIRMWARE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* This cluster: the compute clusters count from 0, and the I/O clusters follow. */
unsigned fw_cluster(void);
/* The number of compute clusters. */
unsigned fw_clusters(void);
unsigned fw_core(void);
/* The number of cores in this cluster. */
unsigned fw_cores(void);

/* Run @fn on every core of this cluster, and return when all have. Call it from main's thread. */
void fw_parallel(void (*fn)(void *), void *arg);

/* Since this cluster started. */
uint64_t fw_cycles(void);
void fw_sleep_us(uint32_t us);

/* Threads stay on the core that created them, and take turns there with its first thread. */
struct fw_thread;

#define FW_THREAD_STACK 8192

/* NULL if memory is short. */
struct fw_thread *fw_thread_create(const char *name, void (*fn)(void *), void *arg);
/* On the thread's core. Frees it. */
void fw_thread_join(struct fw_thread *thread);
void fw_yield(void);
/*
 * This sets how long a thread of this core runs before the next has its turn: at first 100 us, and
 * never under 300 cycles. 0 gives the longest slice, which is 2^32 - 1 cycles.
 */
void fw_set_time_slice(uint32_t cycles);

/*
 * Interrupt this core with @handler after @delay cycles, and then every @period unless that is 0.
 * A core has one such timer.
 */
void fw_timer_start(uint32_t delay, uint32_t period, void (*handler)(void *), void *arg);
void fw_timer_stop(void);

/* Among the cores and threads of a cluster. All zeroes is an unlocked one. */
struct fw_mutex {
	uint32_t locked, waiters;
};

void fw_mutex_lock(struct fw_mutex *mutex);
void fw_mutex_unlock(struct fw_mutex *mutex);

/* The largest message, between clusters or in a queue. */
#define FW_MESSAGE_MAX (256 * 1024)

/* Blocks while the other cluster's inbox is full; 0 or negative. */
int fw_send(unsigned cluster, const void *data, size_t len);
/* Blocks; the length or negative. -EMSGSIZE leaves the message there. @from may be NULL. */
int fw_receive(unsigned *from, void *buf, size_t cap);

/* A name is a pair of queues, to the host and from it. Clusters that share one compete. */
struct fw_queue;

/* NULL, with errno set, if the name is empty or too long, or the card has no queue left. */
struct fw_queue *fw_queue_connect(const char *name);
/* Blocks; 0 or negative. */
int fw_queue_push(struct fw_queue *q, const void *data, size_t len);
/* Blocks; the length or negative. -EMSGSIZE leaves the message queued. */
int fw_queue_pop(struct fw_queue *q, void *buf, size_t cap);
/* Blocks until the host has popped all that was pushed. */
int fw_queue_sync(struct fw_queue *q);

/* Copy from or to the card's shared memory, which the host reaches too. 0 or negative. */
int fw_dma_read(uint32_t address, void *buf, size_t len);
int fw_dma_write(uint32_t address, const void *data, size_t len);

#ifdef __cplusplus
}
#endif

#endif
