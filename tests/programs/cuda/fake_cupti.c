// SPDX-License-Identifier: MIT
/* Stands in for CUPTI and a GPU, as cupti_activity.h describes them, with the records of CUDA 12. */
#include <cupti.h>
#include <stdbool.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define STEP_NS 1000000ULL
#define STEPS 13

typedef union {
	CUpti_Activity any;
	CUpti_ActivityKernel9 kernel;
	CUpti_ActivityMemcpy5 copy;
	CUpti_ActivityMemcpyPtoP4 peer_copy;
	CUpti_ActivityMemset4 fill;
} any_record;

/* None is full, so they stay here until they are flushed. */
static struct buffer {
	uint8_t *bytes;
	size_t size, used;
	bool is_complete;
} buffers[3];
static size_t buffer_count, dropped;

static CUpti_TimestampCallbackFunc read_clock;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static uint64_t enabled;

/* It would not apply to all records. */
CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc function)
{
	read_clock = function;
	return enabled ? CUPTI_ERROR_INVALID_OPERATION : CUPTI_SUCCESS;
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

/* A periodic flush returns only full buffers. */
CUptiResult cuptiActivityFlushPeriod(uint32_t time)
{
	(void)time;
	return CUPTI_SUCCESS;
}

static size_t size_of(CUpti_ActivityKind kind)
{
	return kind == CUPTI_ACTIVITY_KIND_MEMCPY  ? sizeof(CUpti_ActivityMemcpy5) :
	       kind == CUPTI_ACTIVITY_KIND_MEMCPY2 ? sizeof(CUpti_ActivityMemcpyPtoP4) :
	       kind == CUPTI_ACTIVITY_KIND_MEMSET  ? sizeof(CUpti_ActivityMemset4) :
						     sizeof(CUpti_ActivityKernel9);
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t size, CUpti_Activity **record)
{
	uint8_t *next = *record ? (uint8_t *)*record + size_of((*record)->kind) : buffer;

	if (next >= buffer + size)
		return CUPTI_ERROR_MAX_LIMIT_REACHED;
	if (((CUpti_Activity *)next)->kind == CUPTI_ACTIVITY_KIND_INVALID)
		return CUPTI_ERROR_INVALID_KIND;
	*record = (CUpti_Activity *)next;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count)
{
	(void)context, (void)stream;
	*count = dropped;
	dropped = 0;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
	for (struct buffer *buffer = buffers; buffer < buffers + buffer_count; buffer++) {
		if (!buffer->bytes ||
		    !(buffer->is_complete || flag & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED))
			continue;
		complete(NULL, 0, buffer->bytes, buffer->size, buffer->used);
		buffer->bytes = NULL;
	}
	return CUPTI_SUCCESS;
}

static void store(const any_record *records, size_t count, bool is_complete)
{
	struct buffer *buffer = &buffers[buffer_count++];
	size_t most;

	request(&buffer->bytes, &buffer->size, &most);
	buffer->is_complete = is_complete;
	for (const any_record *record = records; record < records + count; record++) {
		if (record->any.kind != CUPTI_ACTIVITY_KIND_INVALID &&
		    !(enabled >> record->any.kind & 1))
			continue;
		memcpy(buffer->bytes + buffer->used, record, size_of(record->any.kind));
		buffer->used += size_of(record->any.kind);
	}
}

#define WHEN(stream, from, to)                                                \
	.deviceId = 1, .streamId = stream, .start = started + STEP_NS * from, \
	.end = started + STEP_NS * to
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
#define STORE(records, is_complete) store(records, sizeof(records) / sizeof(*records), is_complete)

void run_on_gpu(const char *fault);

/* The GPU counts nanoseconds, and the client's clock is taken to do so too. */
void run_on_gpu(const char *fault)
{
	const uint64_t started = read_clock();
	const any_record first[] = {
		KERNEL("_Z5scaleIfEvPT_", WHEN(7, 3, 6)),
		{ .copy = { .kind = CUPTI_ACTIVITY_KIND_MEMCPY,
			    .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_HTOD,
			    .bytes = 4096,
			    WHEN(7, 1, 2) } },
		{ .fill = { .kind = CUPTI_ACTIVITY_KIND_MEMSET, .bytes = 512, WHEN(8, 4, 5) } },
		KERNEL("last", WHEN(7, 9, 10)),
		{ .peer_copy = { .kind = CUPTI_ACTIVITY_KIND_MEMCPY2,
				 .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_PTOP,
				 .bytes = 64,
				 WHEN(8, 11, 12) } },
	};
	const any_record second[] = { KERNEL("late", WHEN(7, 7, 8)) };
	const any_record untimed[] = { KERNEL("untimed", .start = 0) };
	const any_record incomplete[] = { { .any.kind = CUPTI_ACTIVITY_KIND_INVALID },
					  KERNEL("hidden", WHEN(9, 1, 2)) };

	usleep(STEPS * STEP_NS / 1000);
	STORE(first, true);
	STORE(second, true);
	if (!strcmp(fault, "incomplete"))
		STORE(incomplete, false);
	if (!strcmp(fault, "dropped")) {
		STORE(untimed, false);
		dropped = 3;
	}
}
