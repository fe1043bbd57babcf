/* SPDX-License-Identifier: MIT */
/* How a test steers the board's firmware, at the start of its RAM. support/board.py has the same. */
#ifndef CONTROL_H
#define CONTROL_H

#include <stdint.h>

struct control {
	/* Read at the start. */
	uint32_t cores, size, overwrite, wait_ms, hz, send_later, preempt;
	/* Each core counts up to wanted, and waits for an interrupt after each burst. */
	uint32_t wanted, burst;
	/* Cleared when done. */
	uint32_t sleep_ms;
	uint32_t exit_status;
	/* Written by the board. */
	uint32_t boots, counted[4];
	/* This is read at the start too. It comes last, since the released image knows the rest. */
	uint32_t max_wait_ms;
};

#endif
