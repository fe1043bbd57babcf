/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/*
 * The card interface without a bus. A client connects to the simulator's socket, gets one byte
 * with these descriptors, and is then a host of its own until it hangs up.
 */
#ifndef _UAPI_DSU_SOCKET_H
#define _UAPI_DSU_SOCKET_H

#include "dsu_card.h"

enum dsu_socket_fd {
	DSU_SOCKET_BAR, /* memory, DSU_BAR_SIZE */
	DSU_SOCKET_DMA, /* memory, DSU_SOCKET_DMA_SIZE; a bus address is an offset in it */
	DSU_SOCKET_DOORBELL, /* an eventfd */
	DSU_SOCKET_VECTOR, /* an eventfd for each interrupt */
	/*
	 * An eventfd for each enum dsu_queue_condition, to poll and never to read. It is readable
	 * while the condition holds for a queue that this client is connected to.
	 */
	DSU_SOCKET_READY = DSU_SOCKET_VECTOR + DSU_VECTORS,
	DSU_SOCKET_FDS = DSU_SOCKET_READY + DSU_QUEUE_CONDITIONS,
};

#define DSU_SOCKET_DMA_SIZE (DSU_DATA_MAX + DSU_RING_MAX)

#endif
