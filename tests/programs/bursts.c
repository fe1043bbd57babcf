// SPDX-License-Identifier: MIT
/*
 * bursts IMAGE: runs firmware/bursts.c on $DSU_DEVICE. For each line of input it asks for some bursts,
 * while another thread switches a tracepoint, and prints the number of events emitted so far.
 */
#include <dsutrace/dsutrace.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include "must.h"

#define PATIENCE_MS 60000
#define BURSTS 8
#define SWITCHES 7

static struct dsu_device *dev;

static void *switch_to_and_fro(void *unused)
{
	static bool on;

	(void)unused;
	for (int i = 0; i < SWITCHES; i++) {
		on = !on;
		must(dsu_device_switch(dev, NULL, "test:switched", on));
	}
	return NULL;
}

static uint64_t ask_for_bursts(void)
{
	static const char message[512 * BURSTS];
	struct dsu_queue *queue;
	uint64_t emitted;
	size_t length;

	must(dsu_queue_connect(dev, "bursts", &queue));
	for (size_t i = 0; i < BURSTS; i++) {
		must(dsu_queue_push(queue, message, 512 * i, PATIENCE_MS));
		must(dsu_queue_pop(queue, &emitted, sizeof(emitted), &length, PATIENCE_MS));
	}
	dsu_queue_close(queue);
	return emitted;
}

int main(int argc, char **argv)
{
	require(argc == 2);
	must(dsu_device_open(NULL, &dev));
	must(dsu_device_spawn(dev, argv[1], "0"));
	must(dsu_device_switch(dev, NULL, "test:steady", true));
	while (getchar() != EOF) {
		pthread_t switcher;
		uint64_t emitted;

		require(!pthread_create(&switcher, NULL, switch_to_and_fro, NULL));
		emitted = ask_for_bursts();
		pthread_join(switcher, NULL);
		printf("%" PRIu64 "\n", emitted);
		fflush(stdout);
	}
	dsu_device_close(dev);
	return 0;
}
