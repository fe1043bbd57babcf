// SPDX-License-Identifier: MIT
/* The link through a UART. It sends by polling, since interrupts would make more events than they send. */
#include "module.h"

#include <dsutrace/soft.h>
#include <zephyr/drivers/uart.h>

#if DT_HAS_CHOSEN(dsutrace_uart)
#define UART DT_CHOSEN(dsutrace_uart)
#elif DT_HAS_CHOSEN(zephyr_tracing_uart)
#define UART DT_CHOSEN(zephyr_tracing_uart)
#elif DT_HAS_CHOSEN(zephyr_console)
#define UART DT_CHOSEN(zephyr_console)
#else
#error "CONFIG_DSUTRACE_LINK_UART needs a UART: choose one in the devicetree, as dsutrace,uart"
#endif

/* A driver has one callback, so each of two readers would take the line from the other. */
#if defined(CONFIG_SHELL_BACKEND_SERIAL) && DT_HAS_CHOSEN(zephyr_shell_uart)
BUILD_ASSERT(!DT_SAME_NODE(UART, DT_CHOSEN(zephyr_shell_uart)),
	     "the shell has this UART: choose another in the devicetree, as dsutrace,uart");
#endif

static const struct device *const uart = DEVICE_DT_GET(UART);
static bool is_ready, has_interrupt;

#if DSU_PORT_CORES > 1
static K_MUTEX_DEFINE(dsu__zephyr_line);
#endif

void dsu__zephyr_uart_send(const void *data, size_t size)
{
	if (!is_ready)
		return;
#if DSU_PORT_CORES > 1
	/* A flush before a reset cannot wait for another CPU, and may garble its frame. */
	unsigned int key = arch_irq_lock();
	bool takes_turns = arch_irq_unlocked(key) && !k_is_in_isr();

	arch_irq_unlock(key);
	if (takes_turns)
		k_mutex_lock(&dsu__zephyr_line, K_FOREVER);
#endif
	for (size_t i = 0; i < size; i++)
		uart_poll_out(uart, ((const uint8_t *)data)[i]);
#if DSU_PORT_CORES > 1
	if (takes_turns)
		k_mutex_unlock(&dsu__zephyr_line);
#endif
}

void dsu__zephyr_uart_poll(void)
{
	unsigned char byte;

	while (is_ready && !has_interrupt && !uart_poll_in(uart, &byte))
		dsu_soft_answer(byte);
}

#ifdef CONFIG_UART_INTERRUPT_DRIVEN
static void receive(const struct device *device, void *unused)
{
	uint8_t byte;

	(void)unused;
	uart_irq_update(device);
	while (uart_irq_rx_ready(device) > 0 && uart_fifo_read(device, &byte, 1) == 1)
		dsu_soft_answer(byte);
	dsu__zephyr_wake_server();
}
#endif

int dsu__zephyr_uart_start(void)
{
	if (!device_is_ready(uart))
		return -ENODEV;
#ifdef CONFIG_UART_INTERRUPT_DRIVEN
	has_interrupt = !uart_irq_callback_user_data_set(uart, receive, NULL);
	if (has_interrupt)
		uart_irq_rx_enable(uart);
#endif
	is_ready = true;
	return 0;
}
