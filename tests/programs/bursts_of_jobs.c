// SPDX-License-Identifier: MIT
/*
 * bursts_of_jobs IMAGE ANSWERS [other | polls | retries]
 * It sends bursts of four jobs to firmware/batches.c, and pops so many answers to each. Job 18 is slow
 * on the card, and the ninth burst on the host. With "other", a second card lags all through that burst.
 * With "polls" it waits for each answer in poll(), and with "retries" in pops that do not wait.
 */
#include <dsutrace/dsutrace.h>
#include <dsutrace/tracepoint.h>
#include <poll.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>
#include "../firmware/batches.h"
#include "must.h"

#define BURST 4
#define BURSTS 16

DSU_DECLARE_TRACEPOINT(app, submit, (DSU_DEC_FIELD(uint32_t, id)))
DSU_DECLARE_TRACEPOINT(app, done, (DSU_DEC_FIELD(uint32_t, id)))

static struct dsu_device *cards[2];
static struct dsu_queue *queues[2];
static bool polls, retries;

static void pop(struct job *job)
{
	struct dsu_error *err;
	struct pollfd ready;

	if (polls) {
		DSU_SCOPE(app, wait);
		ready.fd = dsu_queue_fd(queues[0], DSU_QUEUE_POP, &ready.events);
		poll(&ready, 1, -1);
	}
	while ((err = dsu_queue_pop(queues[0], job, sizeof(*job), NULL, retries ? 0 : -1)) &&
	       retries) {
		dsu_error_free(err);
		usleep(1000);
	}
	must(err);
}

static void burst(uint32_t number, int answers)
{
	DSU_SCOPE(app, burst);
	struct job job;

	for (uint32_t id = number * BURST + 1; id <= (number + 1) * BURST; id++) {
		dsu_tracepoint(app, submit, id);
		/* This event has only its contexts in common with app:done, and they are no ids. */
		DSU_SCOPE(app, enqueue);
		must(dsu_queue_push(queues[0], &(struct job){ id, id == 18 ? 400000 : 0, 0 },
				    sizeof(job), -1));
	}
	if (number == 8) {
		DSU_SCOPE(app, log);
		usleep(800000);
	}
	for (int i = 0; i < answers; i++) {
		pop(&job);
		dsu_tracepoint(app, done, job.id);
	}
}

int main(int argc, char **argv)
{
	struct job job = { .spins = 1 };
	int count = 1 + !strcmp(argv[argc - 1], "other");

	retries = !strcmp(argv[argc - 1], "retries");
	polls = !strcmp(argv[argc - 1], "polls");
	for (int i = 0; i < count; i++) {
		must(dsu_device_open(i ? getenv("DSU_DEVICE_1") : NULL, &cards[i]));
		must(dsu_device_spawn(cards[i], argv[1], "0"));
		must(dsu_queue_connect(cards[i], "jobs", &queues[i]));
	}
	for (uint32_t number = 0; number < BURSTS; number++) {
		if (count == 2 && number == 8)
			must(dsu_queue_push(queues[1], &job, sizeof(job), -1));
		burst(number, (int)strtol(argv[2], NULL, 10));
		if (count == 2 && number == 8)
			must(dsu_queue_pop(queues[1], &job, sizeof(job), NULL, -1));
	}
	for (int i = 0; i < count; i++) {
		must(dsu_device_stop(cards[i], "0"));
		dsu_queue_close(queues[i]);
		dsu_device_close(cards[i]);
	}
	return 0;
}
