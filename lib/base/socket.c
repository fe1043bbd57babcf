// SPDX-License-Identifier: MIT
#include "base/socket.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static struct dsu_error *create(const char *path, const char *suffix, struct sockaddr_un *address,
				int *fd)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	if (strlen(path) + strlen(suffix) >= sizeof(address->sun_path))
		return dsu_fail(DSU_ERROR_INVALID,
				"%s: a socket's path has at most %zu characters; use a shorter one",
				path, sizeof(address->sun_path) - 1 - strlen(suffix));
	stpcpy(stpcpy(address->sun_path, path), suffix);
	*fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	return *fd < 0 ? dsu_fail_errno(errno, "%s", path) : NULL;
}

struct dsu_error *dsu_socket_connect(const char *path, int *fd)
{
	struct sockaddr_un address;
	int errnum, created;

	DSU_TRY(create(path, "", &address, &created));
	if (!connect(created, (struct sockaddr *)&address, sizeof(address))) {
		*fd = created;
		return NULL;
	}
	errnum = errno;
	close(created);
	if (errnum == ECONNREFUSED)
		return dsu_fail(DSU_ERROR_NOT_FOUND,
				"%s: no simulator listens there; start one with dsu-sim --listen",
				path);
	if (errnum == EACCES)
		return dsu_fail_errno(errnum, "%s: only the simulator's own user may connect",
				      path);
	return dsu_fail_errno(errnum, "%s", path);
}

struct dsu_error *dsu_socket_listen(const char *path, int *fd)
{
	struct sockaddr_un address;
	int errnum, created;

	DSU_TRY(create(path, "~", &address, &created));
	if (bind(created, (struct sockaddr *)&address, sizeof(address))) {
		errnum = errno;
	} else if (chmod(address.sun_path, 0600) || listen(created, SOMAXCONN) ||
		   rename(address.sun_path, path)) {
		errnum = errno;
		unlink(address.sun_path);
	} else {
		*fd = created;
		return NULL;
	}
	close(created);
	return dsu_fail_errno(errnum, "%s: cannot listen there", path);
}
