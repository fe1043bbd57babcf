// SPDX-License-Identifier: MIT
/*
 * slewer --slew-this-machine SEED: slews the clock in each way that the kernel has, so it is only
 * for a guest. Meanwhile it calls mark(), and prints CLOCK_MONOTONIC before and after each call.
 */
#include <err.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/timex.h>
#include <time.h>
#include <unistd.h>

#define TICK_US 10000
#define PPM 65536

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static __attribute__((noipa)) void mark(void)
{
	sched_yield();
}

/* The setting lasts from @ms to twice that. */
static void adjust(int ms, struct timex setting)
{
	int64_t end = now_ns() + (ms + lrand48() % (ms + 1)) * 1000000LL;

	if (adjtimex(&setting) < 0)
		err(1, "adjtimex");
	while (ms && now_ns() < end) {
		int64_t before = now_ns();

		mark();
		printf("%" PRId64 " %" PRId64 "\n", before, now_ns());
		usleep(5000);
	}
}

int main(int argc, char **argv)
{
	const struct timex steady = { .modes = ADJ_TICK | ADJ_FREQUENCY, .tick = TICK_US };

	if (argc != 3 || strcmp(argv[1], "--slew-this-machine") != 0)
		errx(2, "this changes the machine's clock; see its source");
	srand48(strtol(argv[2], NULL, 0));
	adjust(300, steady);
	/* As chrony: at its fastest for long, and then for less than the time between two samples. */
	adjust(1000, (struct timex){ .modes = ADJ_TICK, .tick = TICK_US + 833 });
	adjust(400, steady);
	adjust(20, (struct timex){ .modes = ADJ_TICK, .tick = TICK_US - 833 });
	adjust(400, steady);
	adjust(400, (struct timex){ .modes = ADJ_FREQUENCY, .freq = -400L * PPM });
	/* As ntpd and systemd-timesyncd, through the kernel's loop, and then as adjtime(). */
	adjust(1500, (struct timex){ .modes = ADJ_STATUS | ADJ_NANO | ADJ_TIMECONST | ADJ_OFFSET,
				     .status = STA_PLL | STA_FREQHOLD,
				     .constant = 1,
				     .offset = 100000000 });
	adjust(0, (struct timex){ .modes = ADJ_OFFSET });
	adjust(1100, (struct timex){ .modes = ADJ_OFFSET_SINGLESHOT, .offset = -400 });
	adjust(0, (struct timex){ .modes = ADJ_STATUS, .status = STA_UNSYNC });
	adjust(300, steady);
	return 0;
}
