/* SPDX-License-Identifier: MIT */
/* <epapi.h> on the simulated card. */
#ifndef FW_COUNTERS_PORT_H
#define FW_COUNTERS_PORT_H

#include <dsutrace/tracepoint/pmu.h>
#include "runtime.h"

#define DSU_PORT_CORES SIM_MAX_CORES
#define DSU_PORT_CORE() fw_csr_read(mhartid)
#define EPAPI_HZ fw_register_read(SIM_REG_CLOCK_HZ)
#define EPAPI_SETS 128

#define EPAPI_EVENTS DSU__PMU_SELECTABLE
#define EPAPI_GROUPED 1

/* clang-format off */
#define FW_PLACES(number, name, a, b, c) \
	EPAPI_PLACE(a, 1, number) EPAPI_PLACE(b, 2, number) EPAPI_PLACE(c, 4, number)
#define EPAPI_PLACES DSU__PMU_GROUPS(FW_PLACES)

#define FW_SUM(name, a, b) EPAPI_PRESET(name, EPAPI_EVENT(a) | EPAPI_EVENT(b), 0)
#define FW_SAME(name, event) FW_SUM(name, event, event)
/* Stores bypass the data cache. */
#define EPAPI_PRESETS									\
	FW_SAME(L1_ICM, icache_misses) FW_SAME(L1_ICH, icache_hits)			\
	FW_SUM(L1_ICA, icache_hits, icache_misses) FW_SUM(L1_ICR, icache_hits, icache_misses) \
	FW_SAME(L1_DCM, dcache_misses) FW_SAME(L1_LDM, dcache_misses) FW_SAME(L1_DCH, dcache_hits) \
	FW_SUM(L1_DCA, dcache_hits, dcache_misses) FW_SUM(L1_DCR, dcache_hits, dcache_misses) \
	FW_SUM(L1_TCM, icache_misses, dcache_misses)					\
	FW_SAME(RES_STL, stalls) FW_SAME(MEM_RCY, load_stalls) FW_SAME(STL_ICY, fetch_stalls) \
	FW_SAME(BR_TKN, branches_taken) FW_SAME(BR_NTK, branches_not_taken) FW_SAME(BR_UCN, jumps) \
	FW_SUM(BR_CN, branches_taken, branches_not_taken)				\
	EPAPI_PRESET(BR_INS, EPAPI_EVENT(branches_taken) | EPAPI_EVENT(branches_not_taken) | \
			     EPAPI_EVENT(jumps), 0)
/* clang-format on */

#endif
