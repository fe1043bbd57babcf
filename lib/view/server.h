/* SPDX-License-Identifier: MIT */
/* The viewer's server. It listens on loopback only, and every path begins with its token. */
#ifndef DSU_VIEW_SERVER_H
#define DSU_VIEW_SERVER_H

#include <pthread.h>
#include "base/vector.h"
#include "view/address.h"
#include "view/growth.h"

#define DSU_SAVED_SIZE_MAX (1024 * 1024)

struct MHD_Connection;
struct MHD_Daemon;

struct json_object;

/* These are the cards that are being recorded. Several threads may call at once. */
struct dsu_switchboard {
	/*
	 * The result has "tracepoints", which says for each name where it is "on" and "off"; "failures",
	 * of the cards that did not answer; and "is_slow", if asking them takes the recorder's time.
	 */
	struct dsu_error *(*list)(struct dsu_switchboard *board, struct json_object **states);
	struct dsu_error *(*set)(struct dsu_switchboard *board, const char *name, bool is_provider,
				 bool on);
};

struct dsu_server {
	/* These are the caller's to set. */
	const struct dsu_query *query;
	const dsu_strings *counters;
	struct dsu_growth *growth;
	/* This is NULL unless the server runs beside a recorder. */
	struct dsu_switchboard *switchboard;

	struct MHD_Daemon *daemon;
	struct dsu_address address;
	/* Readings that are costly to open take turns with this. */
	pthread_mutex_t reading_lock;
};

/*
 * An index must have been published. A @port of 0 is any that is free. The server's threads inherit
 * the caller's mask of signals.
 */
struct dsu_error *dsu_server_start(struct dsu_server *server, uint16_t port);
void dsu_server_stop(struct dsu_server *server);

struct dsu_asset {
	const char *name, *start, *end;
};

/* The page's files, ended by one without a name. */
extern const struct dsu_asset dsu_assets[];

#endif
