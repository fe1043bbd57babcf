/* SPDX-License-Identifier: MIT */
/* A simulator's BAR, doorbell and interrupts, as a client has them. Calls give 0 or an errno. */
#ifndef DSU_CARD_PORT_H
#define DSU_CARD_PORT_H

#include <pthread.h>
#include "base/error.h"
#include "uapi/dsu_host.h"
#include "uapi/dsu_ioctl.h"
#include "uapi/dsu_socket.h"

/* Each register is read once: the card may change it at any time. */
#define dsu_register_read(reg) __atomic_load_n(&(reg), __ATOMIC_ACQUIRE)
#define dsu_register_write(reg, value) __atomic_store_n(&(reg), value, __ATOMIC_RELEASE)

struct dsu_port {
	int socket;
	int fds[DSU_SOCKET_FDS];
	uint32_t pid;
	struct dsu_bar *bar;
	/* A command's data, and then the trace ring. */
	uint8_t *dma;
	/* For the mailbox and the clock, which share an interrupt. */
	pthread_mutex_t lock;
	/* Once the card has missed a deadline, nothing more is asked of it. */
	int failure;
};

struct dsu_error *dsu_port_open(struct dsu_port *port, const char *path);
void dsu_port_close(struct dsu_port *port);
void dsu_port_ring(const struct dsu_port *port);
/* For one of the port's descriptors: EAGAIN at @deadline, ENODEV if the card has gone. */
int dsu_port_wait(const struct dsu_port *port, enum dsu_socket_fd fd, int64_t deadline);
/* @command->data is a pointer. */
int dsu_port_command(struct dsu_port *port, struct dsu_command *command);
int dsu_port_sample_clock(struct dsu_port *port, struct dsu_clock_sample *best);

#endif
