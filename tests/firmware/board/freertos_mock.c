// SPDX-License-Identifier: MIT
/* Uses FreeRTOS's trace macros with the names that its tasks.c and queue.c have in scope. */
#include <dsutrace/freertos.h>
#include <dsutrace/soft.h>
#include "board.h"

uint32_t counter_lag[4];

static _Alignas(64) char memory[DSU_SOFT_SIZE_MIN(DSU_PORT_CORES)];
static struct {
	char pcTaskName[16];
} task = { "idle" }, *volatile pxCurrentTCB = &task;
static struct {
	unsigned int uxItemSize;
} mutex, messages = { 4 }, *const xQueue = &mutex;

int main(void)
{
	static const struct dsu_soft_config config = { .memory = memory,
						       .size = sizeof(memory),
						       .hz = BOARD_HZ,
						       .code = code_start,
						       .code_end = code_end };

	dsu_soft_init(&config);
	dsu_soft_wait_for_recorder(20000);
	traceTASK_CREATE(&task);
	traceTASK_SWITCHED_IN();
	traceTASK_SWITCHED_IN();
	traceENTER_xQueueSemaphoreTake(xQueue, 10);
	traceRETURN_xQueueSemaphoreTake(1);
	traceQUEUE_SEND(&messages);
	traceQUEUE_SEND(&mutex);
	traceISR_ENTER();
	traceISR_EXIT();
	traceTASK_DELETE(&task);
	dsu_soft_exit(0);
	for (;;)
		dsu_soft_poll();
}
