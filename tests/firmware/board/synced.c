// SPDX-License-Identifier: MIT
/* Each way in which a call of the example's sync.c can end, in a known order. */
#include <dsutrace/soft.h>
#include "board.h"
#include "control.h"
#include "sync.h"

__attribute__((section(".mailbox"))) static volatile struct control control;
uint32_t counter_lag[4];

static struct mutex mutex;
static struct semaphore semaphore;
static struct queue queue;

static void run_high(void)
{
	uint32_t item;

	semaphore_take(&semaphore, FOREVER);
	mutex_lock(&mutex, 0);
	mutex_lock(&mutex, FOREVER);
	mutex_unlock(&mutex);
	queue_send(&queue, 7, 0);
	queue_send(&queue, 8, 0);
	queue_send(&queue, 9, FOREVER);
	queue_receive(&queue, &item, 0);
	control.counted[1] = item;
	semaphore_take(&semaphore, 2);
	dsu_soft_exit(0);
	control.boots++;
	scheduler_delay(FOREVER);
}

static void run_low(void)
{
	uint32_t item;

	mutex_lock(&mutex, FOREVER);
	semaphore_give(&semaphore);
	mutex_unlock(&mutex);
	queue_receive(&queue, &item, FOREVER);
	control.counted[0] = item;
	scheduler_delay(FOREVER);
}

int main(void)
{
	static struct dsu_soft_config config = {
		.size = 1 << 20, .hz = BOARD_HZ, .code = code_start, .code_end = code_end
	};
	static uint32_t items[1];

	config.memory = (void *)((uintptr_t)&control + (4 << 20));
	if (dsu_soft_init(&config))
		return 1;
	mutex_init(&mutex, "mutex", MUTEX_INHERITS);
	semaphore_init(&semaphore, "semaphore", 1);
	queue_init(&queue, "queue", items, 1);
	scheduler_add(run_high, "high", 5);
	scheduler_add(run_low, "low", 2);
	scheduler_run();
	for (;;)
		board_wait_for_interrupt();
}
