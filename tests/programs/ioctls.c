// SPDX-License-Identifier: MIT
/* ioctls FULL-NODE CAPTURE-NODE: the ABI as docs/driver.md gives it. Cluster 0 must be tracing. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include "node.h"
#include <cmocka.h>

#define RESIZED(request, size) _IOC(_IOC_DIR(request), DSU_IOC_MAGIC, _IOC_NR(request), size)

static const char *full_path, *capture_path;
static int full, capture;

static int open_both(void **state)
{
	(void)state;
	full = open_node(full_path);
	capture = open_node(capture_path);
	return 0;
}

static int close_both(void **state)
{
	(void)state;
	return close(full) || close(capture);
}

static int try_command(int fd, struct dsu_command command)
{
	return try(fd, DSU_IOC_COMMAND, &command);
}

static void structs_may_be_shorter_or_longer(void **state)
{
	struct {
		struct dsu_info_args known;
		uint64_t future;
	} args = { 0 };

	(void)state;
	assert_int_equal(try(full, RESIZED(DSU_IOC_INFO, 12), &args), 0);
	assert_int_equal(args.known.card.magic, DSU_CARD_MAGIC);
	assert_int_equal(args.known.card.version, 0);
	assert_int_equal(try(full, RESIZED(DSU_IOC_INFO, sizeof(args)), &args), 0);
	assert_int_equal(args.known.card.clusters, 16);
	args.future = 1;
	assert_int_equal(try(full, RESIZED(DSU_IOC_INFO, sizeof(args)), &args), E2BIG);
	assert_int_equal(try(full, _IOWR(DSU_IOC_MAGIC, 0x7f, int), &args), ENOTTY);
	assert_int_equal(try(full, DSU_IOC_INFO, NULL), EFAULT);
}

static void unknown_flags_and_bad_sizes_are_refused(void **state)
{
	(void)state;
	assert_int_equal(try_trace(full, 4, RING_SIZE), EINVAL);
	assert_int_equal(try_trace(full, 0, RING_SIZE + 4096), EINVAL);
	assert_int_equal(try_trace(full, 0, DSU_RING_MIN / 2), EINVAL);
	assert_int_equal(try_trace(full, 0, 2U * DSU_RING_MAX), EINVAL);
	assert_int_equal(try(full, DSU_IOC_CLOCK, &(struct dsu_clock_sample){ .reserved = 1 }),
			 EINVAL);
	assert_int_equal(try(full, DSU_IOC_DMA, &(struct dsu_dma_args){ .flags = 2 }), EINVAL);
	assert_int_equal(try(full, DSU_IOC_DMA, &(struct dsu_dma_args){ .size = 8, .data = 8 }),
			 EFAULT);
	assert_int_equal(try(full, DSU_IOC_QUEUE_POP, &(struct dsu_queue_args){ 0 }), ENOTCONN);
	assert_int_equal(try_command(full, (struct dsu_command){ .op = DSU_OP_STATUS, .flags = 1 }),
			 EINVAL);
}

static void only_the_driver_gives_bus_addresses(void **state)
{
	static const uint32_t kept[] = { DSU_OP_HELLO,	     DSU_OP_SUSPEND,	DSU_OP_TRACE_PAGES,
					 DSU_OP_TRACE_START, DSU_OP_TRACE_STOP, DSU_OP_QUEUE_POP };

	(void)state;
	for (size_t i = 0; i < sizeof(kept) / sizeof(*kept); i++)
		assert_int_equal(try_command(full, (struct dsu_command){ .op = kept[i] }), EINVAL);
	assert_ptr_equal(mmap(NULL, 4096, PROT_READ, MAP_SHARED, full, 0), MAP_FAILED);
}

static void a_card_has_one_recorder_and_a_file_one_job(void **state)
{
	(void)state;
	assert_int_equal(try_trace(full, 0, RING_SIZE), 0);
	assert_int_equal(try_trace(capture, DSU_TRACE_LOSSY, RING_SIZE), EBUSY);
	assert_int_equal(try_connect(full), EBUSY);
}

static void read_poll_and_mmap_show_the_same_blocks(void **state)
{
	struct pollfd watched = { .fd = full, .events = POLLIN };
	struct dsu_trace_sync_args sync = { .flags = DSU_SYNC_FINISH };
	static uint8_t data[16 * RING_SIZE];
	size_t got = 0;
	ssize_t more;
	void *ring;

	(void)state;
	assert_int_equal(try_trace(full, 0, sizeof(data)), 0);
	assert_ptr_equal(mmap(NULL, 4096, PROT_WRITE, MAP_SHARED, full, 0), MAP_FAILED);
	assert_ptr_equal(mmap(NULL, 2 * sizeof(data), PROT_READ, MAP_SHARED, full, 0), MAP_FAILED);
	ring = mmap(NULL, sizeof(data), PROT_READ, MAP_SHARED, full, 0);
	assert_int_equal(mprotect(ring, 4096, PROT_READ | PROT_WRITE), -1);
	assert_int_equal(poll(&watched, 1, 60000), 1);
	assert_int_equal(try(full, DSU_IOC_TRACE_SYNC,
			     &(struct dsu_trace_sync_args){ .tail = -4U }),
			 EINVAL);
	assert_int_equal(try(full, DSU_IOC_TRACE_SYNC, &sync), 0);
	while ((more = read(full, data + got, 100)) > 0)
		got += more;
	assert_int_equal(more, 0);
	assert_in_range(got, sizeof(struct dsu_block), sizeof(data) - 4096);
	assert_memory_equal(data, "DSUB", 4);
	/* Beyond the head too: the pages were fresh. */
	assert_memory_equal(data, ring, sizeof(data));
	munmap(ring, sizeof(data));
}

static void the_capture_node_only_captures(void **state)
{
	static const uint32_t denied[] = {
		DSU_OP_CATALOG_CREATE, DSU_OP_CATALOG_WRITE, DSU_OP_LOAD,
		DSU_OP_START,	       DSU_OP_STOP,	     DSU_OP_WRITE,
		DSU_OP_READ,	       DSU_OP_SWITCH,	     DSU_OP_PATTERNS_SET,
	};

	(void)state;
	assert_int_equal(try_trace(capture, 0, RING_SIZE), EPERM);
	assert_int_equal(try_trace(capture, DSU_TRACE_LOSSY, 2 * DSU_RING_MAX_CAPTURE_ONLY), EPERM);
	assert_int_equal(try_trace(capture, DSU_TRACE_LOSSY | DSU_TRACE_TEST_PATTERN, RING_SIZE),
			 EPERM);
	assert_int_equal(try_connect(capture), EPERM);
	assert_int_equal(try_trace(capture, DSU_TRACE_LOSSY, RING_SIZE), 0);
	for (size_t i = 0; i < sizeof(denied) / sizeof(*denied); i++)
		assert_int_equal(try_command(capture, (struct dsu_command){ .op = denied[i],
									    .clusters = 1 }),
				 EPERM);
	assert_int_equal(try(capture, DSU_IOC_DMA, &(struct dsu_dma_args){ 0 }), EPERM);
	assert_int_equal(try(capture, DSU_IOC_QUEUE_PUSH, &(struct dsu_queue_args){ 0 }), EPERM);
}

static void a_file_opened_for_reading_cannot_drive_the_card(void **state)
{
	int fd = open(full_path, O_RDONLY);

	(void)state;
	assert_int_equal(try_command(fd, (struct dsu_command){ .op = DSU_OP_STOP }), EBADF);
	assert_int_equal(try(fd, DSU_IOC_INFO, &(struct dsu_info_args){ 0 }), 0);
	close(fd);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_both, close_both)

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(structs_may_be_shorter_or_longer),
		TEST(unknown_flags_and_bad_sizes_are_refused),
		TEST(only_the_driver_gives_bus_addresses),
		TEST(a_card_has_one_recorder_and_a_file_one_job),
		TEST(read_poll_and_mmap_show_the_same_blocks),
		TEST(the_capture_node_only_captures),
		TEST(a_file_opened_for_reading_cannot_drive_the_card),
	};

	require(argc == 3);
	full_path = argv[1];
	capture_path = argv[2];
	return cmocka_run_group_tests(tests, NULL, NULL);
}
