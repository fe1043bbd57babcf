// SPDX-License-Identifier: MIT
/* Stands in for CUPTI and a GPU: a flush delivers two buffers, with the records of CUDA 12. */
#include <cupti.h>
#include <string.h>
#include <unistd.h>

typedef union {
	CUpti_ActivityKernel9 kernel;
	CUpti_ActivityMemcpy5 copy;
	CUpti_ActivityMemset4 fill;
} any_record;

static CUpti_TimestampCallbackFunc read_clock;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static uint64_t started, enabled;
static size_t dropped = 3;

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc function)
{
	read_clock = function;
	started = read_clock();
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc requested,
					   CUpti_BuffersCallbackCompleteFunc completed)
{
	request = requested;
	complete = completed;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
	enabled |= 1ULL << kind;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushPeriod(uint32_t time)
{
	return time ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t size, CUpti_Activity **record)
{
	uint8_t *next = *record ? (uint8_t *)*record + sizeof(any_record) : buffer;

	*record = (CUpti_Activity *)next;
	return next < buffer + size ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count)
{
	(void)context, (void)stream;
	*count = dropped;
	dropped = 0;
	return CUPTI_SUCCESS;
}

static void deliver(const any_record *records, size_t count)
{
	size_t size, most, used = 0;
	uint8_t *buffer;

	request(&buffer, &size, &most);
	for (size_t i = 0; i < count; i++) {
		if (enabled >> records[i].kernel.kind & 1)
			memcpy(buffer + used++ * sizeof(*records), &records[i], sizeof(*records));
	}
	complete(NULL, 0, buffer, size, used * sizeof(*records));
}

#define WHEN(stream, from, to)                                              \
	.deviceId = 1, .streamId = stream, .start = started + 10000 * from, \
	.end = started + 10000 * to
#define KERNEL(symbol, ...)                                            \
	{                                                              \
		.kernel = {                                            \
			.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, \
			.name = symbol,                                \
			.gridX = 32,                                   \
			.blockZ = 2,                                   \
			__VA_ARGS__                                    \
		}                                                      \
	}

CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
	const any_record first[] = {
		KERNEL("_Z5scaleIfEvPT_", WHEN(7, 3, 6)),
		{ .copy = { .kind = CUPTI_ACTIVITY_KIND_MEMCPY,
			    .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_HTOD,
			    .bytes = 4096,
			    WHEN(7, 1, 2) } },
		{ .fill = { .kind = CUPTI_ACTIVITY_KIND_MEMSET, .bytes = 512, WHEN(8, 4, 5) } },
		KERNEL("last", WHEN(7, 9, 10)),
	};
	const any_record second[] = { KERNEL("late", WHEN(7, 7, 8)),
				      KERNEL("unfinished", .start = 0) };

	(void)flag;
	while (read_clock() < started + 100000)
		usleep(100);
	deliver(first, sizeof(first) / sizeof(*first));
	deliver(second, sizeof(second) / sizeof(*second));
	return CUPTI_SUCCESS;
}
