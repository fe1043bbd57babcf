// SPDX-License-Identifier: MIT
/*
 * holder NODE read|poll|close: holds a mapped ring. Unless told to close it, waits for the card to
 * go, and uses the ring and the file after that.
 */
#include "node.h"

int main(int argc, char **argv)
{
	int fd = open_node(argv[1]), queue = open_node(argv[1]);
	struct pollfd watched = { .fd = fd };
	const volatile uint8_t *ring;
	static uint8_t data[4096];

	require(argc == 3 && !try_trace(fd, DSU_TRACE_LOSSY, RING_SIZE) && !try_connect(queue));
	ring = mmap(NULL, RING_SIZE, PROT_READ, MAP_SHARED, fd, 0);
	require(ring != MAP_FAILED);
	if (!strcmp(argv[2], "close"))
		return 0;
	puts("waiting");
	fflush(stdout);

	if (!strcmp(argv[2], "poll"))
		require(poll(&watched, 1, -1) == 1 && watched.revents & POLLHUP);
	while (read(fd, data, sizeof(data)) > 0)
		;
	require(errno == ENODEV);
	require(try(fd, DSU_IOC_CLOCK, &(struct dsu_clock_sample){ 0 }) == ENODEV);
	require(try(queue, DSU_IOC_QUEUE_PUSH, &(struct dsu_queue_args){ 0 }) == ENODEV);
	require(try(queue, DSU_IOC_QUEUE_POP, &(struct dsu_queue_args){ 0 }) == ENODEV);
	require(try(queue, DSU_IOC_QUEUE_SYNC, &(struct dsu_queue_args){ 0 }) == ENODEV);
	require(try(fd, DSU_IOC_COMMAND, &(struct dsu_command){ .op = DSU_OP_STATUS }) == ENODEV);
	require(try(fd, DSU_IOC_DMA,
		    &(struct dsu_dma_args){ .data = (uintptr_t)data, .size = 4 }) == ENODEV);
	close(fd);
	for (size_t i = 0; i < RING_SIZE; i++)
		data[0] |= ring[i];
	return !data[0];
}
