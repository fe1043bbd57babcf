/* SPDX-License-Identifier: MIT */
/* Whose a local TCP socket is. */
#ifndef DSU_VIEW_PEER_H
#define DSU_VIEW_PEER_H

#include <sys/types.h>
#include "base/base.h"

/* This asks about our own listening socket, to see whether the kernel answers such questions. */
bool dsu_can_tell_peers(int listener);
/* This gives false unless a process of this machine holds the other end of @connection open. */
bool dsu_peer_user(int connection, uid_t *user);

#endif
