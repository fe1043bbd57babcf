/* SPDX-License-Identifier: MIT */
/* The host's way to interrupt a board: a file that takes bytes, a register, or a UIO driver. */
#ifndef DSU_CARD_DOORBELL_H
#define DSU_CARD_DOORBELL_H

#include "card/window.h"

/* One that is all zeroes leads nowhere. */
struct dsu_doorbell {
	/* This is above 0 for a file that takes bytes. */
	int fd;
	/* This is above 0 for a UIO device, whose driver's irqcontrol() gets the value. */
	int uio;
	struct dsu_window window;
	uint32_t value;
};

/*
 * @name is FILE, PATH@OFFSET=VALUE or UIO_DEVICE[=VALUE]. The last is rung once, since nothing else
 * shows whether it can be. The caller closes @doorbell, also after a failure.
 */
struct dsu_error *dsu_doorbell_open(struct dsu_doorbell *doorbell, const char *name);
/* Gives false if it leads nowhere. A ring that fails shows as a handshake that is not answered. */
bool dsu_doorbell_ring(const struct dsu_doorbell *doorbell);
void dsu_doorbell_close(struct dsu_doorbell *doorbell);

#endif
