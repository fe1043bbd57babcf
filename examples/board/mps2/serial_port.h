/* SPDX-License-Identifier: MIT */
/* The port for a host that cannot map the memory: events leave through the serial port. */
#ifndef MPS2_SERIAL_PORT_H
#define MPS2_SERIAL_PORT_H

#include "../board.h"
#include "port.h"

/* The 0 says that the buffer is free again. */
#define DSU_PORT_SEND(data, size) (board_send(data, size), 0)

#endif
