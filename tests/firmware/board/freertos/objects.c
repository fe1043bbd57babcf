// SPDX-License-Identifier: MIT
/* The stand-in's queues, semaphores, mutexes, stream buffers and event groups. */
#include "stand_in.h"

#if VERSION == 100
#define HOLDER(mutex) ((mutex)->pxMutexHolder)
#else
#define HOLDER(mutex) ((mutex)->u.xSemaphore.xMutexHolder)
#endif

void create_queue(struct queue *queue, const char *name, uint32_t length, uint32_t size,
		  int ucQueueType)
{
	queue->pcHead = queue;
	queue->uxLength = length;
	queue->uxItemSize = size;
	queue->cRxLock = queue->cTxLock = queueUNLOCKED;
	traceQUEUE_CREATE(queue);
	/* A new mutex is given once. */
	if (ucQueueType) {
		queue->pcHead = NULL;
		xQueueGenericSend(queue, 0, 0, NULL);
	}
	traceQUEUE_REGISTRY_ADD(queue, name);
}

static void prvNotifyQueueSetContainer(struct queue *set)
{
	if (VERSION == 100)
		traceQUEUE_SEND(set);
	else
		traceQUEUE_SET_SEND(set);
	set->uxMessagesWaiting++;
	xTaskRemoveFromEventList(&set->xTasksWaitingToReceive);
}

static void wake_receiver(struct queue *queue)
{
	if (queue->pxQueueSetContainer)
		prvNotifyQueueSetContainer(queue->pxQueueSetContainer);
	else
		xTaskRemoveFromEventList(&queue->xTasksWaitingToReceive);
}

/* A handler that finds the queue locked leaves the wake-up to the task that has locked it. */
static void lock(struct queue *queue)
{
	step early = before_blocking;

	suspend_scheduler();
	queue->cTxLock = 0;
	before_blocking = NULL;
	if (early)
		early();
}

static void block_and_unlock(struct queue *queue, List_t *list, TickType_t ticks, step meanwhile)
{
	block_on(list, ticks);
	for (; queue->cTxLock; queue->cTxLock--)
		wake_receiver(queue);
	queue->cTxLock = queueUNLOCKED;
	xTaskResumeAll();
	if (meanwhile)
		meanwhile();
}

void xQueueGenericSend(struct queue *queue, int overwrite, TickType_t ticks, step meanwhile)
{
	int xEntryTimeSet = ticks && queue->uxMessagesWaiting == queue->uxLength;

	if (xEntryTimeSet) {
		lock(queue);
		traceBLOCKING_ON_QUEUE_SEND(queue);
		block_and_unlock(queue, &queue->xTasksWaitingToSend, ticks, meanwhile);
	}
	if (queue->uxMessagesWaiting == queue->uxLength && !overwrite) {
		traceQUEUE_SEND_FAILED(queue);
		return;
	}
	traceQUEUE_SEND(queue);
	if (HOLDER(queue))
		xTaskPriorityDisinherit(HOLDER(queue));
	HOLDER(queue) = NULL;
	queue->uxMessagesWaiting = overwrite ? 1 : queue->uxMessagesWaiting + 1;
	wake_receiver(queue);
}

void send_from_isr(struct queue *queue)
{
	if (queue->uxMessagesWaiting == queue->uxLength) {
		traceQUEUE_SEND_FROM_ISR_FAILED(queue);
		return;
	}
	traceQUEUE_SEND_FROM_ISR(queue);
	queue->uxMessagesWaiting++;
	if (queue->cTxLock == queueUNLOCKED)
		wake_receiver(queue);
	else
		queue->cTxLock++;
}

/* With no time limit, a task that finds nothing after all blocks again. */
void receive(struct queue *queue, TickType_t ticks, step meanwhile)
{
	int xEntryTimeSet = 0;
	struct task *next;

	while (!queue->uxMessagesWaiting && ticks && (!xEntryTimeSet || ticks == FOREVER)) {
		if (!xEntryTimeSet)
			xEntryTimeSet = 1;
		lock(queue);
		traceBLOCKING_ON_QUEUE_RECEIVE(queue);
		if (HOLDER(queue))
			xTaskPriorityInherit(HOLDER(queue));
		block_and_unlock(queue, &queue->xTasksWaitingToReceive, ticks, meanwhile);
	}
	if (!queue->uxMessagesWaiting) {
		next = first_on(&queue->xTasksWaitingToReceive);
		if (xEntryTimeSet && HOLDER(queue))
			vTaskPriorityDisinheritAfterTimeout(HOLDER(queue),
							    next ? next->uxPriority :
								   HOLDER(queue)->uxBasePriority);
		traceQUEUE_RECEIVE_FAILED(queue);
		return;
	}
	traceQUEUE_RECEIVE(queue);
	queue->uxMessagesWaiting--;
	if (!queue->pcHead)
		HOLDER(queue) = xTaskGetCurrentTaskHandle();
	xTaskRemoveFromEventList(&queue->xTasksWaitingToSend);
}

void receive_from_isr(struct queue *queue)
{
	if (!queue->uxMessagesWaiting) {
		traceQUEUE_RECEIVE_FROM_ISR_FAILED(queue);
		return;
	}
	traceQUEUE_RECEIVE_FROM_ISR(queue);
	queue->uxMessagesWaiting--;
	xTaskRemoveFromEventList(&queue->xTasksWaitingToSend);
}

void peek(struct queue *queue, step meanwhile)
{
	lock(queue);
	traceBLOCKING_ON_QUEUE_PEEK(queue);
	block_and_unlock(queue, &queue->xTasksWaitingToReceive, FOREVER, meanwhile);
	traceQUEUE_PEEK(queue);
	xTaskRemoveFromEventList(&queue->xTasksWaitingToReceive);
}

void reset_queue(struct queue *queue)
{
	if (VERSION >= 110)
		traceENTER_xQueueGenericReset(queue, 0);
	queue->uxMessagesWaiting = 0;
}

static uint32_t prvBytesInBuffer(const struct stream *stream)
{
	return stream->bytes;
}

static void wait_in(struct stream *stream, TickType_t ticks, step meanwhile)
{
	stream->waiter = xTaskGetCurrentTaskHandle();
	wait_for_notification(ticks, meanwhile);
	stream->waiter = NULL;
}

void send_bytes(struct stream *pxStreamBuffer, uint32_t size, TickType_t ticks, step meanwhile)
{
	if (ticks && pxStreamBuffer->bytes + size >= pxStreamBuffer->xLength) {
		traceBLOCKING_ON_STREAM_BUFFER_SEND(pxStreamBuffer);
		wait_in(pxStreamBuffer, ticks, meanwhile);
	}
	if (pxStreamBuffer->bytes + size >= pxStreamBuffer->xLength) {
		traceSTREAM_BUFFER_SEND_FAILED(pxStreamBuffer);
		return;
	}
	pxStreamBuffer->bytes += size;
	traceSTREAM_BUFFER_SEND(pxStreamBuffer, size);
}

/* Here the macro comes after the receiver has been woken. */
void send_bytes_from_isr(struct stream *pxStreamBuffer, uint32_t size)
{
	pxStreamBuffer->bytes += size;
	xTaskGenericNotifyFromISR(pxStreamBuffer->waiter);
	traceSTREAM_BUFFER_SEND_FROM_ISR(pxStreamBuffer, size);
}

void receive_bytes(struct stream *pxStreamBuffer, TickType_t xTicksToWait, step meanwhile)
{
	if (xTicksToWait && !pxStreamBuffer->bytes) {
		traceBLOCKING_ON_STREAM_BUFFER_RECEIVE(pxStreamBuffer);
		wait_in(pxStreamBuffer, xTicksToWait, meanwhile);
	}
	if (!pxStreamBuffer->bytes) {
		traceSTREAM_BUFFER_RECEIVE_FAILED(pxStreamBuffer);
		return;
	}
	pxStreamBuffer->bytes = 0;
	traceSTREAM_BUFFER_RECEIVE(pxStreamBuffer, 1);
}

static int are_bits_set;

void wait_for_bits(List_t *group, TickType_t ticks, step meanwhile)
{
	are_bits_set = 0;
	block_on(group, ticks);
	traceEVENT_GROUP_WAIT_BITS_BLOCK(group, 1);
	meanwhile();
	traceEVENT_GROUP_WAIT_BITS_END(group, 1, !are_bits_set);
}

void set_bits(List_t *group)
{
	suspend_scheduler();
	traceEVENT_GROUP_SET_BITS(group, 1);
	are_bits_set = 1;
	vTaskRemoveFromUnorderedEventList(group);
	xTaskResumeAll();
}
