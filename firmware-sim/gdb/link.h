/* SPDX-License-Identifier: MIT */
/* The gdb stub on a TCP port of the loopback address. It serves one gdb at a time. */
#ifndef DSU_SIM_GDB_LINK_H
#define DSU_SIM_GDB_LINK_H

#include "machine/card.h"

struct sim_gdb_link;

/* It lasts as long as the process. @port may be 0 for any. */
struct dsu_error *sim_gdb_link_open(struct sim_card *card, uint16_t port,
				    struct sim_gdb_link **out);
uint16_t sim_gdb_link_port(const struct sim_gdb_link *link);

/* For an event loop, before and after the cores run. Gives the descriptor to watch. */
int sim_gdb_link_update(struct sim_gdb_link *link);
/* When that is readable. */
void sim_gdb_link_receive(struct sim_gdb_link *link);

/*
 * For a card without hosts, after the cores have run: returns when they may run again. Takes and
 * gives whether none of them has anything left to do.
 */
bool sim_gdb_link_attend(struct sim_gdb_link *link, bool idle);

#endif
