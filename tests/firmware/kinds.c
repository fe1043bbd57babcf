// SPDX-License-Identifier: MIT
/* Each kind of event for the readers: on a card, on a board or as a Linux program. */
#include <dsutrace/tracepoint.h>

/* The order of the names is not that of the values, and one name is a number to strtod(). */
enum state {
	IDLE,
	BUSY = 5,
	INF,
	FAILED = -3
};
DSU_DECLARE_ENUM(state, IDLE, BUSY, INF, FAILED)
DSU_DECLARE_TRACEPOINT(app, step, (DSU_ENUM_FIELD(state, now), DSU_ARRAY_FIELD(uint16_t, samples)))
DSU_DECLARE_TRACEPOINT(app, job__in,
		       (DSU_BYTES_FIELD(head), DSU_ARRAY_FIELD(float, gains),
			DSU_DEC_FIELD(int, last)))
DSU_DECLARE_TRACEPOINT(app, job__out, (DSU_ENUM_FIELD(state, result)))
DSU_DECLARE_TRACEPOINT(app, no_counter, (DSU_DEC_FIELD(int, value)))

static void logs(void)
{
	DSU_SCOPE(app, decode);

	dsu_log(app, "retry %d of %s", 2, "eth0");
	dsu_log(app, "%s", "");
	dsu_log(app, "%-5ld|%#06x|%.2f|%c|%p|100%%", -1L, 255U, 1.5F, 'x', (void *)0x10);
	dsu_log(app, "\033[2J<img src=x onerror=window.hacked=1>\n%s", "\"%n\" \xc3\xa9\x9b");
	dsu_log(app, "%2000000000d", 1);
}

static void write_all(void)
{
	static const float gains[] = { 0.5F, -2 };
	static uint16_t samples[200];

	for (uint16_t i = 0; i < 200; i++)
		((volatile uint16_t *)samples)[i] = i;
	logs();
	dsu_tracepoint(app, job__in, "\x01\xfe", 2, gains, 2, 9);
	dsu_tracepoint(app, step, BUSY, samples + 1, 3);
	dsu_tracepoint(app, step, FAILED, samples, 0);
	dsu_tracepoint(app, step, (enum state)7, samples, 200);
	dsu_tracepoint(app, job__out, INF);
	dsu_counter(app, level, (uint8_t)200);
	dsu_counter(app, level, -3);
	dsu_counter(app, level, 0.5);
	dsu_counter(app, level, 4);
	dsu_tracepoint(app, no_counter, 1);
}

#include "until_recorded.h"
