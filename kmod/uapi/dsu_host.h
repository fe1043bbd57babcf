/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/* How a host uses the card interface. The driver and the mapped transport agree through this. */
#ifndef _UAPI_DSU_HOST_H
#define _UAPI_DSU_HOST_H

#include <linux/errno.h>
#include "dsu_card.h"

/* A card that takes longer over a command has failed. */
#define DSU_COMMAND_TIMEOUT_MS 5000
/* While anyone waits on a card, it is sent a command this often. */
#define DSU_HEARTBEAT_MS 1000

/* A card that takes longer over a handshake gives no sample. */
#define DSU_HANDSHAKE_READY_MS 50
#define DSU_HANDSHAKE_PONG_MS 20
/* A burst ends at the first of these. */
#define DSU_HANDSHAKE_EXCHANGES 16
#define DSU_HANDSHAKE_BURST_US 2000

static __inline__ int dsu_op_sends_data(__u32 op)
{
	return op == DSU_OP_CATALOG_WRITE || op == DSU_OP_WRITE || op == DSU_OP_SWITCH ||
	       op == DSU_OP_PATTERNS_SET || op == DSU_OP_TRACE_PAGES ||
	       op == DSU_OP_QUEUE_CONNECT || op == DSU_OP_QUEUE_PUSH;
}

static __inline__ int dsu_op_returns_data(__u32 op)
{
	return op == DSU_OP_STATUS || op == DSU_OP_CATALOG_READ || op == DSU_OP_READ ||
	       op == DSU_OP_PATTERNS_GET || op == DSU_OP_QUEUE_POP;
}

/* Positive, or 0. */
static __inline__ int dsu_result_errno(__u32 result)
{
	switch (result) {
	case DSU_RESULT_OK:
		return 0;
	case DSU_RESULT_UNKNOWN_OP:
		return EOPNOTSUPP;
	case DSU_RESULT_INVALID:
		return EINVAL;
	case DSU_RESULT_BUSY:
		return EBUSY;
	case DSU_RESULT_STALE:
		return ESTALE;
	case DSU_RESULT_NO_ROOM:
		return ENOSPC;
	case DSU_RESULT_AGAIN:
		return EAGAIN;
	case DSU_RESULT_TOO_SMALL:
		return EMSGSIZE;
	default:
		return EPROTO;
	}
}

#endif
