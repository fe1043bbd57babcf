// SPDX-License-Identifier: MIT
/* Event sets, and their events. */
#include "internal.h"

static struct epapi_set sets[EPAPI_SETS];
static int init_level;

struct epapi_set *epapi_set_at(int index)
{
	return index >= 0 && index < EPAPI_SETS ? &sets[index] : NULL;
}

struct epapi_set *epapi_set_of(int handle)
{
	struct epapi_set *set = epapi_set_at(handle);

	return set && set->purpose ? set : NULL;
}

int epapi_initialize(int level)
{
	if (!epapi_enable())
		return PAPI_ENOCNTR;
	init_level = init_level ?: level;
	return PAPI_OK;
}

int epapi_library_init(int version)
{
	if (version != PAPI_VER_CURRENT)
		return PAPI_EINVAL;
	return epapi_initialize(PAPI_LOW_LEVEL_INITED) ?: version;
}

int ePAPI_is_initialized(void)
{
	return init_level;
}

void epapi_shutdown(void)
{
	struct epapi_core *core = epapi_own_core();

	if (core->running)
		core->running->running = false;
	core->running = NULL;
	for (int i = 0; i < EPAPI_SETS; i++) {
		if (!sets[i].running)
			epapi_release_set(&sets[i]);
	}
	init_level = PAPI_NOT_INITED;
}

/* Interrupts are off, so one core needs no atomic instruction, which it may lack. */
static bool claim(struct epapi_set *set, uint32_t purpose)
{
#if DSU_PORT_CORES > 1
	uint32_t unclaimed = EPAPI_FREE;

	return __atomic_compare_exchange_n(&set->purpose, &unclaimed, purpose, false,
					   __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
#else
	if (set->purpose)
		return false;
	set->purpose = purpose;
	return true;
#endif
}

int epapi_claim_set(enum epapi_purpose purpose)
{
	for (int i = 0; i < EPAPI_SETS; i++) {
		if (claim(&sets[i], purpose)) {
			epapi_assign(&sets[i], 0);
			epapi_clear(&sets[i]);
			return i;
		}
	}
	return PAPI_ENOMEM;
}

void epapi_release_set(struct epapi_set *set)
{
	/* Pairs with claim(). */
	__atomic_thread_fence(__ATOMIC_RELEASE);
	*(volatile uint32_t *)&set->purpose = EPAPI_FREE;
}

int epapi_create_eventset(int *handle)
{
	int claimed;

	if (!init_level)
		return PAPI_ENOINIT;
	if (!handle || *handle != PAPI_NULL)
		return PAPI_EINVAL;
	claimed = epapi_claim_set(EPAPI_LOW_LEVEL);
	if (claimed < 0)
		return claimed;
	*handle = claimed;
	return PAPI_OK;
}

static int require_stopped(const struct epapi_set *set)
{
	if (!set)
		return PAPI_ENOEVST;
	return set->running ? PAPI_EISRUN : PAPI_OK;
}

int epapi_destroy_eventset(int *handle)
{
	struct epapi_set *set = handle ? epapi_set_of(*handle) : NULL;
	int error = handle ? require_stopped(set) : PAPI_EINVAL;

	if (error || set->count)
		return error ?: PAPI_EINVAL;
	epapi_release_set(set);
	*handle = PAPI_NULL;
	return PAPI_OK;
}

int ePAPI_cleanup_eventset(int handle)
{
	struct epapi_set *set = epapi_set_of(handle);
	int error = require_stopped(set);

	if (!error)
		epapi_assign(set, 0);
	return error;
}

static int position_of(const struct epapi_set *set, int event)
{
	int at = 0;

	while (at < set->count && set->events[at] != event)
		at++;
	return at;
}

int ePAPI_add_event(int handle, int event)
{
	struct epapi_set *set = epapi_set_of(handle);
	int error = require_stopped(set);

	if (error || !(event & (PAPI_PRESET_MASK | PAPI_NATIVE_MASK)))
		return error ?: PAPI_EINVAL;
	if (ePAPI_query_event(event))
		return PAPI_ENOEVNT;
	if (position_of(set, event) < set->count)
		return PAPI_ECNFLCT;
	if (set->count == EPAPI_SET_EVENTS)
		return PAPI_ECOUNT;
	set->events[set->count] = event;
	if (!epapi_assign(set, set->count + 1))
		return PAPI_ECNFLCT;
	epapi_clear(set);
	return PAPI_OK;
}

int ePAPI_remove_event(int handle, int event)
{
	struct epapi_set *set = epapi_set_of(handle);
	int error = require_stopped(set);

	if (error || position_of(set, event) == set->count)
		return error ?: PAPI_EINVAL;
	for (int i = position_of(set, event); i < set->count - 1; i++)
		set->events[i] = set->events[i + 1];
	epapi_assign(set, set->count - 1);
	epapi_clear(set);
	return PAPI_OK;
}

int ePAPI_add_named_event(int handle, const char *name)
{
	int event = 0;

	return ePAPI_event_name_to_code(name, &event) ?: ePAPI_add_event(handle, event);
}

int ePAPI_remove_named_event(int handle, const char *name)
{
	int event = 0;

	return ePAPI_event_name_to_code(name, &event) ?: ePAPI_remove_event(handle, event);
}

static int change_each(int (*change)(int, int), int handle, const int *events, int number)
{
	if (!events || number <= 0)
		return PAPI_EINVAL;
	for (int i = 0; i < number; i++) {
		int error = change(handle, events[i]);

		if (error)
			return i ?: error;
	}
	return PAPI_OK;
}

int ePAPI_add_events(int handle, int *events, int number)
{
	return change_each(ePAPI_add_event, handle, events, number);
}

int ePAPI_remove_events(int handle, int *events, int number)
{
	return change_each(ePAPI_remove_event, handle, events, number);
}

int ePAPI_num_events(int handle)
{
	const struct epapi_set *set = epapi_set_of(handle);

	return set ? set->count : PAPI_ENOEVST;
}

int ePAPI_list_events(int handle, int *events, int *number)
{
	const struct epapi_set *set = epapi_set_of(handle);

	if (!number || *number < 0 || (*number && !events))
		return PAPI_EINVAL;
	if (!set)
		return PAPI_ENOEVST;
	for (int i = 0; i < *number && i < set->count; i++)
		events[i] = set->events[i];
	if (!*number || *number > set->count)
		*number = set->count;
	return PAPI_OK;
}

int ePAPI_state(int handle, int *status)
{
	const struct epapi_set *set = epapi_set_of(handle);

	if (!status || !set)
		return status ? PAPI_ENOEVST : PAPI_EINVAL;
	*status = set->running ? PAPI_RUNNING : PAPI_STOPPED;
	return PAPI_OK;
}
