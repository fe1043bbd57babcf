// SPDX-License-Identifier: MIT
/* What test_freertos.py expects, scene by scene. Each scene begins and ends with the task "high" running. */
#include "stand_in.h"

#include <dsutrace/soft.h>
#include "board.h"

DSU_DECLARE_TRACEPOINT(app, scene, (DSU_STRING_FIELD(const char *, name)))

#define PLAY(name)                                 \
	do {                                       \
		dsu_tracepoint(app, scene, #name); \
		name();                            \
	} while (0)

uint32_t counter_lag[4];

static _Alignas(64) char memory[1024 * 1024];
static struct task *const low = &tasks[0], *const middle = &tasks[1], *const high = &tasks[2];
static struct task *const idle = &tasks[3], *const timers = &tasks[4];
static struct queue mutex, semaphore, queue, mailbox, member, set;
static struct stream stream = { .xLength = 9 };
static struct timer blink = { "blink" }, unnamed;
static List_t group;

static void put(struct queue *object)
{
	xQueueGenericSend(object, 0, 0, NULL);
}

static void take_at_boot(void)
{
	create_queue(&mutex, "mutex", 1, 0, queueQUEUE_TYPE_MUTEX);
	receive(&mutex, 0, NULL);
	put(&mutex);
}

static void create_objects(void)
{
	create_queue(&semaphore, "semaphore", 1, 0, 0);
	create_queue(&queue, "queue", 2, 4, 0);
	create_queue(&mailbox, "mailbox", 1, 4, 0);
	create_queue(&member, "member", 1, 0, 0);
	create_queue(&set, "set", 1, 4, 0);
	member.pxQueueSetContainer = &set;
	traceSTREAM_BUFFER_CREATE(&stream, 0);
	dsu_hook_object_name(&stream, "stream");
	traceEVENT_GROUP_CREATE(&group);
	dsu_hook_object_name(&group, "group");
	traceTIMER_CREATE(&blink);
	traceTIMER_CREATE(&unnamed);
}

/* To suspend the first task before the start selects another, which is no switch yet. */
static void start_tasks(void)
{
	prvAddNewTaskToReadyList(low, "low", 1);
	prvAddNewTaskToReadyList(middle, "middle", 3);
	suspend(middle);
	switch_to(low);
	vTaskResume(middle);
	prvAddNewTaskToReadyList(high, "high", 5);
	xIdleTaskHandle = idle;
	prvAddNewTaskToReadyList(idle, "IDLE", 0);
	prvAddNewTaskToReadyList(timers, "Tmr Svc", 2);
	start_scheduler(high);
}

/* The count wraps in the second tick, at which two tasks are due. */
static void ticks(void)
{
	tick();
	delay(1);
	switch_to(middle);
	delay_until(0);
	switch_to(idle);
	switch_to(idle);
	tick();
	switch_to(high);
}

static void pended_tick(void)
{
	delay(1);
	switch_to(low);
	suspend_scheduler();
	tick();
	xTaskResumeAll();
	switch_to(high);
}

static void low_takes_the_mutex(void)
{
	switch_to(low);
	receive(&mutex, 0, NULL);
	switch_to(high);
}

static void low_gives_the_mutex(void)
{
	switch_to(low);
	put(&mutex);
	switch_to(high);
}

static void inheritance(void)
{
	low_takes_the_mutex();
	receive(&mutex, 0, NULL);
	receive(&mutex, FOREVER, low_gives_the_mutex);
	put(&mutex);
	put(&mutex);
}

static void high_times_out(void)
{
	switch_to(high);
	receive(&mutex, 1, tick);
	vTaskPrioritySet(low, 2);
	vTaskPrioritySet(low, 4);
	vTaskPrioritySet(low, 4);
	switch_to(low);
	put(&mutex);
	switch_to(middle);
}

static void timeout_with_a_waiter_left(void)
{
	low_takes_the_mutex();
	switch_to(middle);
	receive(&mutex, FOREVER, high_times_out);
	put(&mutex);
	switch_to(high);
	vTaskPrioritySet(low, 1);
}

static void low_takes_it_back_once(void)
{
	static int calls;

	switch_to(low);
	put(&mutex);
	if (!calls++)
		receive(&mutex, 0, NULL);
	switch_to(high);
}

static void two_waits_in_one_take(void)
{
	low_takes_the_mutex();
	receive(&mutex, FOREVER, low_takes_it_back_once);
	put(&mutex);
}

static void semaphores(void)
{
	put(&semaphore);
	put(&semaphore);
	receive(&semaphore, 0, NULL);
	receive(&semaphore, 0, NULL);
	receive(&semaphore, 1, tick);
}

static void low_receives(void)
{
	switch_to(low);
	receive(&queue, 0, NULL);
	switch_to(high);
}

static void queues(void)
{
	put(&queue);
	put(&queue);
	put(&queue);
	xQueueGenericSend(&queue, 0, 1, tick);
	xQueueGenericSend(&queue, 0, FOREVER, low_receives);
	reset_queue(&queue);
	xQueueGenericSend(&mailbox, 1, 0, NULL);
	xQueueGenericSend(&mailbox, 1, 0, NULL);
}

static void low_sends(void)
{
	switch_to(low);
	put(&queue);
	switch_to(high);
}

static void peeking(void)
{
	peek(&queue, low_sends);
	receive(&queue, 0, NULL);
}

/* The handlers are written as the manual says. */
static void leave_handler(struct task *next)
{
	if (VERSION < 110)
		traceISR_EXIT();
	yield_from_isr(next);
}

static void uart_handler(void)
{
	traceISR_ENTER();
	send_from_isr(&semaphore);
	send_from_isr(&semaphore);
	receive_from_isr(&mailbox);
	receive_from_isr(&mailbox);
	leave_handler(high);
}

static void idle_until_the_uart(void)
{
	switch_to(idle);
	interrupt(uart_handler);
}

static void from_a_handler(void)
{
	receive(&semaphore, FOREVER, idle_until_the_uart);
}

static void give_silently(void)
{
	send_from_isr(&semaphore);
	yield_from_isr(NULL);
}

static void only_yield(void)
{
	yield_from_isr(NULL);
}

static void only_enter(void)
{
	traceISR_ENTER();
}

static void exit_twice(void)
{
	traceISR_ENTER();
	traceISR_EXIT();
	leave_handler(NULL);
}

static void give_with_own_number(void)
{
	dsu_hook_irq_enter(70);
	send_from_isr(&semaphore);
	yield_from_isr(NULL);
	dsu_hook_irq_exit(70);
}

/* The outer exit ends the inner interrupt too. */
static void nest(void)
{
	traceISR_ENTER();
	dsu_hook_irq_enter(70);
	dsu_hook_irq_enter(71);
	dsu_hook_irq_exit(70);
	traceISR_EXIT();
}

static void careless_handlers(void)
{
	interrupt(give_silently);
	interrupt(only_yield);
	interrupt(exit_twice);
	interrupt(give_with_own_number);
	interrupt(nest);
	interrupt(only_enter);
	interrupt(only_enter);
	switch_to(high);
	/* A task may call the functions for handlers too. */
	receive_from_isr(&semaphore);
}

static void wake_three(void)
{
	traceISR_ENTER();
	send_from_isr(&semaphore);
	xTaskGenericNotifyFromISR(middle);
	xTaskResumeFromISR(timers);
	leave_handler(NULL);
}

static void low_has_the_scheduler_suspended(void)
{
	switch_to(low);
	suspend_scheduler();
	interrupt(wake_three);
	xTaskResumeAll();
	switch_to(middle);
}

static void middle_waits_too(void)
{
	switch_to(middle);
	take_notification(FOREVER, low_has_the_scheduler_suspended);
	switch_to(high);
}

static void pending_ready(void)
{
	suspend(timers);
	receive(&semaphore, FOREVER, middle_waits_too);
}

static void interrupt_and_give(void)
{
	interrupt(give_silently);
}

static void locked_queue(void)
{
	before_blocking = interrupt_and_give;
	receive(&semaphore, FOREVER, NULL);
}

static void give_the_member(void)
{
	send_from_isr(&member);
}

static void interrupt_for_the_set(void)
{
	interrupt(give_the_member);
}

static void sets(void)
{
	receive(&set, FOREVER, interrupt_for_the_set);
	receive(&member, 0, NULL);
	put(&member);
}

static void low_notifies(void)
{
	switch_to(low);
	xTaskGenericNotify(high);
	switch_to(high);
}

static void notify_high(void)
{
	xTaskGenericNotifyFromISR(high);
}

static void interrupt_and_notify(void)
{
	interrupt(notify_high);
}

static void time_out_and_then_be_notified(void)
{
	switch_to(low);
	tick();
	suspend_scheduler();
	interrupt(notify_high);
	xTaskResumeAll();
	switch_to(high);
}

static void notifications(void)
{
	take_notification(0, NULL);
	wait_for_notification(1, tick);
	wait_for_notification(FOREVER, low_notifies);
	take_notification(1, time_out_and_then_be_notified);
	for (int i = 0; i < 3; i++)
		interrupt_and_notify();
	count_notification_down();
	take_notification(0, NULL);
}

static void notified_while_blocking(void)
{
	before_blocking = interrupt_and_notify;
	take_notification(FOREVER, NULL);
}

static void send_three_bytes(void)
{
	traceISR_ENTER();
	send_bytes_from_isr(&stream, 3);
	leave_handler(NULL);
}

static void interrupt_with_bytes(void)
{
	interrupt(send_three_bytes);
}

static void streams(void)
{
	receive_bytes(&stream, FOREVER, interrupt_with_bytes);
	receive_bytes(&stream, 0, NULL);
	send_bytes(&stream, 6, 0, NULL);
	send_bytes(&stream, 6, 1, tick);
	send_bytes(&stream, 6, 0, NULL);
	take_notification(1, tick);
}

static void low_sets_bits(void)
{
	switch_to(low);
	set_bits(&group);
	switch_to(high);
}

static void event_groups(void)
{
	wait_for_bits(&group, FOREVER, low_sets_bits);
	wait_for_bits(&group, 1, tick);
}

static void timer_task(void)
{
	switch_to(timers);
	traceTIMER_EXPIRED(&blink);
	traceTIMER_COMMAND_RECEIVED(&blink, 1, 0);
	traceTIMER_COMMAND_RECEIVED(&blink, tmrCOMMAND_DELETE, 0);
	vTaskPlaceOnEventListRestricted(&mailbox.xTasksWaitingToReceive);
	switch_to(high);
}

static void abort_and_delete(void)
{
	xTaskAbortDelay(timers);
	traceQUEUE_DELETE(&mailbox);
	traceSTREAM_BUFFER_DELETE(&stream);
	traceEVENT_GROUP_DELETE(&group);
	switch_to(timers);
	delete_task(timers);
	switch_to(high);
}

static void start_low_there(void)
{
	switch_to(low);
	receive(&mutex, 0, NULL);
}

static void give_there(void)
{
	put(&mutex);
}

static void switch_to_middle(void)
{
	traceISR_ENTER();
	leave_handler(middle);
}

static void interrupt_there(void)
{
	interrupt(switch_to_middle);
}

/* Core 0 is in a handler all the while, which must not confuse core 1's. */
static void let_core_1_run(void)
{
	switch_to(idle);
	dsu_hook_irq_enter(70);
	on_core_1(give_there);
	on_core_1(interrupt_there);
	dsu_hook_irq_exit(70);
	switch_to(high);
}

/* The kernel reports no first switch on the other cores. */
static void two_cores(void)
{
	on_core_1(start_low_there);
	receive(&mutex, 1, let_core_1_run);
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
	start_interrupts();
	PLAY(take_at_boot);
	PLAY(create_objects);
	PLAY(start_tasks);
	PLAY(ticks);
	PLAY(pended_tick);
	PLAY(inheritance);
	PLAY(timeout_with_a_waiter_left);
	PLAY(two_waits_in_one_take);
	PLAY(semaphores);
	PLAY(queues);
	PLAY(peeking);
	PLAY(from_a_handler);
	PLAY(careless_handlers);
	PLAY(pending_ready);
	PLAY(locked_queue);
	PLAY(sets);
	PLAY(notifications);
	PLAY(notified_while_blocking);
	PLAY(streams);
	PLAY(event_groups);
	PLAY(timer_task);
	PLAY(abort_and_delete);
	if (CORES > 1)
		PLAY(two_cores);
	dsu_soft_exit(0);
	for (;;)
		dsu_soft_poll();
}
