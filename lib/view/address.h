/* SPDX-License-Identifier: MIT */
/*
 * Where the viewer's server listens, and whom it admits. A recording keeps its port and its token. While
 * no viewer runs, another user could listen there and learn the token from a tab that reloads, so a
 * request must also come from a socket of our own user's.
 */
#ifndef DSU_VIEW_ADDRESS_H
#define DSU_VIEW_ADDRESS_H

#include "model/query.h"
#include "view/identity.h"

struct MHD_Connection;

struct dsu_address {
	int socket;
	char token[33], url[64];
	/* Unless it is empty, the user is to be told this: why the address is not the lasting one. */
	char note[512];
	struct dsu_identity identity;
	/* Where the kernel does not say whose a socket is, the token is new each time, and suffices. */
	bool checks_user;
};

/*
 * This listens on 127.0.0.1. A @port of 0 leaves the choice to it. A recording that is being written
 * must have its manifest by now. The caller closes the socket.
 */
struct dsu_error *dsu_address_open(struct dsu_address *address, const struct dsu_query *query,
				   uint16_t port);
/* This gives what follows "/TOKEN/" in @path, or NULL if the request is to be refused. */
const char *dsu_address_admit(const struct dsu_address *address, struct MHD_Connection *connection,
			      const char *path);
/* This says why a request was not admitted, and the way out. */
const char *dsu_address_refusal(const struct dsu_address *address,
				struct MHD_Connection *connection);
/* This differs in each process, so that a page can tell that its rows' ids are an earlier viewer's. */
const char *dsu_address_run(void);

#endif
