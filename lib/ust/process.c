// SPDX-License-Identifier: MIT
/* Setting the library up in a process, and again in each of its children. */
#include "ust/process.h"

#include <errno.h>
#include <lttng/ust-fork.h>
#include <pthread.h>

/* If the user has liblttng-ust-fork.so wrap fork(), LTTng must not hear of it twice. */
static bool fork_is_wrapped;
static __thread sigset_t signals_before_fork;
/* LTTng itself may fork while it starts in a child. */
static __thread bool restarting;

static bool is_named(const struct dl_phdr_info *object, const char *name)
{
	return !strncmp(basename(object->dlpi_name), name, strlen(name));
}

static int guard_if_lttng(struct dl_phdr_info *object, size_t size, void *context)
{
	(void)size;
	(void)context;
	return is_named(object, "liblttng-ust.so") &&
	       dsu_ust_redirect(object, dsu_ust_lttng_imports) &&
	       dsu_ust_redirect(object, dsu_ust_listener_imports);
}

void dsu_ust_guard_lttng(void)
{
	dsu_ust_find_originals(dsu_ust_lttng_imports);
	dsu_ust_find_originals(dsu_ust_listener_imports);
	dl_iterate_phdr(guard_if_lttng, NULL);
}

struct scan {
	unsigned long long loads_seen, loads;
	bool complete;
};

static int guard(struct dl_phdr_info *object, size_t size, void *context)
{
	struct scan *scan = context;

	(void)size;
	scan->loads = object->dlpi_adds;
	if (scan->loads == scan->loads_seen)
		return 1;
	if (!is_named(object, "liblttng-ust") && !dsu_ust_object_holds(object, &fork_is_wrapped))
		scan->complete &= dsu_ust_redirect(object, dsu_ust_program_imports);
	return 0;
}

void dsu_ust_guard_new_objects(void)
{
	static unsigned long long loads_seen;
	struct scan scan = { __atomic_load_n(&loads_seen, __ATOMIC_RELAXED), 0, true };

	dl_iterate_phdr(guard, &scan);
	if (scan.complete)
		__atomic_store_n(&loads_seen, scan.loads, __ATOMIC_RELAXED);
}

static void before_fork(void)
{
	if (restarting || fork_is_wrapped)
		return;
	dsu_ust_guard_new_objects();
	lttng_ust_before_fork(&signals_before_fork);
}

static void after_fork_in_parent(void)
{
	if (!restarting && !fork_is_wrapped)
		lttng_ust_after_fork_parent(&signals_before_fork);
}

/* The child registers with the session daemon as a process of its own. */
static void after_fork_in_child(void)
{
	int errnum = errno;

	dsu_ust_own_descriptors();
	dsu_ust_reset_registry_lock();
	dsu_ust_forget_listeners();
	if (restarting || fork_is_wrapped)
		return;
	restarting = true;
	dsu_ust_swap_environment();
	lttng_ust_after_fork_child(&signals_before_fork);
	dsu_ust_swap_environment();
	restarting = false;
	dsu_ust_report_if_untraced();
	errno = errnum;
}

/* Objects come in the order in which they are searched for fork(). */
static int find_fork_wrapper(struct dl_phdr_info *object, size_t size, void *context)
{
	(void)size;
	(void)context;
	fork_is_wrapped = is_named(object, "liblttng-ust-fork.so");
	return fork_is_wrapped || is_named(object, "libc.so");
}

__attribute__((constructor)) static void set_up(void)
{
	int errnum = errno;

	dsu_ust_own_descriptors();
	dsu_ust_find_originals(dsu_ust_program_imports);
	dsu_ust_guard_new_objects();
	dsu_ust_save_environment();
	dl_iterate_phdr(find_fork_wrapper, NULL);
	pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
	dsu_ust_report_if_untraced();
	errno = errnum;
}
