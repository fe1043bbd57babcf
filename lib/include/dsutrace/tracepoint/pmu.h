/* SPDX-License-Identifier: MIT */
/*
 * Private to dsutrace: what the cores of a card with a DSU can count. Two counters always count
 * cycles and instructions. The other three count one of the groups, which are numbered from 1.
 */
#ifndef DSUTRACE_TRACEPOINT_PMU_H
#define DSUTRACE_TRACEPOINT_PMU_H

#define DSU__PMU_FIXED 2
#define DSU__PMU_COUNTERS 5

/* clang-format off */
#define DSU__PMU_SELECTABLE(X)								\
	X(icache_hits) X(icache_misses) X(dcache_hits) X(dcache_misses)			\
	X(stalls) X(fetch_stalls) X(load_stalls) X(execute_stalls) X(sync_stalls) X(trace_stalls) \
	X(branches_taken) X(branches_not_taken) X(jumps)

#define DSU__PMU_EVENTS(X) X(cycles) X(instructions) DSU__PMU_SELECTABLE(X)

#define DSU__PMU_GROUPS(X)						\
	X(1, misses, icache_misses, dcache_misses, stalls)		\
	X(2, icache, icache_hits, icache_misses, fetch_stalls)		\
	X(3, dcache, dcache_hits, dcache_misses, load_stalls)		\
	X(4, branches, branches_taken, branches_not_taken, jumps)	\
	X(5, stalls, execute_stalls, sync_stalls, trace_stalls)

#define DSU__PMU_GROUP_COUNT 5

enum dsu__pmu_event {
#define DSU__PMU_NUMBER(name) DSU__PMU_##name,
	DSU__PMU_EVENTS(DSU__PMU_NUMBER)
#undef DSU__PMU_NUMBER
	DSU__PMU_EVENT_COUNT
};
/* clang-format on */

#endif
