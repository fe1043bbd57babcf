/* SPDX-License-Identifier: MIT */
/*
 * A stand-in for FreeRTOS: it calls the trace macros in the kernel's order, from functions of the kernel's
 * names, with the variables that the kernel has in scope. It has no stacks. Where a task would block,
 * the script's next function runs in its place.
 *
 * VERSION is 100 for 10.0, 106 for 10.6 and 113 for 11.3. CORES is 1 or 2.
 */
#ifndef STAND_IN_H
#define STAND_IN_H

#ifndef VERSION
#define VERSION 113
#endif
#ifndef CORES
#define CORES 1
#endif

#define configNUMBER_OF_CORES CORES
#define configUSE_MUTEXES 1
#define configUSE_QUEUE_SETS 1
#define configUSE_TIMERS 1
#include <dsutrace/freertos.h>

#include <stddef.h>

#if VERSION < 110
#define tskKERNEL_VERSION_MAJOR 10
#else
#define tskKERNEL_VERSION_MAJOR 11
#endif
#if VERSION == 100
#define tskKERNEL_VERSION_MINOR 0
#elif VERSION == 106
#define tskKERNEL_VERSION_MINOR 6
#else
#define tskKERNEL_VERSION_MINOR 3
#endif

#define FOREVER UINT32_MAX
#define TASKS 6
#define PRIORITIES 8

typedef uint32_t TickType_t;
typedef void (*step)(void);

/* A list is only an address, which its items point to. The lowest value comes first. */
typedef struct {
	uint32_t unused;
} List_t;

struct item {
	List_t *list;
	uint32_t value;
};

struct task {
	const char *pcTaskName;
	uint32_t uxPriority, uxBasePriority;
	struct item xStateListItem, xEventListItem;
#if VERSION == 100
	uint32_t ulNotifiedValue;
	uint8_t ucNotifyState;
#else
	uint32_t ulNotifiedValue[2];
	uint8_t ucNotifyState[2];
#endif
};

struct queue {
	void *pcHead;
	List_t xTasksWaitingToSend, xTasksWaitingToReceive;
	uint32_t uxMessagesWaiting, uxLength, uxItemSize;
	int cRxLock, cTxLock;
	struct queue *pxQueueSetContainer;
#if VERSION == 100
	struct task *pxMutexHolder;
#else
	struct {
		struct {
			struct task *xMutexHolder;
		} xSemaphore;
	} u;
#endif
};

typedef struct {
	void *unused;
	List_t xDummy3[2];
} StaticQueue_t;

struct stream {
	uint32_t xLength, bytes;
	struct task *waiter;
};

struct timer {
	const char *pcTimerName;
};

enum {
	queueQUEUE_TYPE_MUTEX = 1,
	queueQUEUE_TYPE_RECURSIVE_MUTEX = 4
};
enum {
	queueUNLOCKED = -1
};
enum {
	taskWAITING_NOTIFICATION = 1,
	taskNOTIFICATION_RECEIVED
};
enum {
	tmrCOMMAND_DELETE = 5
};

#define listLIST_IS_EMPTY(list) (!first_on(list))
#define listGET_OWNER_OF_HEAD_ENTRY(list) first_on(list)
#define listGET_ITEM_VALUE_OF_HEAD_ENTRY(list) (first_on(list)->xStateListItem.value)
#define listIS_CONTAINED_WITHIN(container, item) ((item)->list == (container))
#define listLIST_ITEM_CONTAINER(item) ((item)->list)
#define taskENTER_CRITICAL() (void)0
#define taskEXIT_CRITICAL() (void)0
#define xTaskGetCurrentTaskHandle() (current[DSU_PORT_CORE()])

extern struct task tasks[TASKS], *current[DSU_PORT_CORES], *xIdleTaskHandle;
/* If set, this runs once at the next place where a task is about to block, as an interrupt might. */
extern step before_blocking;

/* tasks.c */
struct task *first_on(const List_t *list);
void prvAddNewTaskToReadyList(struct task *task, const char *name, uint32_t priority);
void start_scheduler(struct task *first);
void switch_to(struct task *task);
void block_on(List_t *list, TickType_t ticks);
void suspend_scheduler(void);
void xTaskResumeAll(void);
void xTaskIncrementTick(void);
void xTaskRemoveFromEventList(List_t *list);
void vTaskRemoveFromUnorderedEventList(List_t *list);
void vTaskPlaceOnEventListRestricted(List_t *list);
void delay(TickType_t ticks);
void delay_until(TickType_t tick);
void xTaskAbortDelay(struct task *task);
void suspend(struct task *task);
void vTaskResume(struct task *task);
void xTaskResumeFromISR(struct task *task);
void delete_task(struct task *task);
void vTaskPrioritySet(struct task *task, uint32_t base);
void xTaskPriorityInherit(struct task *holder);
void xTaskPriorityDisinherit(struct task *holder);
void vTaskPriorityDisinheritAfterTimeout(struct task *holder, uint32_t uxPriorityToUse);
void xTaskGenericNotify(struct task *pxTCB);
void xTaskGenericNotifyFromISR(struct task *pxTCB);
void count_notification_down(void);
void take_notification(TickType_t xTicksToWait, step meanwhile);
void wait_for_notification(TickType_t xTicksToWait, step meanwhile);

/* objects.c */
void create_queue(struct queue *queue, const char *name, uint32_t length, uint32_t size,
		  int ucQueueType);
void xQueueGenericSend(struct queue *queue, int overwrite, TickType_t ticks, step meanwhile);
void send_from_isr(struct queue *queue);
void receive(struct queue *queue, TickType_t ticks, step meanwhile);
void receive_from_isr(struct queue *queue);
void peek(struct queue *queue, step meanwhile);
void reset_queue(struct queue *queue);
void send_bytes(struct stream *pxStreamBuffer, uint32_t size, TickType_t ticks, step meanwhile);
void send_bytes_from_isr(struct stream *pxStreamBuffer, uint32_t size);
void receive_bytes(struct stream *pxStreamBuffer, TickType_t xTicksToWait, step meanwhile);
void wait_for_bits(List_t *group, TickType_t ticks, step meanwhile);
void set_bits(List_t *group);

/* interrupts.c. Each raises a real interrupt on this core, and returns after its handler. */
void start_interrupts(void);
void tick(void);
void interrupt(step handler);
void yield_from_isr(struct task *next);
void on_core_1(step function);

#endif
