/* SPDX-License-Identifier: MIT */
/* Reading what a program passes to a call. Nothing here changes errno or acts on a cancellation. */
#ifndef DSU_MODULES_SOCKET_ADDRESS_H
#define DSU_MODULES_SOCKET_ADDRESS_H

#include <stdbool.h>
#include <sys/socket.h>
#include <sys/un.h>

/* A path is the longest kind of address. */
struct dsu_address_text {
	char text[sizeof(struct sockaddr_un)];
};

/* Copies at most a page. A bad pointer gives false, since it is the kernel's to refuse. */
bool dsu_copy_argument(void *to, const void *from, size_t size);

/* Gives @address as text, which may lie in @room. It is empty if there is no address. */
const char *dsu_describe_address(struct dsu_address_text *room, const void *address,
				 socklen_t size);

#endif
