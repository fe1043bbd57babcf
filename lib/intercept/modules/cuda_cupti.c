// SPDX-License-Identifier: MIT
/*
 * Starting CUPTI and taking its buffers. The recorder has CUDA's driver call InitializeInjection()
 * as it starts: that works with a static libcudart too, and only who uses a GPU loads CUPTI.
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <dsutrace/module.h>
#include "cuda_parts.h"
#include "loaded.h"

/* CUPTI hands over only full ones until it is flushed. */
#define BUFFER_SIZE (64 * 1024)
#define FLUSH_PERIOD_MS 100

#define CUPTI(function) ((__typeof__(&function))dlsym(library, #function))

static void *library;
static pid_t started_in;
static bool was_called;

static void give_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
	*buffer = malloc(BUFFER_SIZE);
	*size = *buffer ? BUFFER_SIZE : 0;
	*most_records = 0;
	if (*buffer)
		dsu_probe_hold(1);
}

/* No record can be found after one that is incomplete, so their number is unknown. */
static void report_unreadable_rest(void)
{
	static bool has_reported;

	dsu_probe_lose(2);
	if (!__atomic_test_and_set(&has_reported, __ATOMIC_RELAXED))
		dsu_report_untraced(
			"an incomplete record hides the rest of a CUPTI buffer; call cudaDeviceSynchronize() before the end");
}

static void count_dropped(void)
{
	size_t dropped = 0;

	CUPTI(cuptiActivityGetNumDroppedRecords)(NULL, 0, &dropped);
	dsu_probe_lose(2 * dropped);
}

static void take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
			size_t used)
{
	__auto_type next = CUPTI(cuptiActivityGetNextRecord);
	/* Records are aligned to 8 bytes. */
	CUpti_Activity *records[BUFFER_SIZE / 8], *record = NULL;
	CUptiResult status = CUPTI_ERROR_MAX_LIMIT_REACHED;
	size_t count = 0;

	(void)context, (void)stream, (void)size;
	while (used && count < BUFFER_SIZE / 8 &&
	       (status = next(buffer, used, &record)) == CUPTI_SUCCESS)
		records[count++] = record;
	dsu_emit_activities(records, count);
	if (status != CUPTI_ERROR_MAX_LIMIT_REACHED)
		report_unreadable_rest();
	count_dropped();
	if (buffer)
		dsu_probe_hold(-1);
	free(buffer);
}

/* The child of a fork has no CUDA of its own. */
static void flush(void)
{
	if (started_in != getpid())
		return;
	CUPTI(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
	count_dropped();
}

static CUptiResult start_cupti(void)
{
	static const CUpti_ActivityKind kinds[] = { CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
						    CUPTI_ACTIVITY_KIND_MEMCPY,
						    CUPTI_ACTIVITY_KIND_MEMCPY2,
						    CUPTI_ACTIVITY_KIND_MEMSET };
	CUptiResult result;

	dsu_start_gpu_clock();
	result = CUPTI(cuptiActivityRegisterTimestampCallback)(dsu_read_gpu_clock);
	result = result ?: CUPTI(cuptiActivityRegisterCallbacks)(give_buffer, take_buffer);
	for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++)
		result = result ?: CUPTI(cuptiActivityEnable)(kinds[i]);
	return result ?: CUPTI(cuptiActivityFlushPeriod)(FLUSH_PERIOD_MS);
}

/* CUPTI 13.2 has been seen to overflow the stack where it finds no driver that it can use. */
static bool is_driver_new_enough(void)
{
	void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
	__typeof__(&cuDriverGetVersion) get = driver ? dlsym(driver, "cuDriverGetVersion") : NULL;
	int version;

	return get && get(&version) == CUDA_SUCCESS && version / 1000 >= CUDA_VERSION / 1000;
}

/* Gives NULL, or why CUPTI does not run. */
static const char *load_cupti(void)
{
	const char *fault = "CUPTI does not start";
	CUptiResult result;

	if (!is_driver_new_enough())
		return "the driver is older than the module's CUDA; rebuild with an older CUDA_HOME";
	library = dlopen(DSU_CUPTI_SONAME, RTLD_NOW);
	if (!library)
		return dlerror();
	result = start_cupti();
	if (result != CUPTI_SUCCESS) {
		CUPTI(cuptiGetResultString)(result, &fault);
		return fault;
	}
	started_in = getpid();
	atexit(flush);
	return NULL;
}

static void report_left_out(const char *cause)
{
	char reason[DSU_PROBE_STRING_SIZE];

	snprintf(reason, sizeof(reason), "the GPU's own events are left out: %s", cause);
	dsu_report_untraced(reason);
}

int InitializeInjection(void) __attribute__((visibility("default")));

/* Gives true, since the program is to go on in any case. */
int InitializeInjection(void)
{
	const char *fault = was_called ? NULL : load_cupti();

	was_called = true;
	if (fault)
		report_left_out(fault);
	return true;
}

/* The driver calls only one tool. A program that has loaded it need not have started it. */
static __attribute__((destructor)) void report_other_tool(void)
{
	const char *tool = getenv("CUDA_INJECTION64_PATH") ?: "";

	if (!was_called && !getenv("EZTRACE_CUDA_CUPTI_DISABLED") &&
	    !strstr(tool, "libdsutrace-module-" DSU_MODULE) && dsu_is_loaded("libcuda.so"))
		report_left_out(
			"CUDA_INJECTION64_PATH does not name the cuda module; run no other profiler");
}

/* The records go with the context. */
DSU_WRAPPER(cudaError_t, cudaDeviceReset, void)
{
	cudaError_t result;

	DSU_EMIT("cudaDeviceReset__in");
	flush();
	result = DSU_NEXT(cudaDeviceReset)();
	DSU_EMIT("cudaDeviceReset__out", result);
	return result;
}
