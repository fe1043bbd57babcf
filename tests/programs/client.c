// SPDX-License-Identifier: MIT
/* client CAUSE...: a request to firmware/server.c for each; all but "none" make theirs slow. */
#include <dsutrace/dsutrace.h>
#include <dsutrace/tracepoint.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include "../firmware/orders.h"
#include "must.h"

#define QUEUE_CAPACITY 64

DSU_DECLARE_TRACEPOINT(client, call__in, (DSU_DEC_FIELD(int, n)))
DSU_DECLARE_TRACEPOINT(client, call__out, (DSU_DEC_FIELD(int, n)))

static void push(struct dsu_queue *queue, uint8_t order)
{
	must(dsu_queue_push(queue, &order, 1, -1));
}

static long now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void *hog(void *unused)
{
	long end = now_us() + PLANTED_US;

	prctl(PR_SET_NAME, "hog");
	while (now_us() < end)
		;
	return unused;
}

/* A real-time thread takes the only processor that we may use. */
static void crowd_out(void)
{
	pthread_attr_t urgent;
	pthread_t thread;
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	pthread_attr_init(&urgent);
	pthread_attr_setinheritsched(&urgent, PTHREAD_EXPLICIT_SCHED);
	pthread_attr_setschedpolicy(&urgent, SCHED_FIFO);
	pthread_attr_setschedparam(&urgent, &(struct sched_param){ 1 });
	require(!sched_setaffinity(0, sizeof(one), &one) &&
		!pthread_create(&thread, &urgent, hog, NULL));
	pthread_detach(thread);
	pthread_attr_destroy(&urgent);
}

static void call(struct dsu_queue *queue, int n, const char *cause)
{
	char answer[4];

	if (strstr(cause, "queue"))
		push(queue, NAP);
	for (int i = 0; !strcmp(cause, "full-queue") && i < QUEUE_CAPACITY; i++)
		push(queue, FILLER);
	dsu_tracepoint(client, call__in, n);
	push(queue, !strcmp(cause, "span") ? SLOW_SPAN :
		    !strcmp(cause, "lock") ? CONTENDED_LOCK :
					     PLAIN);
	if (!strcmp(cause, "cpu"))
		crowd_out();
	must(dsu_queue_pop(queue, answer, sizeof(answer), NULL, -1));
	dsu_tracepoint(client, call__out, n);
}

int main(int argc, char **argv)
{
	struct dsu_device *dev;
	struct dsu_queue *queue;
	int status;

	must(dsu_device_open(NULL, &dev));
	must(dsu_queue_connect(dev, ORDERS_QUEUE, &queue));
	for (int n = 1; n < argc; n++)
		call(queue, n, argv[n]);
	push(queue, QUIT);
	must(dsu_device_wait(dev, "0-1", -1, &status));
	dsu_queue_close(queue);
	dsu_device_close(dev);
	return status;
}
