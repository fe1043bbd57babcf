// SPDX-License-Identifier: MIT
/* One span and one value last while core 0 does STEPS steps, with PAUSE_US between them. The other cores are silent. */
#include <dsu/firmware.h>
#include <dsutrace/tracepoint.h>

#ifndef STEPS
#define STEPS UINT32_MAX
#endif
#ifndef PAUSE_US
#define PAUSE_US 0
#endif

DSU_DECLARE_TRACEPOINT(app, whole__in, ())
DSU_DECLARE_TRACEPOINT(app, whole__out, ())
DSU_DECLARE_TRACEPOINT(app, step__in, (DSU_DEC_FIELD(uint32_t, n)))
DSU_DECLARE_TRACEPOINT(app, step__out, ())
DSU_DECLARE_TRACEPOINT(extra, one, ())
DSU_DECLARE_TRACEPOINT(extra, two, ())

int main(void)
{
	dsu_tracepoint(app, whole__in);
	dsu_counter(app, level, 7);
	for (uint32_t n = 0; n < STEPS; n++) {
		dsu_tracepoint(app, step__in, n);
		if (PAUSE_US)
			fw_sleep_us(PAUSE_US);
		dsu_tracepoint(app, step__out);
		dsu_tracepoint(extra, one);
		dsu_tracepoint(extra, two);
	}
	dsu_tracepoint(app, whole__out);
	return 0;
}
