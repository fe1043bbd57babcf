/* SPDX-License-Identifier: MIT */
/* Where the viewer's server listens, and whom it admits. */
#ifndef DSU_VIEW_ADDRESS_H
#define DSU_VIEW_ADDRESS_H

#include "model/query.h"

struct MHD_Connection;

struct dsu_address {
	int socket;
	char token[33], url[64];
};

/* This listens on 127.0.0.1. A @port of 0 leaves the choice to it. The caller closes the socket. */
struct dsu_error *dsu_address_open(struct dsu_address *address, const struct dsu_query *query,
				   uint16_t port);
/* This gives what follows "/TOKEN/" in @path, or NULL if the request is to be refused. */
const char *dsu_address_admit(const struct dsu_address *address, struct MHD_Connection *connection,
			      const char *path);

#endif
