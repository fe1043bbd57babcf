/* SPDX-License-Identifier: MIT */
/* The viewer's server. It listens on loopback only, and every path begins with its token. */
#ifndef DSU_VIEW_SERVER_H
#define DSU_VIEW_SERVER_H

#include <pthread.h>
#include "base/vector.h"
#include "store/index.h"
#include "view/address.h"

#define DSU_SAVED_SIZE_MAX (1024 * 1024)

struct MHD_Connection;
struct MHD_Daemon;

struct dsu_server {
	const struct dsu_query *query;
	const struct dsu_index *index;
	struct MHD_Daemon *daemon;
	struct dsu_address address;
	/* Readings that are costly to open take turns with this. */
	pthread_mutex_t reading_lock;
};

/* A @port of 0 is any that is free. Its threads inherit the caller's mask of signals. */
struct dsu_error *dsu_server_start(struct dsu_server *server, const struct dsu_query *query,
				   const struct dsu_index *index, uint16_t port);
void dsu_server_stop(struct dsu_server *server);

struct dsu_asset {
	const char *name, *start, *end;
};

/* The page's files, ended by one without a name. */
extern const struct dsu_asset dsu_assets[];

#endif
