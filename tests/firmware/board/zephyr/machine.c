// SPDX-License-Identifier: MIT
/* The stand-in's start-up, counter, interrupts and UART, on QEMU's mps2-an385 and virt. */
#include <zephyr/drivers/uart.h>
#include <zephyr/timeout_q.h>
#include "stand_in.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))

extern const uint32_t data_image[];
extern uint32_t data_start[], data_end[], bss_end[], stack_top[];
void reset(void);

static void (*volatile pending_handler)(void);
static volatile int depth;
static uint32_t step_back;

/* The compiler calls this. */
void *memset(void *to, int value, size_t size);
void *memset(void *to, int value, size_t size)
{
	while (size)
		((char *)to)[--size] = (char)value;
	return to;
}

__attribute__((used)) static void start(void)
{
	for (uint32_t *word = data_start; word < bss_end; word++)
		*word = word < data_end ? data_image[word - data_start] : 0;
	boot();
}

bool k_is_in_isr(void)
{
	return depth;
}

int64_t k_uptime_get(void)
{
	return 0;
}

void z_add_timeout(struct _timeout *timeout, _timeout_func_t handler, k_timeout_t delay)
{
	timeout->fn = handler;
}

void step_counter_back(uint32_t cycles)
{
	step_back = cycles;
}

static void announce(void)
{
	sys_clock_announce(1);
}

static void handle(void (*handler)(void), bool is_traced)
{
	is_traced &= IS_ENABLED(CONFIG_DSUTRACE);
	depth++;
	if (is_traced)
		sys_trace_isr_enter();
	handler();
	if (is_traced)
		sys_trace_isr_exit();
	depth--;
}

#ifndef CONFIG_DSUTRACE
void sys_trace_isr_enter(void)
{
}

void sys_trace_isr_exit(void)
{
}
#endif

#ifdef CONFIG_RISCV

#define TIMER_IRQ 7
#define ENVIRONMENT_CALL 11

__attribute__((naked, section(".reset"))) void reset(void)
{
	__asm__("1: csrr t0, mhartid; beqz t0, 2f; wfi; j 1b; 2: la sp, stack_top; j start");
}

unsigned int arch_irq_lock(void)
{
	return 0;
}

void arch_irq_unlock(unsigned int key)
{
}

bool arch_irq_unlocked(unsigned int key)
{
	return true;
}

uint32_t k_cycle_get_32(void)
{
	return REGISTER(0x200bff8);
}

int sys_clock_hw_cycles_per_sec(void)
{
	return 10000000;
}

static void handle_and_trap(void)
{
	pending_handler();
	__asm__ volatile("csrw mcause, %0" : : "r"(ENVIRONMENT_CALL));
}

void interrupt(int irq, void (*handler)(void))
{
	pending_handler = irq == TICK ? announce : handler;
	__asm__ volatile("csrw mcause, %0" : : "r"(1U << 31 | (irq == TICK ? TIMER_IRQ : irq)));
	handle(handle_and_trap, true);
}

#else

#define TIMER_CONTROL REGISTER(0x40000000)
#define TIMER_VALUE REGISTER(0x40000004)
#define TIMER_RELOAD REGISTER(0x40000008)
#define UART_DATA REGISTER(0x40004000)
#define UART_STATE REGISTER(0x40004004)
#define UART_CONTROL REGISTER(0x40004008)
#define UART_CLEAR REGISTER(0x4000400c)
#define UART_DIVIDER REGISTER(0x40004010)
#define SYSTICK_CONTROL REGISTER(0xe000e010)
#define SYSTICK_RELOAD REGISTER(0xe000e014)
#define NVIC_ENABLE REGISTER(0xe000e100)
#define NVIC_PEND REGISTER(0xe000e200)
#define INTERRUPT_CONTROL REGISTER(0xe000ed04)

#define PEND_SYSTICK (1 << 26)
#define UART_SENDING 1
#define UART_RECEIVED 2
#define UART_SEND_RECEIVE 3
#define UART_RECEIVE_INTERRUPT 8

const struct device dsutrace_uart = { true };
static void (*uart_callback)(const struct device *, void *);

static void on_systick(void)
{
	handle(announce, !IS_ENABLED(CONFIG_OLD_RELEASE));
}

static void on_irq(void)
{
	handle(pending_handler, true);
}

static void receive(void)
{
	UART_CLEAR = UART_RECEIVED;
	uart_callback(&dsutrace_uart, NULL);
}

static void on_uart(void)
{
	handle(receive, true);
}

__attribute__((used, section(".reset"))) static const void *const vectors[] = {
	stack_top, reset, [15] = on_systick, on_uart, [16 + 5] = on_irq,
};

void reset(void)
{
	TIMER_RELOAD = UINT32_MAX;
	TIMER_CONTROL = 1;
	SYSTICK_RELOAD = 0xffffff;
	SYSTICK_CONTROL = 5;
	UART_DIVIDER = 16;
	UART_CONTROL = UART_SEND_RECEIVE;
	start();
}

unsigned int arch_irq_lock(void)
{
	unsigned int key;

	__asm__ volatile("mrs %0, primask; cpsid i" : "=r"(key) : : "memory");
	return key;
}

void arch_irq_unlock(unsigned int key)
{
	__asm__ volatile("msr primask, %0" : : "r"(key) : "memory");
}

bool arch_irq_unlocked(unsigned int key)
{
	return !key;
}

uint32_t k_cycle_get_32(void)
{
	return ~TIMER_VALUE - step_back;
}

int sys_clock_hw_cycles_per_sec(void)
{
	return 25000000;
}

void interrupt(int irq, void (*handler)(void))
{
	pending_handler = handler;
	if (irq == TICK)
		INTERRUPT_CONTROL = PEND_SYSTICK;
	else
		NVIC_ENABLE = NVIC_PEND = 1 << irq;
	__asm__ volatile("dsb; isb" : : : "memory");
}

void uart_poll_out(const struct device *uart, unsigned char byte)
{
	/* The module promises that only its own thread takes the time to send. */
	if (arch_curr_cpu()->current != last_created || k_is_in_isr())
		__builtin_trap();
	while (UART_STATE & UART_SENDING)
		;
	UART_DATA = byte;
}

int uart_poll_in(const struct device *uart, unsigned char *byte)
{
	return uart_fifo_read(uart, byte, 1) - 1;
}

int uart_irq_callback_user_data_set(const struct device *uart,
				    void (*callback)(const struct device *, void *), void *data)
{
	uart_callback = callback;
	return 0;
}

void uart_irq_rx_enable(const struct device *uart)
{
	UART_CONTROL |= UART_RECEIVE_INTERRUPT;
	NVIC_ENABLE = 1;
	/* QEMU notices that the port is on only when something else wakes it, as this read does. */
	(void)UART_DATA;
}

int uart_irq_update(const struct device *uart)
{
	return 1;
}

int uart_irq_rx_ready(const struct device *uart)
{
	return !!(UART_STATE & UART_RECEIVED);
}

int uart_fifo_read(const struct device *uart, uint8_t *bytes, int size)
{
	if (!uart_irq_rx_ready(uart))
		return 0;
	*bytes = (uint8_t)UART_DATA;
	return 1;
}

#endif
