// SPDX-License-Identifier: MIT
/* The counters run freely. A set is given what they count between the gates, while its thread runs. */
#include "internal.h"

struct epapi_core epapi_cores[DSU_PORT_CORES];

/* Without a shift of 64 bits, which some compilers leave to a library. */
static uint64_t mask_of(unsigned int counter)
{
	unsigned int bits = epapi_counter_bits(counter);

	return bits > 32 ? (uint64_t)(UINT32_MAX >> (64 - bits)) << 32 | UINT32_MAX :
			   UINT32_MAX >> (32 - bits);
}

void epapi_enter(const uint32_t *low)
{
	struct epapi_core *core = epapi_own_core();
	struct epapi_set *set = core->running;
	uint64_t now[EPAPI_COUNTERS], cycles = 0;

	epapi_read_registers(now);
	for (unsigned int i = 0; i < EPAPI_COUNTERS; i++) {
		uint64_t entered = now[i] - (uint32_t)((uint32_t)now[i] - low[i]);
		uint64_t left =
			core->left[i] + (uint32_t)(core->left_low[i] - (uint32_t)core->left[i]);
		uint64_t mask = mask_of(i), counted = (entered - left) & mask;

		if (i == EPAPI_NATIVE_cycles) {
			cycles = counted;
			core->cycles += (entered - core->cycles) & mask;
		}
		if (set && set->assignment.events[i]) {
			set->counts[i] += counted;
			set->lost |= cycles > mask;
		}
	}
}

uint32_t *epapi_leave(void)
{
	struct epapi_core *core = epapi_own_core();

	epapi_read_registers(core->left);
	return core->left_low;
}

/* Thread 0 is another thread on each core. */
static uint64_t owner_on(const struct epapi_core *core)
{
	return core->thread ?: (uint64_t)(core - epapi_cores + 1) << 32;
}

static void count_with(struct epapi_core *core, struct epapi_set *set)
{
	core->running = set;
	if (set)
		epapi_select(set->assignment.selectors);
}

/* A thread runs at most one set. */
static struct epapi_set *set_running_for(uint64_t owner)
{
	struct epapi_set *set;

	for (int i = 0; (set = epapi_set_at(i)); i++) {
		if (set->running && set->owner == owner)
			break;
	}
	return set;
}

void epapi_switch_thread(uint32_t next)
{
	struct epapi_core *core = epapi_own_core();

	core->thread = next;
	count_with(core, next == EPAPI_NO_THREAD ? NULL : set_running_for(owner_on(core)));
}

void epapi_end_thread(uint32_t thread)
{
	struct epapi_core *core = epapi_own_core();
	struct epapi_set *set = set_running_for(thread);

	if (!set)
		return;
	set->running = false;
	if (core->running == set)
		count_with(core, NULL);
	/* The program has a handle of a low-level set, and may still read it. */
	if (set->purpose != EPAPI_LOW_LEVEL)
		epapi_release_set(set);
}

void epapi_clear(struct epapi_set *set)
{
	for (unsigned int i = 0; i < EPAPI_COUNTERS; i++)
		set->counts[i] = 0;
	set->lost = false;
}

int epapi_collect(const struct epapi_set *set, long long *values, bool accumulates)
{
	if (set->lost)
		return PAPI_ECLOST;
	for (int i = 0; i < set->count; i++)
		values[i] = (accumulates ? values[i] : 0) + epapi_value(set, set->events[i]);
	return PAPI_OK;
}

static int require_own(const struct epapi_set *set)
{
	if (!set)
		return PAPI_ENOEVST;
	if (!set->count)
		return PAPI_ENOCMP;
	return set->running && set != epapi_own_core()->running ? PAPI_EISRUN : PAPI_OK;
}

int epapi_start(int handle)
{
	struct epapi_core *core = epapi_own_core();
	struct epapi_set *set = epapi_set_of(handle);
	int error = require_own(set);

	if (error || core->running)
		return error ?: PAPI_EISRUN;
	if (!epapi_enable())
		return PAPI_ENOCNTR;
	epapi_clear(set);
	set->owner = owner_on(core);
	/* Another core that switches threads must not find it running for the owner before. */
	__atomic_thread_fence(__ATOMIC_RELEASE);
	set->running = true;
	count_with(core, set);
	return PAPI_OK;
}

int epapi_read(int handle, long long *values)
{
	const struct epapi_set *set = epapi_set_of(handle);

	return require_own(set) ?: values ? epapi_collect(set, values, false) : PAPI_EINVAL;
}

int epapi_read_ts(int handle, long long *values, long long *cycles)
{
	if (!cycles)
		return PAPI_EINVAL;
	*cycles = epapi_get_real_cyc();
	return epapi_read(handle, values);
}

int epapi_reset(int handle)
{
	struct epapi_set *set = epapi_set_of(handle);
	int error = require_own(set);

	if (!error)
		epapi_clear(set);
	return error;
}

int epapi_accum(int handle, long long *values)
{
	struct epapi_set *set = epapi_set_of(handle);
	int error = require_own(set);

	if (error || !values)
		return error ?: PAPI_EINVAL;
	error = epapi_collect(set, values, true);
	epapi_clear(set);
	return error;
}

int epapi_stop(int handle, long long *values)
{
	struct epapi_set *set = epapi_set_of(handle);
	int error = require_own(set);

	if (error || !set->running)
		return error ?: PAPI_ENOTRUN;
	set->running = false;
	count_with(epapi_own_core(), NULL);
	return values ? epapi_collect(set, values, false) : PAPI_OK;
}

long long epapi_get_real_cyc(void)
{
	return (long long)epapi_own_core()->cycles;
}
