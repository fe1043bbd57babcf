// SPDX-License-Identifier: MIT
/* Each thread of a team runs the region's body through us, and so has a span of its own. */
#include "loaded.h"
#include "openmp_parts.h"

struct region {
	/* GOMP_parallel_reductions() finds its list in the first word of the body's data. */
	void *reductions;
	dsu_outlined *function;
	void *data;
	uint64_t number;
};

static void run_region(void *context)
{
	const struct region *team = context;
	dsu_outlined *function = team->function;
	uint64_t region = team->number;
	bool outer_chunk = dsu_in_chunk;

	dsu_in_chunk = false;
	DSU_EMIT("region__in", function, region);
	function(team->data);
	DSU_EMIT("region__out");
	dsu_in_chunk = outer_chunk;
}

static uint64_t region_count;

static uint64_t next_region(void)
{
	return __atomic_add_fetch(&region_count, 1, __ATOMIC_RELAXED);
}

/* These runtimes also serve GCC's calls, which we see. Clang and Intel's compilers make others. */
static __attribute__((destructor)) void report_other_runtime(void)
{
	if (!region_count &&
	    (dsu_is_loaded("libomp.") || dsu_is_loaded("libomp-") || dsu_is_loaded("libiomp5")))
		dsu_report_untraced(
			"it uses the OpenMP of LLVM or Intel, but the openmp module knows only GCC's calls; use -f '__kmpc_*'");
}

/* The body of a wrapper. Its other arguments lie between the number of threads and the flags. */
#define FORK(name, ...)                                                   \
	uint64_t region = next_region();                                  \
	struct region team = { NULL, function, data, region };            \
                                                                          \
	DSU_EMIT(#name "__in", function, region, threads, ##__VA_ARGS__); \
	DSU_NEXT(name)(run_region, &team, threads, ##__VA_ARGS__, flags); \
	DSU_EMIT(#name "__out")

DSU_WRAPPER(void, GOMP_parallel, dsu_outlined *function, void *data, unsigned int threads,
	    unsigned int flags)
{
	FORK(GOMP_parallel);
}

DSU_WRAPPER(void, GOMP_parallel_sections, dsu_outlined *function, void *data, unsigned int threads,
	    unsigned int count, unsigned int flags)
{
	FORK(GOMP_parallel_sections, count);
}

#define PARALLEL_LOOP(name)                                                               \
	DSU_WRAPPER(void, name, dsu_outlined *function, void *data, unsigned int threads, \
		    long start, long end, long step, long chunk_size, unsigned int flags) \
	{                                                                                 \
		FORK(name, start, end, step, chunk_size);                                 \
	}

#define PARALLEL_RUNTIME_LOOP(name)                                                       \
	DSU_WRAPPER(void, name, dsu_outlined *function, void *data, unsigned int threads, \
		    long start, long end, long step, unsigned int flags)                  \
	{                                                                                 \
		FORK(name, start, end, step);                                             \
	}

/* clang-format off */
PARALLEL_LOOP(GOMP_parallel_loop_static)
PARALLEL_LOOP(GOMP_parallel_loop_dynamic)
PARALLEL_LOOP(GOMP_parallel_loop_guided)
PARALLEL_LOOP(GOMP_parallel_loop_nonmonotonic_dynamic)
PARALLEL_LOOP(GOMP_parallel_loop_nonmonotonic_guided)
PARALLEL_RUNTIME_LOOP(GOMP_parallel_loop_runtime)
PARALLEL_RUNTIME_LOOP(GOMP_parallel_loop_nonmonotonic_runtime)
PARALLEL_RUNTIME_LOOP(GOMP_parallel_loop_maybe_nonmonotonic_runtime)
/* clang-format on */

DSU_WRAPPER(unsigned int, GOMP_parallel_reductions, dsu_outlined *function, void *data,
	    unsigned int threads, unsigned int flags)
{
	uint64_t region = next_region();
	struct region team = { *(void **)data, function, data, region };
	unsigned int result;

	DSU_EMIT("GOMP_parallel_reductions__in", function, region, threads);
	result = DSU_NEXT(GOMP_parallel_reductions)(run_region, &team, threads, flags);
	DSU_EMIT("GOMP_parallel_reductions__out", result);
	return result;
}
