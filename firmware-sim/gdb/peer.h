/* SPDX-License-Identifier: MIT */
/* Who is at the other end of a connection on 127.0.0.1. */
#ifndef SIM_GDB_PEER_H
#define SIM_GDB_PEER_H

#include <sys/types.h>
#include "base/error.h"

/* Gives the user who owns the other end of @connection. It fails if that end is closed already. */
struct dsu_error *sim_peer_user(int connection, uid_t *user);

#endif
