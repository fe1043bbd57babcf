// SPDX-License-Identifier: MIT
/*
 * client IMAGE REQUESTS HOST FIRMWARE: each request prepares a job, has the card serve it, and sorts
 * some numbers. HOST and FIRMWARE scale the work of host:prepare and of firmware:job, in per cent.
 */
#include <dsutrace/dsutrace.h>
#include <dsutrace/tracepoint.h>
#include <err.h>
#include <stdlib.h>
#include <unistd.h>

static volatile uint64_t sink;

static void must(struct dsu_error *error)
{
	if (error)
		errx(1, "%s", dsu_error_message(error));
}

static void prepare(long turns)
{
	DSU_SCOPE(host, prepare);
	uint64_t state = sink;

	for (long turn = 0; turn < turns; turn++)
		state = (state ^ state >> 29) * 6364136223846793005 + 1;
	sink = state;
}

static void offload(struct dsu_queue *queue, uint32_t turns)
{
	DSU_SCOPE(host, offload);
	size_t length;

	must(dsu_queue_push(queue, &turns, sizeof(turns), -1));
	must(dsu_queue_pop(queue, &turns, sizeof(turns), &length, -1));
}

static int compare(const void *a, const void *b)
{
	return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

static void sort(void)
{
	DSU_SCOPE(host, sort);
	long numbers[256];

	for (size_t i = 0; i < 256; i++)
		numbers[i] = random();
	qsort(numbers, 256, sizeof(*numbers), compare);
	sink = numbers[128];
}

int main(int argc, char **argv)
{
	struct dsu_device *device;
	struct dsu_queue *queue;

	if (argc != 5)
		errx(64, "usage: client IMAGE REQUESTS HOST FIRMWARE");
	srandom(getpid());
	must(dsu_device_open(NULL, &device));
	must(dsu_device_spawn(device, argv[1], "0"));
	must(dsu_queue_connect(device, "jobs", &queue));
	for (long left = strtol(argv[2], NULL, 0); left > 0; left--) {
		DSU_SCOPE(host, request);

		prepare(200 * strtol(argv[3], NULL, 0));
		offload(queue, (15 + random() % 11) * strtol(argv[4], NULL, 0));
		sort();
	}
	must(dsu_device_stop(device, "0"));
	return 0;
}
