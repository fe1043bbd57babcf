// SPDX-License-Identifier: MIT
/* The compute clusters' image: works on a slice of each job with all its cores. */
#include <dsu/firmware.h>
#include "offload.h"

static void axpy(void *argument)
{
	struct job *slice = argument;

	dsu_tracepoint(core, axpy__in, slice->id);
	for (uint32_t i = fw_core(); i < slice->count; i += fw_cores())
		slice->elements[i].y += slice->factor * slice->elements[i].x;
	dsu_tracepoint(core, axpy__out);
}

int main(void)
{
	static struct job slice;
	unsigned int io;

	while (fw_receive(&io, &slice, sizeof(slice)) > 0) {
		if (!slice.count)
			return 0;
		dsu_tracepoint(cluster, slice__in, slice.id, slice.count);
		fw_parallel(axpy, &slice);
		dsu_tracepoint(cluster, slice__out);
		if (fw_send(io, &slice, JOB_SIZE(slice.count)))
			break;
	}
	return 1;
}
