// SPDX-License-Identifier: MIT
/* This runs kept.h on the card, by the clock or as fast as it can. It raises an alarm twice. */
#include <dsu/firmware.h>
#include "kept.h"

#ifndef COUNT
#define COUNT 1000
#endif
#ifndef PAUSE_US
#define PAUSE_US 0
#endif
/* So many more objects come first, and stay. */
#ifndef CROWD
#define CROWD 0
#endif

DSU_DECLARE_TRACEPOINT(app, alarm, ())

int main(void)
{
	for (int left = CROWD; left; left--)
		dsu_hook_object_create((const char *)16 + left, DSU_OBJECT_MUTEX, 0);
	for (uint32_t step = 0; step < COUNT; step++) {
		take_step(step);
		if (step == COUNT / 4 || step == COUNT - 1)
			dsu_tracepoint(app, alarm);
		if (PAUSE_US && step > SETTLED)
			fw_sleep_us(PAUSE_US);
	}
	return 0;
}
