/* SPDX-License-Identifier: MIT */
/* A stand-in for what the module uses of Zephyr's kernel. */
#ifndef STAND_IN_KERNEL_H
#define STAND_IN_KERNEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EPERM 1
#define EAGAIN 11
#define EBUSY 16
#define ENODEV 19
#define EINVAL 22
#define ENOMSG 35

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define TEXT_OF(value) #value
#define IS_ENABLED(option) (sizeof(TEXT_OF(option)) == sizeof("1"))
#define __aligned(bytes) __attribute__((aligned(bytes)))
#define __noinit
#define printk(text) __builtin_trap()

#define _THREAD_PENDING 2
#ifndef CONFIG_OLD_RELEASE
#define _THREAD_SLEEPING 4
#endif
#define _THREAD_SUSPENDED 16

typedef struct {
	int ticks;
} k_timeout_t;

#define K_MSEC(milliseconds) ((k_timeout_t){ milliseconds })
#define K_NO_WAIT K_MSEC(0)
#define K_FOREVER K_MSEC(-1)
#define K_TIMEOUT_EQ(a, b) ((a).ticks == (b).ticks)
#define K_HIGHEST_APPLICATION_THREAD_PRIO (-16)
#define K_LOWEST_APPLICATION_THREAD_PRIO 14
#define K_KERNEL_STACK_ARRAY_DEFINE(name, count, size) char name[count][size]
#define K_KERNEL_STACK_SIZEOF(stack) sizeof(stack)

/* At most one thread waits for an object. */
typedef struct {
	struct k_thread *waitq;
} _wait_q_t;

#define sys_dlist_is_empty(list) (!*(list))
#define sys_dnode_is_linked(node) (*(node))

struct k_thread {
	struct {
		int8_t prio;
		uint8_t thread_state;
	} base;
#ifdef CONFIG_USE_SWITCH
	int swap_retval;
#else
	struct {
		int swap_return_value;
	} arch;
#endif
	const char *name;
	_wait_q_t *pended_on;
	void (*entry)(void *, void *, void *);
	void *argument;
};

struct k_mutex {
	_wait_q_t wait_q;
	struct k_thread *owner;
	uint32_t lock_count;
	int8_t owner_orig_prio;
};

struct k_sem {
	_wait_q_t wait_q;
	unsigned int count, limit;
};

struct k_msgq {
	_wait_q_t wait_q;
	uint32_t used_msgs, max_msgs;
};

struct k_condvar {
	_wait_q_t wait_q;
};

struct _timeout {
	bool node;
	void (*fn)(struct _timeout *);
};

struct k_timer {
	struct _timeout timeout;
	void (*expiry_fn)(struct k_timer *);
};

/* The application defines one object of each kind at build time. */
extern struct k_mutex the_k_mutex;
extern struct k_sem the_k_sem;
extern struct k_msgq the_k_msgq;
extern struct k_condvar the_k_condvar;
extern struct k_timer the_k_timer;
#define STRUCT_SECTION_FOREACH(type, each) for (struct type *each = &the_##type; each; each = NULL)

/* One real CPU plays each of these in turn. */
extern struct z_kernel {
	struct _cpu {
		struct k_thread *current, *idle_thread;
		uint8_t id;
	} cpus[CONFIG_MP_MAX_NUM_CPUS];
} _kernel;

struct _cpu *arch_curr_cpu(void);
unsigned int arch_irq_lock(void);
void arch_irq_unlock(unsigned int key);
bool arch_irq_unlocked(unsigned int key);
bool k_is_in_isr(void);

typedef unsigned int k_spinlock_key_t;
struct k_spinlock {
	bool is_held;
};

k_spinlock_key_t k_spin_lock(struct k_spinlock *lock);
void k_spin_unlock(struct k_spinlock *lock, k_spinlock_key_t key);

uint32_t k_cycle_get_32(void);
int sys_clock_hw_cycles_per_sec(void);
int64_t k_uptime_get(void);

void k_thread_create(struct k_thread *thread, void *stack, size_t size,
		     void (*entry)(void *, void *, void *), void *argument, void *second,
		     void *third, int priority, uint32_t options, k_timeout_t delay);
void k_thread_name_set(struct k_thread *thread, const char *name);
void k_thread_cpu_pin(struct k_thread *thread, int cpu);
void k_thread_start(struct k_thread *thread);
void k_wakeup(struct k_thread *thread);
void k_sleep(k_timeout_t timeout);
void k_yield(void);
void k_timer_init(struct k_timer *timer, void (*expiry)(struct k_timer *), void *stop);
void k_timer_start(struct k_timer *timer, k_timeout_t duration, k_timeout_t period);
void z_timer_expiration_handler(struct _timeout *timeout);

#include <zephyr/tracing/tracing.h>

#endif
