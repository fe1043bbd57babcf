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
#define UART_DATA REGISTER(0x40004000)
#define UART_STATE REGISTER(0x40004004)
#define UART_CONTROL REGISTER(0x40004008)
#define UART_CLEAR REGISTER(0x4000400c)
#define UART_DIVIDER REGISTER(0x40004010)
#define SYSTICK_CONTROL REGISTER(0xe000e010)
#define SYSTICK_RELOAD REGISTER(0xe000e014)
#define NVIC_ENABLE REGISTER(0xe000e100)

#define UART_SEND_RECEIVE_INTERRUPT 0xb
#define UART_SENDING 1
#define UART_RECEIVED 2
#define SYSTICK_COUNT_INTERRUPT 7
#define SYSTICK_VECTOR 15
#define UART_VECTOR 16

/* What on_systick() pushes, and then what the core has. */
struct frame {
	uint32_t r3_to_r11[9], exception_return;
	uint32_t r0_to_r3[4], r12, lr, pc, psr;
};

extern char stacks[];
void reset(void);
void *on_timer(void *frame);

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
	NVIC_ENABLE = 1;
}

void board_send(const void *data, size_t size)
{
	for (const uint8_t *byte = data; size--; UART_DATA = *byte++) {
		while (UART_STATE & UART_SENDING)
			;
	}
}

__attribute__((used)) void *on_timer(void *frame)
{
	dsu_hook_sample(((struct frame *)frame)->pc);
	/* So that no turn of the counter is missed while the host is silent. */
	dsu_soft_time();
	return scheduler_tick(frame, SYSTICK_VECTOR);
}

/* Both interrupts have one priority, so this one always comes from a thread. */
__attribute__((naked, no_instrument_function)) static void on_systick(void)
{
	__asm__("push {r3-r11, lr}; mov r0, sp; bl on_timer; mov sp, r0; pop {r3-r11, pc}");
}

__attribute__((used, section(".reset"))) static const void *const vectors[] = {
	stacks + 4096,
	reset,
	[SYSTICK_VECTOR] = on_systick,
	[UART_VECTOR] = on_uart,
};

void board_start_other_cores(void (*entry)(void))
{
	(void)entry;
}

void board_start_ticks(void)
{
	SYSTICK_RELOAD = BOARD_HZ / 1000 - 1;
	SYSTICK_CONTROL = SYSTICK_COUNT_INTERRUPT;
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
