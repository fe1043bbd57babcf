/* SPDX-License-Identifier: MIT */
#include <stdint.h>

/* On all cores of a cluster, this is much more than the simulator can do in real time. */
#define SPIN_CYCLES 4000000

struct job {
	uint32_t id, sleep_us, spins;
};
