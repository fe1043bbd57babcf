/* SPDX-License-Identifier: MIT */
/* Running the card for hosts. One thread does it all, so commands are serialised by nature. */
#ifndef DSU_SIM_SERVER_H
#define DSU_SIM_SERVER_H

#include "gdb/link.h"
#include "machine/port.h"

struct sim_server_options {
	const char *listen;
	const char *qemu;
	struct sim_guest guest;
	/* Take "misbehave KIND" lines from standard input. */
	bool control;
	struct sim_gdb_link *gdb; /* may be NULL */
	/* Called when a cluster's state may have changed. */
	void (*on_change)(struct sim_card *card);
};

/* Returns after SIGINT, SIGTERM or SIGHUP. */
struct dsu_error *sim_serve(struct sim_card *card, const struct sim_server_options *options);

#endif
