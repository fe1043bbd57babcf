/* SPDX-License-Identifier: MIT */
/* Unix stream sockets. */
#ifndef DSU_BASE_SOCKET_H
#define DSU_BASE_SOCKET_H

#include "base/error.h"

struct dsu_error *dsu_socket_connect(const char *path, int *fd);
/* With mode 0600, replacing @path. The path appears only when connections are being taken. */
struct dsu_error *dsu_socket_listen(const char *path, int *fd);

#endif
