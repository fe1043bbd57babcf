// SPDX-License-Identifier: MIT
/* The I/O cluster's image: deals each of the host's jobs out to the compute clusters. */
#include <dsu/firmware.h>
#include <string.h>
#include "offload.h"

static struct job job, slice;

static int scatter(void)
{
	int err = 0;

	slice.id = job.id;
	slice.factor = job.factor;
	for (unsigned int i = 0; !err && i < fw_clusters(); i++) {
		slice.first = job.count * i / fw_clusters();
		slice.count = job.count * (i + 1) / fw_clusters() - slice.first;
		memcpy(slice.elements, job.elements + slice.first,
		       slice.count * sizeof(struct pair));
		err = fw_send(i, &slice, JOB_SIZE(slice.count));
	}
	return err;
}

static int gather(void)
{
	for (unsigned int i = 0; i < fw_clusters(); i++) {
		int length = fw_receive(NULL, &slice, sizeof(slice));

		if (length < 0)
			return length;
		memcpy(job.elements + slice.first, slice.elements,
		       slice.count * sizeof(struct pair));
	}
	return 0;
}

int main(void)
{
	struct fw_queue *queue = fw_queue_connect(OFFLOAD_QUEUE);

	while (queue && fw_queue_pop(queue, &job, sizeof(job)) > 0) {
		int err;

		if (!job.count)
			return scatter();
		dsu_tracepoint(io, job__in, job.id);
		err = scatter() ?: gather();
		dsu_tracepoint(io, job__out);
		if (err || fw_queue_push(queue, &job, JOB_SIZE(job.count)))
			break;
	}
	return 1;
}
