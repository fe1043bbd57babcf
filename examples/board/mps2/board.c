// SPDX-License-Identifier: MIT
/* mps2-an385. The serial port takes the host's doorbell or, with serial_port.h, its commands. */
#include "../board.h"

#include <dsutrace/hooks.h>
#include <dsutrace/soft.h>
#include "../scheduler.h"
#include "port.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define TIMER_CONTROL REGISTER(0x40000000)
#define TIMER_RELOAD REGISTER(0x40000008)
#define SAMPLER_CONTROL REGISTER(0x40001000)
#define SAMPLER_RELOAD REGISTER(0x40001008)
#define SAMPLER_CLEAR REGISTER(0x4000100c)
#define ALARM_LOAD REGISTER(0x40002000)
#define ALARM_CONTROL REGISTER(0x40002008)
#define ALARM_CLEAR REGISTER(0x4000200c)
#define UART_DATA REGISTER(0x40004000)
#define UART_STATE REGISTER(0x40004004)
#define UART_CONTROL REGISTER(0x40004008)
#define UART_CLEAR REGISTER(0x4000400c)
#define UART_DIVIDER REGISTER(0x40004010)
#define SYSTICK_CONTROL REGISTER(0xe000e010)
#define SYSTICK_RELOAD REGISTER(0xe000e014)
#define NVIC_ENABLE REGISTER(0xe000e100)
#define INTERRUPT_CONTROL REGISTER(0xe000ed04)
#define RESET_CONTROL REGISTER(0xe000ed0c)

#define SAMPLER_COUNT_INTERRUPT 9
#define ALARM_PERIODIC_INTERRUPT 0xe2
#define PEND_SWITCH (1 << 28)
#define RESET_SYSTEM 0x05fa0004
#define UART_SEND_RECEIVE_INTERRUPT 0xb
#define UART_SENDING 1
#define UART_RECEIVED 2
#define SYSTICK_COUNT_INTERRUPT 7
/* The one core has the stacks of all four. */
#define STACK_SIZE (4 * 4096)
#define SWITCH_VECTOR 14
#define SYSTICK_VECTOR 15
#define UART_VECTOR 16
#define SAMPLER_VECTOR 25
#define ALARM_VECTOR 26
#define NVIC_BIT(vector) (1 << ((vector)-16))

/* What on_interrupt() pushes, and then what the core has. */
struct frame {
	uint32_t r3_to_r11[9], exception_return;
	uint32_t r0_to_r3[4], r12, lr, pc, psr;
};

extern char stacks[];
void reset(void);
void *dispatch(struct frame *frame, uint32_t vector);

static void (*alarm_handler)(void);

void reset(void)
{
	TIMER_RELOAD = UINT32_MAX;
	TIMER_CONTROL = 1;
	UART_DIVIDER = 16;
	UART_CONTROL = UART_SEND_RECEIVE_INTERRUPT;
	start();
}

__attribute__((weak)) void board_on_byte(uint8_t byte)
{
#ifdef DSU_PORT_SEND
	dsu_soft_answer(byte);
#else
	(void)byte;
	dsu_soft_poll();
#endif
}

static void on_uart(void)
{
	UART_CLEAR = UART_RECEIVED;
	board_on_byte((uint8_t)UART_DATA);
}

void board_listen(void)
{
	/* QEMU notices that the port is on only when something else wakes it, as this read does. */
	(void)UART_DATA;
	NVIC_ENABLE = NVIC_BIT(UART_VECTOR);
}

void board_send(const void *data, size_t size)
{
	for (const uint8_t *byte = data; size--; UART_DATA = *byte++) {
		while (UART_STATE & UART_SENDING)
			;
	}
}

static void plan_sample(void)
{
	static uint32_t random;

	SAMPLER_RELOAD = dsu_sample_period(&random, BOARD_HZ / 1000);
}

__attribute__((used)) void *dispatch(struct frame *frame, uint32_t vector)
{
	switch (vector) {
	case SYSTICK_VECTOR:
		/* So that no turn of the counter is missed while the host is silent. */
		dsu_soft_time();
		return scheduler_tick(frame, vector);
	case SAMPLER_VECTOR:
		SAMPLER_CLEAR = 1;
		dsu_hook_sample(frame->pc);
		plan_sample();
		return frame;
	case ALARM_VECTOR:
		dsu_hook_irq_enter(vector);
		ALARM_CLEAR = 1;
		alarm_handler();
		dsu_hook_irq_exit(vector);
		return frame;
	default:
		return scheduler_switch(frame);
	}
}

/* All interrupts have one priority, so each comes from a thread. */
__attribute__((naked, no_instrument_function)) static void on_interrupt(void)
{
	__asm__("push {r3-r11, lr}; mov r0, sp; mrs r1, ipsr; bl dispatch;"
		"mov sp, r0; pop {r3-r11, pc}");
}

__attribute__((used, section(".reset"))) static const void *const vectors[] = {
	stacks + STACK_SIZE,
	reset,
	[SWITCH_VECTOR] = on_interrupt,
	[SYSTICK_VECTOR] = on_interrupt,
	[UART_VECTOR] = on_uart,
	[SAMPLER_VECTOR] = on_interrupt,
	[ALARM_VECTOR] = on_interrupt,
};

void board_start_other_cores(void (*entry)(void))
{
	(void)entry;
}

void board_start_ticks(void)
{
	dsu_hook_irq_name(SYSTICK_VECTOR, "tick");
	SYSTICK_RELOAD = BOARD_HZ / 1000 - 1;
	SYSTICK_CONTROL = SYSTICK_COUNT_INTERRUPT;
}

void board_start_sampling(void)
{
	plan_sample();
	SAMPLER_CONTROL = SAMPLER_COUNT_INTERRUPT;
	NVIC_ENABLE = NVIC_BIT(SAMPLER_VECTOR);
}

void board_start_alarm(const char *name, uint32_t microseconds, void (*handler)(void))
{
	dsu_hook_irq_name(ALARM_VECTOR, name);
	alarm_handler = handler;
	ALARM_LOAD = microseconds * (BOARD_HZ / 1000000) - 1;
	ALARM_CONTROL = ALARM_PERIODIC_INTERRUPT;
	NVIC_ENABLE = NVIC_BIT(ALARM_VECTOR);
}

void board_request_switch(void)
{
	INTERRUPT_CONTROL = PEND_SWITCH;
}

void board_reset(void)
{
	for (RESET_CONTROL = RESET_SYSTEM;;)
		;
}

void board_wait_for_interrupt(void)
{
	__asm__ volatile("wfi" : : : "memory");
}

void *board_first_frame(void *stack_top, void (*entry)(void))
{
	struct frame *frame = (struct frame *)stack_top - 1;

	frame->exception_return = 0xfffffff9;
	frame->pc = (uintptr_t)entry & ~1U;
	frame->psr = 1 << 24; /* Thumb */
	return frame;
}
