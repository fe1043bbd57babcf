/* SPDX-License-Identifier: MIT */
/* The one UART of the stand-in, which its devicetree chooses as dsutrace,uart. */
#ifndef STAND_IN_UART_H
#define STAND_IN_UART_H

#include <zephyr/kernel.h>

#define HAS_CHOSEN_dsutrace_uart 1
#define DT_HAS_CHOSEN(name) HAS_CHOSEN_##name
#define DT_CHOSEN(name) name
#define DEVICE_DT_GET(node) (&node)

extern const struct device {
	bool is_ready;
} dsutrace_uart;

#define device_is_ready(device) ((device)->is_ready)

void uart_poll_out(const struct device *uart, unsigned char byte);
int uart_poll_in(const struct device *uart, unsigned char *byte);
int uart_irq_callback_user_data_set(const struct device *uart,
				    void (*callback)(const struct device *, void *), void *data);
void uart_irq_rx_enable(const struct device *uart);
int uart_irq_update(const struct device *uart);
int uart_irq_rx_ready(const struct device *uart);
int uart_fifo_read(const struct device *uart, uint8_t *bytes, int size);

#endif
