// SPDX-License-Identifier: MIT
/*
 * random_ioctls FULL-NODE CAPTURE-NODE SEED: threads share a few files, and call them with
 * arguments that are nearly right. Prints how often each request succeeded and failed.
 */
#include <pthread.h>
#include "node.h"

#define THREADS 4
#define CALLS 4000
#define FILES 4
#define REQUESTS 10
#define DATA_SIZE (DSU_DATA_MAX + 4096)
/*
 * Pointers get a byte garbled too. From here, that never leads to the program's own data or stacks,
 * which the driver would rightly overwrite.
 */
#define DATA_ADDRESS 0x2aaa55000000

static const unsigned long requests[REQUESTS] = {
	DSU_IOC_INFO,	    DSU_IOC_COMMAND,	DSU_IOC_CLOCK,	       DSU_IOC_TRACE_START,
	DSU_IOC_TRACE_SYNC, DSU_IOC_DMA,	DSU_IOC_QUEUE_CONNECT, DSU_IOC_QUEUE_PUSH,
	DSU_IOC_QUEUE_POP,  DSU_IOC_QUEUE_SYNC,
};

static char **nodes;
static int files[FILES];
static unsigned int outcomes[REQUESTS][2];
/* A page that cannot be touched follows it, and then one that can only be read. */
static uint8_t *data;
static __thread unsigned int seed;

static unsigned int below(unsigned int limit)
{
	return rand_r(&seed) % limit;
}

static uint64_t number(void)
{
	static const uint64_t edges[] = {
		1,	    4,		DSU_RING_MIN, DSU_DATA_MAX, DSU_DATA_MAX + 1,
		0x10000000, 0x101ffffc, UINT32_MAX,   1ULL << 63,   UINT64_MAX
	};

	return below(2) ? below(20) : edges[below(sizeof(edges) / sizeof(*edges))];
}

static uint64_t pointer(void)
{
	const uint64_t wrong[] = { 0, 0xffffffff81000000, (uintptr_t)data + DATA_SIZE - 2,
				   (uintptr_t)data + DATA_SIZE + 4096 };

	return below(6) ? (uintptr_t)data : wrong[below(4)];
}

union args {
	struct dsu_command command;
	struct dsu_trace_start_args start;
	struct dsu_trace_sync_args sync;
	struct dsu_dma_args dma;
	struct dsu_queue_connect_args connect;
	struct dsu_queue_args queue;
	uint8_t bytes[256];
};

static void invent(unsigned long request, union args *args)
{
	if (request == DSU_IOC_COMMAND)
		args->command = (struct dsu_command){ below(DSU_OP_QUEUE_SYNC + 2),
						      !below(8),
						      number(),
						      number(),
						      pointer(),
						      number(),
						      number(),
						      0,
						      0 };
	else if (request == DSU_IOC_TRACE_START)
		args->start = (struct dsu_trace_start_args){ below(2), number() };
	else if (request == DSU_IOC_TRACE_SYNC)
		args->sync = (struct dsu_trace_sync_args){ !below(16), below(2) * number(), 0, 0 };
	else if (request == DSU_IOC_DMA)
		args->dma = (struct dsu_dma_args){ below(2), 0,		below(3),
						   number(), pointer(), number() };
	else if (request == DSU_IOC_QUEUE_CONNECT && below(2))
		strcpy(args->connect.name, "echo0");
	else if (request == DSU_IOC_QUEUE_CONNECT)
		memset(args->connect.name, 'a' + (int)below(3),
		       below(sizeof(args->connect.name) + 1));
	else if (_IOC_NR(request) >= _IOC_NR(DSU_IOC_QUEUE_PUSH))
		args->queue = (struct dsu_queue_args){ 0, 0, pointer(), below(2) * number(), 0 };
	if (!below(6))
		args->bytes[below(_IOC_SIZE(request))] = below(256);
	/* These would be right, and only slow. */
	if (_IOC_NR(request) >= _IOC_NR(DSU_IOC_QUEUE_PUSH))
		args->queue.timeout_ms = !below(20);
	if (request == DSU_IOC_TRACE_START && args->start.size <= DSU_RING_MAX)
		args->start.size %= 64 * DSU_RING_MIN;
}

static int reopen(unsigned int file)
{
	int fd = open(nodes[!file], O_RDWR | O_NONBLOCK);

	require(fd >= 0);
	return fd;
}

static void disturb(unsigned int file)
{
	void *ring = mmap(NULL, DSU_RING_MIN, PROT_READ, MAP_SHARED, files[file], 4096L * below(2));
	int fresh = reopen(file);

	poll(&(struct pollfd){ .fd = files[file], .events = POLLIN | POLLOUT }, 1, 0);
	if (read(files[file], (void *)(uintptr_t)pointer(), number() % DATA_SIZE) > 0 || below(2))
		dup2(fresh, files[file]);
	close(fresh);
	if (ring != MAP_FAILED)
		munmap(ring, DSU_RING_MIN);
}

static void *call(void *first_seed)
{
	seed = (uintptr_t)first_seed;
	for (int i = 0; i < CALLS; i++) {
		unsigned int which = below(REQUESTS), file = below(FILES);
		unsigned long request = requests[which];
		union args args = { .bytes = { 0 } };
		int error;

		invent(request, &args);
		if (!below(8))
			request = _IOC(below(4), DSU_IOC_MAGIC, _IOC_NR(request),
				       below(sizeof(args)));
		error = try(files[file], request,
			    below(20) ? &args : (void *)(data + DATA_SIZE - 2));
		require(error != ETIMEDOUT && error != ENODEV);
		__atomic_add_fetch(&outcomes[which][error != 0], 1, __ATOMIC_RELAXED);
		if (!below(12))
			disturb(file);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];

	data = mmap((void *)DATA_ADDRESS, DATA_SIZE + 2 * 4096, PROT_READ,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	require(argc == 4 && data != MAP_FAILED);
	require(!mprotect(data, DATA_SIZE, PROT_READ | PROT_WRITE));
	require(!mprotect(data + DATA_SIZE, 4096, PROT_NONE));
	nodes = argv + 1;
	for (unsigned int i = 0; i < FILES; i++)
		files[i] = reopen(i);
	for (uintptr_t i = 0; i < THREADS; i++)
		require(!pthread_create(&threads[i], NULL, call,
					(void *)(strtoul(argv[3], NULL, 0) * THREADS + i)));
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	for (int i = 0; i < REQUESTS; i++)
		printf("%u %u\n", outcomes[i][0], outcomes[i][1]);
	return 0;
}
