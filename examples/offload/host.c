// SPDX-License-Identifier: MIT
/* host IO-IMAGE CLUSTER-IMAGE: loads the card, has it compute on vectors, and checks the results. */
#include <dsutrace/dsutrace.h>
#include <err.h>
#include <stdio.h>
#include <sysexits.h>
#include "offload.h"

#define JOBS 8
#define TIMEOUT_MS 30000

static void must(struct dsu_error *error)
{
	if (error)
		errx(1, "%s", dsu_error_message(error));
}

/* Gives the number of wrong elements. */
static uint32_t run_job(struct dsu_queue *queue, uint32_t id)
{
	struct job job = { .id = id, .factor = (int32_t)id + 2, .count = VECTOR_LENGTH }, result;
	uint32_t wrong = 0;
	size_t length;

	for (int32_t i = 0; i < VECTOR_LENGTH; i++)
		job.elements[i] = (struct pair){ .x = i, .y = 1000 - i };

	dsu_tracepoint(host, job__in, id);
	must(dsu_queue_push(queue, &job, sizeof(job), TIMEOUT_MS));
	must(dsu_queue_pop(queue, &result, sizeof(result), &length, TIMEOUT_MS));
	if (length != sizeof(result))
		errx(1, "job %u came back with %zu bytes", id, length);
	for (int i = 0; i < VECTOR_LENGTH; i++)
		wrong += result.elements[i].y != job.factor * job.elements[i].x + job.elements[i].y;
	dsu_tracepoint(host, job__out, wrong);
	return wrong;
}

int main(int argc, char **argv)
{
	static const struct job stop;
	struct dsu_device *dev;
	struct dsu_queue *queue;
	char compute[16];
	uint32_t wrong = 0;
	int status;

	if (argc != 3)
		errx(EX_USAGE, "usage: host IO-IMAGE CLUSTER-IMAGE");
	must(dsu_device_open(NULL, &dev));
	snprintf(compute, sizeof(compute), "0-%u", dsu_device_clusters(dev) - 1);
	must(dsu_device_spawn(dev, argv[2], compute));
	must(dsu_device_spawn(dev, argv[1], "io0"));
	must(dsu_queue_connect(dev, OFFLOAD_QUEUE, &queue));

	for (uint32_t id = 0; id < JOBS; id++)
		wrong += run_job(queue, id);

	must(dsu_queue_push(queue, &stop, JOB_SIZE(0), TIMEOUT_MS));
	must(dsu_device_wait(dev, "io0", TIMEOUT_MS, &status));
	if (!status)
		must(dsu_device_wait(dev, compute, TIMEOUT_MS, &status));
	dsu_queue_close(queue);
	dsu_device_close(dev);
	printf("%d jobs of %d elements, %u wrong\n", JOBS, VECTOR_LENGTH, wrong);
	return wrong || status;
}
