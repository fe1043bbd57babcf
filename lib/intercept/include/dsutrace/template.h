/* SPDX-License-Identifier: MIT */
/* The statements of the template language, for the code that dsutrace plugin generates. */
#ifndef DSUTRACE_TEMPLATE_H
#define DSUTRACE_TEMPLATE_H

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>
#include <dsutrace/module.h>

#define DSU_STATES_MAX 64

#define DSU_NAME_RESULT(name) __attribute__((unused)) __auto_type name = dsu_result

/* The ends of the states that the thread has pushed. */
static DSU_THREAD_LOCAL struct {
	const struct dsu_probe *ends[DSU_STATES_MAX];
	unsigned int depth;
} dsu_states __attribute__((unused));

/* Those beyond the limit are not recorded, and neither are their ends. */
static inline void dsu_push_state(const struct dsu_probe *begin, const struct dsu_probe *end)
{
	if (dsu_states.depth++ >= DSU_STATES_MAX)
		return;
	dsu_states.ends[dsu_states.depth - 1] = end;
	dsu_probe_emit(begin, NULL, 0);
}

#define DSU_PUSH_STATE(name) dsu_push_state(DSU_PROBE(name "__in"), DSU_PROBE(name "__out"))

static inline void dsu_pop_state(void)
{
	if (dsu_states.depth && --dsu_states.depth < DSU_STATES_MAX)
		dsu_probe_emit(dsu_states.ends[dsu_states.depth], NULL, 0);
}

/* Gives the new value: @keep times the old one, plus @amount. */
static inline double dsu_change_variable(double *variable, int keep, double amount)
{
	double old, value;

	__atomic_load(variable, &old, __ATOMIC_RELAXED);
	do
		value = keep ? old + amount : amount;
	while (!__atomic_compare_exchange(variable, &old, &value, 1, __ATOMIC_RELAXED,
					  __ATOMIC_RELAXED));
	return value;
}

#define DSU_RECORD_VALUE(name, expression)         \
	do {                                       \
		int dsu_errno = errno;             \
		double dsu_number = (expression);  \
		{                                  \
			double value = dsu_number; \
                                                   \
			DSU_EMIT(name, value);     \
		}                                  \
		errno = dsu_errno;                 \
	} while (0)

#define SAMPLING_RECORD(expression, name) DSU_RECORD_VALUE(name, expression)

/* One for each thread and sampling function, which gets a pointer to it. */
struct ezt_sampling_callback_instance {
	void *plugin_data;
	int64_t due_ns;
	int running;
};

static inline void dsu_sample(void (*function)(void), int64_t interval_us,
			      struct ezt_sampling_callback_instance *instance)
{
	struct timespec now;
	int errnum = errno;

	/* It may call what the module wraps. */
	if (instance->running)
		return;
	instance->running = 1;
	clock_gettime(CLOCK_MONOTONIC, &now);
	if (now.tv_sec * 1000000000LL + now.tv_nsec >= instance->due_ns) {
		instance->due_ns = now.tv_sec * 1000000000LL + now.tv_nsec + 1000 * interval_us;
		((void (*)(struct ezt_sampling_callback_instance *))function)(instance);
	}
	instance->running = 0;
	errno = errnum;
}

#define DSU_SAMPLE(function, interval_us)                                                   \
	do {                                                                                \
		static DSU_THREAD_LOCAL struct ezt_sampling_callback_instance dsu_instance; \
                                                                                            \
		dsu_sample((void (*)(void))function, interval_us, &dsu_instance);           \
	} while (0)

/*
 * Variable arguments, whatever their types, lie in the registers that are left and then on the
 * stack. Taking doubles and longs from a va_list and passing them on in the same order puts each
 * back where it was.
 */
struct dsu_more_arguments {
	double reals[8];
	long words[32];
};

static inline void dsu_take_more(struct dsu_more_arguments *more, va_list list)
{
	/* A coroutine's stack may end before so many words. What lies beyond it is no argument. */
	char *stack = list->overflow_arg_area, copy[sizeof(*more)];
	size_t left_in_page = -(uintptr_t)stack % 4096;

	if (left_in_page < sizeof(copy) && !dsu_probe_is_readable(stack + left_in_page)) {
		memset(copy, 0, sizeof(copy));
		list->overflow_arg_area = memcpy(copy, stack, left_in_page);
	}
	for (int i = 0; i < 8; i++)
		more->reals[i] = va_arg(list, double);
	for (int i = 0; i < 32; i++)
		more->words[i] = va_arg(list, long);
	/* The list must not point to the copy once that is gone. */
	list->overflow_arg_area = stack;
}

#define DSU_TAKE_MORE(more, last)       \
	struct dsu_more_arguments more; \
	va_list dsu_list;               \
                                        \
	va_start(dsu_list, last);       \
	dsu_take_more(&more, dsu_list); \
	va_end(dsu_list)

#define DSU__EIGHT(a, i) a[i], a[i + 1], a[i + 2], a[i + 3], a[i + 4], a[i + 5], a[i + 6], a[i + 7]
#define DSU_MORE(more)                                                                   \
	DSU__EIGHT(more.reals, 0), DSU__EIGHT(more.words, 0), DSU__EIGHT(more.words, 8), \
		DSU__EIGHT(more.words, 16), DSU__EIGHT(more.words, 24)

#endif
