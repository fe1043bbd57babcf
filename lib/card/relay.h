/* SPDX-License-Identifier: MIT */
/*
 * Only one program can read a serial line or a pipe. While a recorder does, other programs of the
 * same user list and switch through it, on a socket that is named after the file.
 */
#ifndef DSU_CARD_RELAY_H
#define DSU_CARD_RELAY_H

#include "base/vector.h"
#include "card/link.h"

/* One that is all zeroes serves nobody. */
struct dsu_relay {
	int listener;
	DSU_VECTOR(int) clients;
};

/* @fd is the line or the pipe, and @path its name for messages. */
struct dsu_error *dsu_relay_listen(struct dsu_relay *relay, int fd, const char *path);
/* Answer what has been asked, without waiting. @link is NULL while the firmware has not been found. */
void dsu_relay_serve(struct dsu_relay *relay, struct dsu_link *link);
void dsu_relay_close(struct dsu_relay *relay);

/* Leaves *@out NULL if no recorder has @fd's file. */
struct dsu_error *dsu_relay_connect(int fd, const char *path, struct dsu_link **out);

#endif
