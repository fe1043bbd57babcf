// SPDX-License-Identifier: MIT
/* Cluster 0 takes orders, has all cores of cluster 1 work on each, and answers. Some are slow on purpose. */
#include <dsu/firmware.h>
#include <dsutrace/tracepoint.h>
#include "orders.h"

DSU_DECLARE_TRACEPOINT(app, work__in, ())
DSU_DECLARE_TRACEPOINT(app, work__out, ())
DSU_DECLARE_TRACEPOINT(app, hoard__in, ())
DSU_DECLARE_TRACEPOINT(app, hoard__out, ())
DSU_DECLARE_TRACEPOINT(app, crunch__in, ())
DSU_DECLARE_TRACEPOINT(app, crunch__out, ())

static struct fw_mutex mutex;
static uint8_t order;

static void work(void *unused)
{
	(void)unused;
	dsu_tracepoint(app, work__in);
	if (fw_core() == HOLDING_CORE && order == CONTENDED_LOCK) {
		dsu_tracepoint(app, hoard__in);
		fw_mutex_lock(&mutex);
		fw_sleep_us(PLANTED_US);
		fw_mutex_unlock(&mutex);
		dsu_tracepoint(app, hoard__out);
	} else if (fw_core() == SLOW_CORE) {
		fw_sleep_us(50);
		fw_mutex_lock(&mutex);
		fw_mutex_unlock(&mutex);
		dsu_tracepoint(app, crunch__in);
		fw_sleep_us(order == SLOW_SPAN ? PLANTED_US : 100);
		dsu_tracepoint(app, crunch__out);
	}
	dsu_tracepoint(app, work__out);
}

static int compute(void)
{
	while (fw_receive(NULL, &order, 1) == 1 && order != QUIT) {
		fw_parallel(work, NULL);
		fw_send(0, &order, 1);
	}
	return 0;
}

int main(void)
{
	struct fw_queue *queue;

	if (fw_cluster())
		return compute();
	queue = fw_queue_connect(ORDERS_QUEUE);
	while (fw_queue_pop(queue, &order, 1) == 1 && order != QUIT) {
		if (order == NAP)
			fw_sleep_us(PLANTED_US);
		if (order >= NAP)
			continue;
		fw_send(1, &order, 1);
		fw_receive(NULL, &order, 1);
		fw_queue_push(queue, "done", 4);
	}
	return fw_send(1, &order, 1);
}
