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

/* CUPTI hands over only full ones until it is flushed, and a crash loses the rest. */
#define BUFFER_SIZE (64 * 1024)
#define FLUSH_PERIOD_MS 100

#define CUPTI(function) ((__typeof__(&function))dlsym(library, #function))

static void *library;
static pid_t started_in;

static void give_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
	*buffer = malloc(BUFFER_SIZE);
	*size = *buffer ? BUFFER_SIZE : 0;
	*most_records = 0;
}

static void take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
			size_t used)
{
	__auto_type next = CUPTI(cuptiActivityGetNextRecord);
	/* Records are aligned to 8 bytes. */
	CUpti_Activity *records[BUFFER_SIZE / 8], *record = NULL;
	size_t count = 0, dropped = 0;

	(void)size;
	while (used && count < BUFFER_SIZE / 8 && next(buffer, used, &record) == CUPTI_SUCCESS)
		records[count++] = record;
	dsu_emit_activities(records, count);
	CUPTI(cuptiActivityGetNumDroppedRecords)(context, stream, &dropped);
	dsu_probe_lose(2 * dropped);
	free(buffer);
}

/* The child of a fork has no CUDA of its own. */
static void flush(void)
{
	if (started_in == getpid())
		CUPTI(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

static CUptiResult start_cupti(void)
{
	static const CUpti_ActivityKind kinds[] = { CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
						    CUPTI_ACTIVITY_KIND_MEMCPY,
						    CUPTI_ACTIVITY_KIND_MEMSET };
	/* With this, CUPTI gives the GPU's times on the clock of our events. */
	CUptiResult result = CUPTI(cuptiActivityRegisterTimestampCallback)(dsu_probe_ticks);

	result = result ?: CUPTI(cuptiActivityRegisterCallbacks)(give_buffer, take_buffer);
	for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++)
		result = result ?: CUPTI(cuptiActivityEnable)(kinds[i]);
	return result ?: CUPTI(cuptiActivityFlushPeriod)(FLUSH_PERIOD_MS);
}

int InitializeInjection(void) __attribute__((visibility("default")));

/* Gives true, since the program is to go on in any case. */
int InitializeInjection(void)
{
	const char *fault = "CUPTI does not start";
	CUptiResult result;

	if (library)
		return true;
	library = dlopen(DSU_CUPTI_SONAME, RTLD_NOW);
	result = library ? start_cupti() : CUPTI_ERROR_UNKNOWN;
	if (result == CUPTI_SUCCESS) {
		started_in = getpid();
		atexit(flush);
		return true;
	}
	if (library)
		CUPTI(cuptiGetResultString)(result, &fault);
	dprintf(STDERR_FILENO, "dsutrace: process %d: the GPU's own events are left out: %s\n",
		getpid(), library ? fault : dlerror());
	return true;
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
