// SPDX-License-Identifier: MIT
/* queues ECHO-IMAGE: the library's queues and DMA, against $DSU_DEVICE. */
#include <dsutrace/dsutrace.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <cmocka.h>
#include "must.h"

#define PATIENCE_MS 60000
#define ECHO_QUEUES 68
#define WORKERS 4
#define ROUNDS 100

static uint8_t sent[DSU_MESSAGE_MAX + 1], received[DSU_MESSAGE_MAX];
static struct dsu_device *dev;
static const char *image;

static struct dsu_queue *connect_echo(unsigned int number)
{
	struct dsu_queue *queue;
	char name[16];

	sprintf(name, "echo%u", number);
	must(dsu_queue_connect(dev, name, &queue));
	return queue;
}

static bool is_ready(const struct dsu_queue *queue, enum dsu_queue_wait what, int timeout_ms)
{
	struct pollfd watched = { 0 };

	watched.fd = dsu_queue_fd(queue, what, &watched.events);
	return poll(&watched, 1, timeout_ms) == 1;
}

static void messages_of_every_size_come_back_whole(void **state)
{
	static const size_t sizes[] = { 0, 1, 7, 4095, 4097, 65536, DSU_MESSAGE_MAX };
	struct dsu_queue *queue = *state;
	size_t length;

	for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++) {
		must(dsu_queue_push(queue, sent + 1, sizes[i], -1));
		must(dsu_queue_pop(queue, received, sizeof(received), &length, -1));
		assert_int_equal(length, sizes[i]);
		assert_memory_equal(received, sent + 1, length);
	}
	assert_int_equal(code_of(dsu_queue_push(queue, sent, DSU_MESSAGE_MAX + 1, 0)),
			 DSU_ERROR_TOO_LARGE);
}

static void a_short_buffer_leaves_the_message_queued(void **state)
{
	size_t length = 0;

	must(dsu_queue_push(*state, sent, 100, PATIENCE_MS));
	assert_int_equal(code_of(dsu_queue_pop(*state, received, 99, &length, PATIENCE_MS)),
			 DSU_ERROR_TOO_LARGE);
	assert_int_equal(length, 100);
	must(dsu_queue_pop(*state, received, 100, &length, 0));
	assert_memory_equal(received, sent, 100);
}

static void poll_follows_the_queue(void **state)
{
	size_t length;

	assert_true(is_ready(*state, DSU_QUEUE_PUSH, 0));
	assert_false(is_ready(*state, DSU_QUEUE_POP, 20));
	must(dsu_queue_push(*state, sent, 8, 0));
	must(dsu_queue_sync(*state, PATIENCE_MS));
	assert_true(is_ready(*state, DSU_QUEUE_POP, PATIENCE_MS));
	must(dsu_queue_pop(*state, received, 8, &length, 0));
	assert_false(is_ready(*state, DSU_QUEUE_POP, 0));
}

static void a_queue_that_nobody_serves_times_out(void **state)
{
	struct dsu_queue *queue;
	int pushed = 0, code;
	size_t length;

	(void)state;
	must(dsu_queue_connect(dev, "unserved", &queue));
	assert_int_equal(code_of(dsu_queue_pop(queue, received, 8, &length, 0)), DSU_ERROR_TIMEOUT);
	assert_int_equal(code_of(dsu_queue_pop(queue, received, 8, &length, 30)),
			 DSU_ERROR_TIMEOUT);
	while (!(code = code_of(dsu_queue_push(queue, sent, DSU_MESSAGE_MAX, 10))))
		assert_in_range(++pushed, 1, 100);
	assert_int_equal(code, DSU_ERROR_TIMEOUT);
	assert_false(is_ready(queue, DSU_QUEUE_PUSH, 0));
	assert_int_equal(code_of(dsu_queue_sync(queue, 10)), DSU_ERROR_TIMEOUT);
	dsu_queue_close(queue);
}

static void ignore(int signal)
{
	(void)signal;
}

static void a_signal_ends_a_wait(void **state)
{
	size_t length;

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = ignore }, NULL);
	ualarm(100000, 100000);
	assert_int_equal(code_of(dsu_queue_pop(*state, received, 8, &length, -1)),
			 DSU_ERROR_INTERRUPTED);
	ualarm(0, 0);
}

static void names_have_a_limit(void **state)
{
	struct dsu_queue *queue;
	char name[65] = "";

	(void)state;
	assert_int_equal(code_of(dsu_queue_connect(dev, name, &queue)), DSU_ERROR_INVALID);
	must(dsu_queue_connect(dev, memset(name, 'x', 63), &queue));
	dsu_queue_close(queue);
	assert_int_equal(code_of(dsu_queue_connect(dev, memset(name, 'x', 64), &queue)),
			 DSU_ERROR_INVALID);
}

static void many_queues_keep_their_own_messages(void **state)
{
	struct dsu_queue *queues[ECHO_QUEUES];
	size_t length;

	(void)state;
	for (unsigned int i = 0; i < ECHO_QUEUES; i++) {
		queues[i] = connect_echo(i);
		must(dsu_queue_push(queues[i], sent + i, 10 + i, PATIENCE_MS));
	}
	for (unsigned int i = ECHO_QUEUES; i--;) {
		must(dsu_queue_pop(queues[i], received, sizeof(received), &length, PATIENCE_MS));
		assert_int_equal(length, 10 + i);
		assert_memory_equal(received, sent + i, length);
		dsu_queue_close(queues[i]);
	}
}

/* Whoever pops may get another's message, so only the sum of all is known. */
static void *exchange(void *queue)
{
	uintptr_t sum = 0;
	size_t length;

	for (uint64_t n = 1, answer; n <= ROUNDS; n++) {
		must(dsu_queue_push(queue, &n, sizeof(n), PATIENCE_MS));
		must(dsu_queue_pop(queue, &answer, sizeof(answer), &length, PATIENCE_MS));
		sum += answer;
	}
	return (void *)sum;
}

static void threads_and_processes_share_a_queue(void **state)
{
	pthread_t threads[WORKERS];
	uintptr_t total = 0;
	int sums[2], status;
	void *sum;

	require(!pipe(sums));
	if (!fork()) {
		must(dsu_device_open(NULL, &dev));
		sum = exchange(connect_echo(0));
		_exit(write(sums[1], &sum, sizeof(sum)) < 0);
	}
	close(sums[1]);
	for (int i = 0; i < WORKERS; i++)
		require(!pthread_create(&threads[i], NULL, exchange, *state));
	for (int i = 0; i < WORKERS; i++) {
		pthread_join(threads[i], &sum);
		total += (uintptr_t)sum;
	}
	require(wait(&status) > 0 && !status && read(sums[0], &sum, sizeof(sum)) > 0);
	assert_int_equal(total + (uintptr_t)sum, (WORKERS + 1) * ROUNDS * (ROUNDS + 1) / 2);
}

static void dma_reaches_both_kinds_of_memory(void **state)
{
	static uint8_t out[3 * DSU_MESSAGE_MAX + 5], in[sizeof(out)];
	size_t length;

	for (size_t i = 0; i < sizeof(out); i++)
		out[i] = i * 7 + i / 4093;
	must(dsu_dma_write(dev, NULL, 0, out, sizeof(out)));
	must(dsu_queue_push(*state, "dma", 3, PATIENCE_MS));
	must(dsu_queue_pop(*state, received, 3, &length, PATIENCE_MS));
	must(dsu_dma_read(dev, NULL, 0, in, sizeof(in)));
	for (size_t i = 0; i < 4096; i++)
		in[i] = ~in[i];
	assert_memory_equal(in, out, sizeof(out));

	must(dsu_dma_write(dev, "3,4", 0x10000001, out + 1, sizeof(out) - 1));
	must(dsu_dma_read(dev, "4", 0x10000001, in, sizeof(in) - 1));
	assert_memory_equal(in, out + 1, sizeof(out) - 1);
	assert_int_equal(code_of(dsu_dma_read(dev, "4", 0x101fffff, in, 2)), DSU_ERROR_INVALID);
	assert_int_equal(code_of(dsu_dma_write(dev, NULL, UINT64_MAX, out, 2)), DSU_ERROR_INVALID);
}

static void wait_gives_the_status_or_the_fault(void **state)
{
	int status = 0;

	assert_int_equal(code_of(dsu_device_wait(dev, "0", 10, &status)), DSU_ERROR_TIMEOUT);
	must(dsu_queue_push(*state, "exit", 4, PATIENCE_MS));
	must(dsu_device_wait(dev, "0", PATIENCE_MS, &status));
	assert_int_equal(status, 7);
	must(dsu_device_spawn(dev, image, "0"));
	must(dsu_queue_push(*state, "crash", 5, PATIENCE_MS));
	assert_int_equal(code_of(dsu_device_wait(dev, "0", PATIENCE_MS, &status)), DSU_ERROR_FAULT);
}

int main(int argc, char **argv)
{
	struct CMUnitTest tests[] = {
		cmocka_unit_test(messages_of_every_size_come_back_whole),
		cmocka_unit_test(a_short_buffer_leaves_the_message_queued),
		cmocka_unit_test(poll_follows_the_queue),
		cmocka_unit_test(a_queue_that_nobody_serves_times_out),
		cmocka_unit_test(a_signal_ends_a_wait),
		cmocka_unit_test(names_have_a_limit),
		cmocka_unit_test(many_queues_keep_their_own_messages),
		cmocka_unit_test(threads_and_processes_share_a_queue),
		cmocka_unit_test(dma_reaches_both_kinds_of_memory),
		cmocka_unit_test(wait_gives_the_status_or_the_fault),
	};
	struct dsu_queue *queue;
	int failures;

	require(argc == 2);
	image = argv[1];
	for (size_t i = 0; i < sizeof(sent); i++)
		sent[i] = i * 31 + i / 251;
	must(dsu_device_open(NULL, &dev));
	must(dsu_device_spawn(dev, image, "0"));
	queue = connect_echo(0);
	for (size_t i = 0; i < sizeof(tests) / sizeof(*tests); i++)
		tests[i].initial_state = queue;
	failures = cmocka_run_group_tests(tests, NULL, NULL);
	dsu_queue_close(queue);
	dsu_device_close(dev);
	return failures;
}
