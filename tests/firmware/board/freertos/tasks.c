// SPDX-License-Identifier: MIT
/* The stand-in's tasks, ticks, priorities and notifications. */
#include "stand_in.h"

#define pxCurrentTCB xTaskGetCurrentTaskHandle()

#if VERSION == 100
#define PENDED uxPendedTicks
#define INDEX
#define SLOT(field) field
#else
#define PENDED xPendedTicks
#define INDEX 1
#define SLOT(field) field[INDEX]
#endif

#define MAKE_READY(task)                                                              \
	do {                                                                          \
		(task)->xStateListItem.list = NULL;                                   \
		traceMOVED_TASK_TO_READY_STATE(task);                                 \
		(task)->xStateListItem.list = &pxReadyTasksLists[(task)->uxPriority]; \
	} while (0)

struct task tasks[TASKS], *current[DSU_PORT_CORES], *xIdleTaskHandle;
step before_blocking;

static List_t pxReadyTasksLists[PRIORITIES], delayed[2], suspended, pending;
static List_t *pxDelayedTaskList = &delayed[0], *pxOverflowDelayedTaskList = &delayed[1];
static uint32_t uxSchedulerSuspended, xSchedulerRunning, PENDED;
/* The count wraps at the second tick. */
static TickType_t xTickCount = UINT32_MAX - 1;

struct task *first_on(const List_t *list)
{
	struct task *first = NULL;
	uint32_t least = 0;

	for (struct task *task = tasks; task < tasks + TASKS; task++) {
		struct item *item = task->xStateListItem.list == list ? &task->xStateListItem :
									&task->xEventListItem;

		if (item->list == list && (!first || item->value < least)) {
			first = task;
			least = item->value;
		}
	}
	return first;
}

static int is_on_ready_list(struct task *task)
{
	return task->xStateListItem.list == &pxReadyTasksLists[task->uxPriority];
}

void prvAddNewTaskToReadyList(struct task *task, const char *name, uint32_t priority)
{
	task->pcTaskName = name;
	task->uxPriority = task->uxBasePriority = priority;
	if (CORES == 1 && !xSchedulerRunning &&
	    (!pxCurrentTCB || pxCurrentTCB->uxPriority <= priority))
		pxCurrentTCB = task;
	traceTASK_CREATE(task);
	MAKE_READY(task);
}

void switch_to(struct task *task)
{
	pxCurrentTCB = task;
	traceTASK_SWITCHED_IN();
}

void start_scheduler(struct task *first)
{
	xSchedulerRunning = 1;
	if (VERSION != 100)
		switch_to(first);
}

static void leave_ready_list(TickType_t ticks)
{
	struct item *item = &pxCurrentTCB->xStateListItem;

	item->value = xTickCount + ticks;
	item->list = item->value < xTickCount ? pxOverflowDelayedTaskList : pxDelayedTaskList;
	if (ticks == FOREVER)
		item->list = &suspended;
}

static void join(List_t *list)
{
	pxCurrentTCB->xEventListItem = (struct item){ list, PRIORITIES - pxCurrentTCB->uxPriority };
}

void block_on(List_t *list, TickType_t ticks)
{
	join(list);
	leave_ready_list(ticks);
}

void vTaskPlaceOnEventListRestricted(List_t *list)
{
	join(list);
	traceTASK_DELAY_UNTIL(xTickCount + FOREVER);
	leave_ready_list(FOREVER);
}

void delay(TickType_t ticks)
{
	traceTASK_DELAY();
	leave_ready_list(ticks);
}

void delay_until(TickType_t tick)
{
	traceTASK_DELAY_UNTIL(tick);
	leave_ready_list(tick - xTickCount);
}

void xTaskIncrementTick(void)
{
	struct task *due;

	traceTASK_INCREMENT_TICK(xTickCount);
	if (uxSchedulerSuspended) {
		PENDED++;
	} else if (!++xTickCount) {
		pxDelayedTaskList = &delayed[1];
		pxOverflowDelayedTaskList = &delayed[0];
	}
	while (!uxSchedulerSuspended && (due = first_on(pxDelayedTaskList)) &&
	       due->xStateListItem.value <= xTickCount) {
		due->xEventListItem.list = NULL;
		MAKE_READY(due);
	}
	if (VERSION >= 110)
		traceRETURN_xTaskIncrementTick(0);
}

void suspend_scheduler(void)
{
	uxSchedulerSuspended++;
}

void xTaskResumeAll(void)
{
	struct task *task;

	if (--uxSchedulerSuspended)
		return;
	while ((task = first_on(&pending))) {
		task->xEventListItem.list = NULL;
		MAKE_READY(task);
	}
	for (uint32_t left = PENDED; left; left--)
		xTaskIncrementTick();
	PENDED = 0;
}

/* While the scheduler is suspended, a task only joins the list of those that are pending. */
#define WAKE(task)                                                                    \
	do {                                                                          \
		(task)->xEventListItem.list = uxSchedulerSuspended ? &pending : NULL; \
		if (!uxSchedulerSuspended)                                            \
			MAKE_READY(task);                                             \
	} while (0)

void xTaskRemoveFromEventList(List_t *list)
{
	struct task *task = first_on(list);

	if (task)
		WAKE(task);
}

void vTaskRemoveFromUnorderedEventList(List_t *list)
{
	struct task *task = first_on(list);

	task->xEventListItem.list = NULL;
	MAKE_READY(task);
}

void xTaskAbortDelay(struct task *task)
{
	task->xEventListItem.list = NULL;
	MAKE_READY(task);
}

void suspend(struct task *task)
{
	traceTASK_SUSPEND(task);
	task->xEventListItem.list = NULL;
	task->xStateListItem.list = &suspended;
}

void vTaskResume(struct task *task)
{
	traceTASK_RESUME(task);
	MAKE_READY(task);
}

void xTaskResumeFromISR(struct task *task)
{
	traceTASK_RESUME_FROM_ISR(task);
	WAKE(task);
}

void delete_task(struct task *task)
{
	task->xStateListItem.list = task->xEventListItem.list = NULL;
	traceTASK_DELETE(task);
}

#define MOVE(task, priority)                           \
	do {                                           \
		int is_ready = is_on_ready_list(task); \
                                                       \
		(task)->uxPriority = (priority);       \
		if (is_ready)                          \
			MAKE_READY(task);              \
	} while (0)

void vTaskPrioritySet(struct task *task, uint32_t base)
{
	traceTASK_PRIORITY_SET(task, base);
	if (task->uxPriority == task->uxBasePriority || (VERSION >= 110 && base > task->uxPriority))
		MOVE(task, base);
	task->uxBasePriority = base;
}

void xTaskPriorityInherit(struct task *holder)
{
	if (holder->uxPriority >= pxCurrentTCB->uxPriority)
		return;
	MOVE(holder, pxCurrentTCB->uxPriority);
	traceTASK_PRIORITY_INHERIT(holder, pxCurrentTCB->uxPriority);
}

void xTaskPriorityDisinherit(struct task *holder)
{
	if (holder->uxPriority == holder->uxBasePriority)
		return;
	traceTASK_PRIORITY_DISINHERIT(holder, holder->uxBasePriority);
	MOVE(holder, holder->uxBasePriority);
}

/* Before 10.4 the macro gets the base priority, whatever the holder keeps. */
void vTaskPriorityDisinheritAfterTimeout(struct task *holder, uint32_t uxPriorityToUse)
{
	traceTASK_PRIORITY_DISINHERIT(holder,
				      VERSION == 100 ? holder->uxBasePriority : uxPriorityToUse);
	MOVE(holder, uxPriorityToUse);
}

static uint8_t deliver(struct task *task)
{
	uint8_t before = task->SLOT(ucNotifyState);

	task->SLOT(ucNotifyState) = taskNOTIFICATION_RECEIVED;
	task->SLOT(ulNotifiedValue)++;
	return before;
}

void xTaskGenericNotify(struct task *pxTCB)
{
	uint8_t ucOriginalNotifyState = deliver(pxTCB);

	traceTASK_NOTIFY(INDEX);
	if (ucOriginalNotifyState == taskWAITING_NOTIFICATION)
		MAKE_READY(pxTCB);
}

void xTaskGenericNotifyFromISR(struct task *pxTCB)
{
	uint8_t ucOriginalNotifyState = deliver(pxTCB);

	traceTASK_NOTIFY_FROM_ISR(INDEX);
	if (ucOriginalNotifyState == taskWAITING_NOTIFICATION)
		WAKE(pxTCB);
}

/* Version 10 blocks in one critical section. Version 11 lets interrupts in, and reports it earlier. */
static void block_for_notification(TickType_t ticks, step meanwhile)
{
	step early = before_blocking;

	if (pxCurrentTCB->SLOT(ulNotifiedValue) || !ticks)
		return;
	before_blocking = NULL;
	pxCurrentTCB->SLOT(ucNotifyState) = taskWAITING_NOTIFICATION;
	if (VERSION < 110) {
		leave_ready_list(ticks);
		traceTASK_NOTIFY_TAKE_BLOCK(INDEX);
		if (early)
			early();
	} else {
		suspend_scheduler();
		if (early)
			early();
		traceTASK_NOTIFY_WAIT_BLOCK(INDEX);
		leave_ready_list(ticks);
		xTaskResumeAll();
	}
	if (meanwhile)
		meanwhile();
}

static void clear_notification(void)
{
	pxCurrentTCB->SLOT(ulNotifiedValue) = 0;
	pxCurrentTCB->SLOT(ucNotifyState) = 0;
}

void take_notification(TickType_t xTicksToWait, step meanwhile)
{
	const int xClearCountOnExit = 1;

	block_for_notification(xTicksToWait, meanwhile);
	traceTASK_NOTIFY_TAKE(INDEX);
	clear_notification();
}

void count_notification_down(void)
{
	const int xClearCountOnExit = 0;
	const TickType_t xTicksToWait = 0;

	traceTASK_NOTIFY_TAKE(INDEX);
	pxCurrentTCB->SLOT(ulNotifiedValue)--;
}

void wait_for_notification(TickType_t xTicksToWait, step meanwhile)
{
	block_for_notification(xTicksToWait, meanwhile);
	traceTASK_NOTIFY_WAIT(INDEX);
	clear_notification();
}
