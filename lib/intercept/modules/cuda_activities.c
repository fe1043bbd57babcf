// SPDX-License-Identifier: MIT
/*
 * CUPTI's records, as spans. A track's events must be in order, so a stream gets a further track
 * for what overlaps or comes late.
 */
#include <pthread.h>
#include <dsutrace/module.h>
#include "base/demangle.h"
#include "base/vector.h"
#include "cuda_parts.h"

/* Later versions of these records have only grown at the end. */
typedef CUpti_ActivityKernel4 kernel_record;
typedef CUpti_ActivityMemcpy copy_record;
typedef CUpti_ActivityMemcpyPtoP peer_copy_record;
typedef CUpti_ActivityMemset fill_record;

struct activity {
	/* These are in ticks. */
	uint64_t start, end;
	uint32_t device, stream;
	const CUpti_Activity *record;
};

static struct lane {
	struct dsu_probe_track track;
	uint32_t device, stream;
	uint64_t busy_until;
} lanes[DSU_PROBE_TRACKS];
static uint32_t lane_count;

/* NULL if all are busy. */
static struct dsu_probe_track *track_for(const struct activity *activity)
{
	struct lane *chosen = NULL, *idlest = lanes;

	for (struct lane *lane = lanes; !chosen && lane < lanes + lane_count; lane++) {
		if (lane->device == activity->device && lane->stream == activity->stream &&
		    lane->busy_until <= activity->start)
			chosen = lane;
		if (lane->busy_until < idlest->busy_until)
			idlest = lane;
	}
	chosen = chosen ?: lane_count < DSU_PROBE_TRACKS ? &lanes[lane_count++] : idlest;
	if (chosen->busy_until > activity->start)
		return NULL;
	chosen->track.number = chosen - lanes;
	chosen->device = activity->device;
	chosen->stream = activity->stream;
	chosen->busy_until = activity->end;
	return &chosen->track;
}

static void emit_kernel(struct dsu_probe_track *track, const struct activity *activity)
{
	const kernel_record *kernel = (const void *)activity->record;
	__autofree char *demangled = dsu_demangle(kernel->name ?: "");
	const char *name = demangled ?: kernel->name;
	uint32_t device = activity->device, stream = activity->stream;
	int32_t grid_x = kernel->gridX, grid_y = kernel->gridY, grid_z = kernel->gridZ;
	int32_t block_x = kernel->blockX, block_y = kernel->blockY, block_z = kernel->blockZ;

	DSU_EMIT_ON(track, activity->start, "kernel__in", name, device, stream, grid_x, grid_y,
		    grid_z, block_x, block_y, block_z);
	DSU_EMIT_ON(track, activity->end, "kernel__out");
}

static void emit_copy(struct dsu_probe_track *track, const struct activity *activity, uint8_t kind,
		      uint64_t size)
{
	static const char *const directions[] = {
		[CUPTI_ACTIVITY_MEMCPY_KIND_UNKNOWN] = "unknown",
		[CUPTI_ACTIVITY_MEMCPY_KIND_HTOD] = "host to device",
		[CUPTI_ACTIVITY_MEMCPY_KIND_DTOH] = "device to host",
		[CUPTI_ACTIVITY_MEMCPY_KIND_HTOA] = "host to array",
		[CUPTI_ACTIVITY_MEMCPY_KIND_ATOH] = "array to host",
		[CUPTI_ACTIVITY_MEMCPY_KIND_ATOA] = "array to array",
		[CUPTI_ACTIVITY_MEMCPY_KIND_ATOD] = "array to device",
		[CUPTI_ACTIVITY_MEMCPY_KIND_DTOA] = "device to array",
		[CUPTI_ACTIVITY_MEMCPY_KIND_DTOD] = "device to device",
		[CUPTI_ACTIVITY_MEMCPY_KIND_HTOH] = "host to host",
		[CUPTI_ACTIVITY_MEMCPY_KIND_PTOP] = "peer to peer",
	};
	const char *direction = directions[kind < ARRAY_SIZE(directions) ? kind : 0];
	uint32_t device = activity->device, stream = activity->stream;

	DSU_EMIT_ON(track, activity->start, "copy__in", direction, device, stream, size);
	DSU_EMIT_ON(track, activity->end, "copy__out");
}

static void emit_fill(struct dsu_probe_track *track, const struct activity *activity)
{
	uint32_t device = activity->device, stream = activity->stream;
	uint64_t size = ((const fill_record *)activity->record)->bytes;

	DSU_EMIT_ON(track, activity->start, "fill__in", device, stream, size);
	DSU_EMIT_ON(track, activity->end, "fill__out");
}

static void emit(const struct activity *activity)
{
	struct dsu_probe_track *track = activity->start ? track_for(activity) : NULL;
	const peer_copy_record *peer_copy = (const void *)activity->record;
	const copy_record *copy = (const void *)activity->record;

	if (!track)
		dsu_probe_lose(2);
	else if (activity->record->kind == CUPTI_ACTIVITY_KIND_MEMCPY)
		emit_copy(track, activity, copy->copyKind, copy->bytes);
	else if (activity->record->kind == CUPTI_ACTIVITY_KIND_MEMCPY2)
		emit_copy(track, activity, peer_copy->copyKind, peer_copy->bytes);
	else if (activity->record->kind == CUPTI_ACTIVITY_KIND_MEMSET)
		emit_fill(track, activity);
	else
		emit_kernel(track, activity);
}

/* CUPTI gives no times for what had not finished when it was flushed. Its start is then 0. */
#define ACTIVITY_OF(type, record)                                                      \
	({                                                                             \
		const type *typed = (const void *)record;                              \
		bool is_timed = typed->start && typed->end >= typed->start;            \
                                                                                       \
		(struct activity){ is_timed ? dsu_gpu_time_to_ticks(typed->start) : 0, \
				   is_timed ? dsu_gpu_time_to_ticks(typed->end) : 0,   \
				   typed->deviceId, typed->streamId, record };         \
	})

static int by_start(const void *left, const void *right)
{
	const struct activity *a = left, *b = right;

	return DSU_COMPARE(a->start, b->start) ?: DSU_COMPARE(a->end, b->end);
}

void dsu_emit_activities(CUpti_Activity *const *records, size_t count)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	__autofree struct activity *activities = calloc(count + 1, sizeof(*activities));
	size_t kept = 0;

	if (!activities) {
		dsu_probe_lose(2 * count);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		if (records[i]->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
			activities[kept++] = ACTIVITY_OF(kernel_record, records[i]);
		else if (records[i]->kind == CUPTI_ACTIVITY_KIND_MEMCPY)
			activities[kept++] = ACTIVITY_OF(copy_record, records[i]);
		else if (records[i]->kind == CUPTI_ACTIVITY_KIND_MEMCPY2)
			activities[kept++] = ACTIVITY_OF(peer_copy_record, records[i]);
		else if (records[i]->kind == CUPTI_ACTIVITY_KIND_MEMSET)
			activities[kept++] = ACTIVITY_OF(fill_record, records[i]);
	}
	qsort(activities, kept, sizeof(*activities), by_start);
	pthread_mutex_lock(&lock);
	for (size_t i = 0; i < kept; i++)
		emit(&activities[i]);
	pthread_mutex_unlock(&lock);
}
