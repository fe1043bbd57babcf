// SPDX-License-Identifier: MIT
/*
 * Uses FreeRTOS's trace macros in the order of its version 11.3 on a Cortex-M3, and with the names
 * that its tasks.c and queue.c have in scope.
 */
#include <dsutrace/freertos.h>
#include <dsutrace/soft.h>
#include "board.h"

uint32_t counter_lag[4];

static _Alignas(64) char memory[64 * 1024];
static struct task {
	char pcTaskName[16];
} low = { "low" }, high = { "high" }, *volatile pxCurrentTCB;
static struct {
	unsigned int uxItemSize;
} mutex, messages = { 4 }, *const xQueue = &mutex;

static void schedule(struct task *task)
{
	pxCurrentTCB = task;
	traceTASK_SWITCHED_IN();
}

/* The switch comes after the tick's handler has ended, even if the same task runs on. */
static void tick(struct task *next)
{
	traceISR_ENTER();
	traceISR_EXIT_TO_SCHEDULER();
	schedule(next);
}

static void run_the_kernel(void)
{
	/* A new mutex is given once. */
	traceQUEUE_SEND(&mutex);
	traceTASK_CREATE(&low);
	traceTASK_CREATE(&high);
	schedule(&low);

	traceENTER_xQueueSemaphoreTake(xQueue, 10);
	traceRETURN_xQueueSemaphoreTake(1);
	tick(&low);
	tick(&high);

	/* The take blocks, and returns only after the holder's give. */
	traceENTER_xQueueSemaphoreTake(xQueue, 10);
	schedule(&low);
	traceQUEUE_SEND(&messages);
	traceQUEUE_SEND(&mutex);
	schedule(&high);
	traceRETURN_xQueueSemaphoreTake(1);
	traceQUEUE_SEND(&mutex);

	/* A task that deletes itself is switched out after its end. */
	traceTASK_DELETE(&high);
	schedule(&low);
	traceISR_ENTER();
	traceISR_EXIT();
}

int main(void)
{
	static const struct dsu_soft_config config = { .memory = memory,
						       .size = sizeof(memory),
						       .hz = BOARD_HZ,
						       .code = code_start,
						       .code_end = code_end };

	dsu_soft_init(&config);
	dsu_soft_wait_for_recorder(20000);
	run_the_kernel();
	dsu_soft_exit(0);
	for (;;)
		dsu_soft_poll();
}
