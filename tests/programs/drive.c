// SPDX-License-Identifier: MIT
/* drive STEP...: does to $DSU_DEVICE what the steps in the table below say, through the library. */
#include <dsutrace/dsutrace.h>
#include <dsutrace/tracepoint.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include "must.h"

DSU_DECLARE_TRACEPOINT(drive, submit, (DSU_DEC_FIELD(uint32_t, seq)))
DSU_DECLARE_TRACEPOINT(drive, done, (DSU_DEC_FIELD(uint32_t, seq)))

static struct dsu_device *dev;

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void spawn(char **args)
{
	must(dsu_device_spawn(dev, args[0], args[1]));
}

static void await(char **args)
{
	int status;

	must(dsu_device_wait(dev, args[0], -1, &status));
}

static void stop(char **args)
{
	must(dsu_device_stop(dev, args[0]));
}

static void nap(char **args)
{
	usleep(strtoul(args[0], NULL, 0) * 1000);
}

/* Prints CLOCK_MONOTONIC before and after each round trip. */
static void ping(char **args)
{
	struct dsu_queue *queue;
	size_t length;

	must(dsu_queue_connect(dev, "echo0", &queue));
	for (uint32_t n = 0, answer; n < strtoul(args[0], NULL, 0); n++) {
		int64_t before = now_ns();

		dsu_tracepoint(drive, submit, n);
		must(dsu_queue_push(queue, &n, sizeof(n), -1));
		must(dsu_queue_pop(queue, &answer, sizeof(answer), &length, -1));
		dsu_tracepoint(drive, done, answer);
		printf("%" PRId64 " %" PRId64 "\n", before, now_ns());
		require(answer == n);
		nap(args + 1);
	}
	dsu_queue_close(queue);
}

static void toggle(char **args)
{
	for (unsigned long i = 0; i < strtoul(args[1], NULL, 0); i++)
		must(dsu_device_switch(dev, NULL, args[0], i % 2 == 0));
}

static void pop_for_ever(char **args)
{
	struct dsu_queue *queue;
	size_t length;

	must(dsu_queue_connect(dev, args[0], &queue));
	puts("waiting");
	must(dsu_queue_pop(queue, NULL, 0, &length, -1));
}

/* Prints how many messages a queue takes that nobody serves. */
static void fill(char **args)
{
	static const char message[DSU_MESSAGE_MAX];
	struct dsu_queue *queue;
	int pushed = 0, code;

	must(dsu_queue_connect(dev, "unserved", &queue));
	while (!(code = code_of(dsu_queue_push(queue, message, strtoul(args[0], NULL, 0), 0))))
		pushed++;
	require(code == DSU_ERROR_TIMEOUT);
	printf("%d\n", pushed);
	dsu_queue_close(queue);
}

static void copy(char **args)
{
	static char block[4 << 20];

	for (unsigned long i = 0; i < strtoul(args[0], NULL, 0); i++) {
		must(dsu_dma_write(dev, NULL, 0, block, sizeof(block)));
		must(dsu_dma_read(dev, NULL, 0, block, sizeof(block)));
		if (!i)
			puts("waiting");
	}
}

static const struct step {
	const char *name;
	int arguments;
	void (*run)(char **args);
} steps[] = {
	{ "spawn", 2, spawn }, /* IMAGE CLUSTERS */
	{ "wait", 1, await }, /* CLUSTERS */
	{ "stop", 1, stop }, /* CLUSTERS */
	{ "sleep", 1, nap }, /* MS */
	{ "ping", 2, ping }, /* COUNT PAUSE-MS */
	{ "toggle", 2, toggle }, /* GLOB COUNT */
	{ "pop", 1, pop_for_ever }, /* QUEUE */
	{ "fill", 1, fill }, /* SIZE */
	{ "dma", 1, copy }, /* COUNT */
	{ 0 },
};

int main(int argc, char **argv)
{
	setlinebuf(stdout);
	must(dsu_device_open(NULL, &dev));
	for (int i = 1; i < argc;) {
		const struct step *step = steps;

		while (step->name && strcmp(step->name, argv[i]) != 0)
			step++;
		require(step->name && i + step->arguments < argc);
		step->run(argv + i + 1);
		i += 1 + step->arguments;
	}
	dsu_device_close(dev);
	return 0;
}
