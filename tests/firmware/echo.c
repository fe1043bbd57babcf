// SPDX-License-Identifier: MIT
/*
 * Each core echoes QUEUES_PER_CORE queues, named "echoN", a thread for each. The message "dma"
 * inverts the first page of the shared memory, and "exit" and "crash" do as they say.
 */
#include <dsu/firmware.h>
#include <dsutrace/tracepoint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define QUEUES_PER_CORE 4
#define SMALL 4096

DSU_DECLARE_TRACEPOINT(test, echo, (DSU_DEC_FIELD(uint32_t, first_word)))

static void invert_shared_page(void)
{
	static uint8_t page[4096];

	if (fw_dma_read(0, page, sizeof(page)))
		abort();
	for (size_t i = 0; i < sizeof(page); i++)
		page[i] = ~page[i];
	if (fw_dma_write(0, page, sizeof(page)))
		abort();
}

static void echo(void *argument)
{
	unsigned int number = (uintptr_t)argument;
	size_t room = number ? SMALL : FW_MESSAGE_MAX;
	char name[16], *message = calloc(1, room);
	struct fw_queue *queue;
	int length;

	sprintf(name, "echo%u", number);
	queue = fw_queue_connect(name);
	while (queue && message && (length = fw_queue_pop(queue, message, room)) >= 0) {
		dsu_tracepoint(test, echo, *(uint32_t *)message);
		if (length == 3 && !memcmp(message, "dma", 3))
			invert_shared_page();
		if (length == 4 && !memcmp(message, "exit", 4))
			exit(fw_queue_sync(queue) ?: 7);
		if (length == 5 && !memcmp(message, "crash", 5))
			break;
		if (fw_queue_push(queue, message, length))
			break;
	}
	abort();
}

static void serve(void *unused)
{
	uintptr_t first = fw_core() * QUEUES_PER_CORE;

	(void)unused;
	for (uintptr_t i = 1; i < QUEUES_PER_CORE; i++)
		fw_thread_create("echo", echo, (void *)(first + i));
	echo((void *)first);
}

int main(void)
{
	fw_parallel(serve, NULL);
	return 0;
}
