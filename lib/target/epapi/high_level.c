// SPDX-License-Identifier: MIT
/* The calls that make a set of their own for the calling thread. */
#include "internal.h"

int epapi_start_high_level(enum epapi_purpose purpose, int *events, int count)
{
	const struct epapi_set *running = epapi_own_core()->running;
	int error = epapi_initialize(PAPI_HIGH_LEVEL_INITED), handle;

	if (error || running)
		return error ?: running->purpose == EPAPI_LOW_LEVEL ? PAPI_EISRUN : PAPI_EINVAL;
	handle = epapi_claim_set(purpose);
	if (handle < 0)
		return handle;
	for (int i = 0; !error && i < count; i++)
		error = ePAPI_add_event(handle, events[i]);
	error = error ?: epapi_start(handle);
	if (error)
		epapi_release_set(epapi_set_at(handle));
	return error;
}

int epapi_start_counters(int *events, int array_len)
{
	if (!events || array_len <= 0)
		return PAPI_EINVAL;
	return epapi_start_high_level(EPAPI_HIGH_LEVEL, events, array_len);
}

static bool fits(const struct epapi_set *set, const long long *values, int array_len)
{
	return set && set->purpose == EPAPI_HIGH_LEVEL && values && array_len >= set->count;
}

static int take_counts(long long *values, int array_len, bool accumulates)
{
	struct epapi_set *set = epapi_own_core()->running;
	int error;

	if (!fits(set, values, array_len))
		return PAPI_EINVAL;
	error = epapi_collect(set, values, accumulates);
	epapi_clear(set);
	return error;
}

int epapi_read_counters(long long *values, int array_len)
{
	return take_counts(values, array_len, false);
}

int epapi_accum_counters(long long *values, int array_len)
{
	return take_counts(values, array_len, true);
}

int epapi_stop_counters(long long *values, int array_len)
{
	struct epapi_set *set = epapi_own_core()->running;
	bool is_rate = set && set->purpose > EPAPI_HIGH_LEVEL;
	int error;

	if (!set || set->purpose == EPAPI_LOW_LEVEL)
		return PAPI_ENOTRUN;
	if (!is_rate && !fits(set, values, array_len))
		return PAPI_EINVAL;
	error = epapi_stop((int)(set - epapi_set_at(0)), is_rate ? NULL : values);
	epapi_release_set(set);
	return error;
}

int ePAPI_num_counters(void)
{
	return epapi_initialize(PAPI_HIGH_LEVEL_INITED) ?: EPAPI_COUNTERS;
}

int ePAPI_num_components(void)
{
	return 1;
}
