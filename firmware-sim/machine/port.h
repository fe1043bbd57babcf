/* SPDX-License-Identifier: MIT */
/* One host's view of the card: a BAR, a doorbell, interrupts, and memory to reach by DMA. */
#ifndef DSU_SIM_PORT_H
#define DSU_SIM_PORT_H

#include "machine/bus.h"
#include "machine/card.h"
#include "uapi/dsu_socket.h"

/* How QEMU's guest is reached by DMA. */
struct sim_guest {
	const char *ram;
	struct sim_iommu iommu;
};

struct sim_port {
	struct sim_card *card;
	int socket;
	int fds[DSU_SOCKET_FDS];
	struct dsu_bar *bar;
	struct sim_bus bus;
	bool is_pci, unplugged;

	/* The trace ring's pages, as they arrive. */
	DSU_VECTOR(uint64_t) pages;
	/* How often this host has connected to each queue, and to which generation of it. */
	struct {
		uint32_t count, generation;
	} queues[DSU_MAX_QUEUES];
	bool ready[DSU_QUEUE_CONDITIONS];
	bool notice_due;
};

/* Takes @socket over. With @guest it is QEMU's; else a client's. NULL, with a warning. */
struct sim_port *sim_port_open(struct sim_card *card, int socket, const struct sim_guest *guest);
void sim_port_close(struct sim_port *port);
void sim_port_doorbell(struct sim_port *port);
/* Bring the BAR up to date. */
void sim_port_publish(struct sim_port *port, const struct dsu_bar_queues *queues);
void sim_port_interrupt(const struct sim_port *port, enum dsu_interrupt vector);

static inline bool sim_port_halted(const struct sim_port *port)
{
	return __atomic_load_n(&port->bar->mailbox.halted, __ATOMIC_ACQUIRE);
}

enum dsu_result sim_command_run(struct sim_port *port, struct dsu_command *command);
enum dsu_result sim_queue_command_run(struct sim_port *port, struct dsu_command *command,
				      void *data);
/* Give up the trace and the queues that this host holds. */
void sim_port_release_claims(struct sim_port *port);

#endif
