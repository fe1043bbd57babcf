// SPDX-License-Identifier: MIT
/* Counts every event in every kernel, through the library and in the registers. */
#include <epapi.h>
#include <stdio.h>
#include <stdlib.h>
#include "kernels.h"

#define READ(csr)                                                 \
	({                                                        \
		uint32_t value;                                   \
		__asm__ volatile("csrr %0, " #csr : "=r"(value)); \
		value;                                            \
	})
#define READ_ALL()                                                                    \
	{                                                                             \
		READ(mcycle), READ(minstret), READ(mhpmcounter3), READ(mhpmcounter4), \
			READ(mhpmcounter5)                                            \
	}
#define NAMED(kernel)           \
	{                       \
#kernel, kernel \
	}

static const struct kernel {
	const char *name;
	void (*run)(uint32_t turns);
} kernels[] = { NAMED(plain),	     NAMED(divide),   NAMED(load_hits), NAMED(load_misses),
		NAMED(fetch_misses), NAMED(branches), NAMED(atomics) };

static __attribute__((noinline)) void count_raw(const struct kernel *kernel, int group,
						uint32_t turns)
{
	__asm__ volatile("csrw mhpmevent3, %0" : : "r"(group));

	uint32_t before[] = READ_ALL();

	kernel->run(turns);

	uint32_t after[] = READ_ALL();

	for (int i = 0; i < 5; i++)
		printf("%s %d %d.%d %d\n", kernel->name, (int)turns, group, i,
		       (int)(after[i] - before[i]));
}

static __attribute__((noinline)) void count_event(const struct kernel *kernel, int event,
						  uint32_t turns)
{
	char name[PAPI_MAX_STR_LEN];
	long long count;

	if (ePAPI_event_code_to_name(event, name) || ePAPI_start_counters(&event, 1))
		exit(1);
	kernel->run(turns);
	if (ePAPI_stop_counters(&count, 1))
		exit(2);
	printf("%s %d %s %d\n", kernel->name, (int)turns, name, (int)count);
}

int main(void)
{
	for (const struct kernel *kernel = kernels;
	     kernel < kernels + sizeof(kernels) / sizeof(*kernels); kernel++) {
		for (uint32_t turns = 1000; turns <= 3000; turns += 1000) {
			int preset = PAPI_PRESET_MASK, native = PAPI_NATIVE_MASK;

			for (int group = 1; group <= 5; group++)
				count_raw(kernel, group, turns);
			do
				count_event(kernel, preset, turns);
			while (!ePAPI_enum_event(&preset, PAPI_PRESET_ENUM_AVAIL));
			do
				count_event(kernel, native, turns);
			while (!ePAPI_enum_event(&native, PAPI_ENUM_EVENTS));
		}
	}
	return 0;
}
