/* SPDX-License-Identifier: MIT */
/* How a program tells the recorder that LTTng's session has not reached it. */
#ifndef DSU_BASE_UST_REPORT_H
#define DSU_BASE_UST_REPORT_H

#include <sys/socket.h>
#include <sys/un.h>
#include "base/base.h"

/* The recorder's session enables this tracepoint, which never fires. */
#define DSU_UST_MARK_PROVIDER "dsu_ust"
#define DSU_UST_MARK_EVENT "reached"
#define DSU_UST_MARK DSU_UST_MARK_PROVIDER ":" DSU_UST_MARK_EVENT

/*
 * This variable holds the name of an abstract datagram socket, the secret, and the id of a mailbox,
 * with colons between them.
 */
#define DSU_UST_REPORT_VARIABLE "DSU_UST_REPORT"

enum dsu_ust_cause {
	DSU_UST_NO_DAEMON,
	DSU_UST_NO_DESCRIPTOR,
	DSU_UST_NO_SOCKET,
	DSU_UST_NO_THREAD,
	DSU_UST_NO_MEMORY,
	DSU_UST_CAUSES,
};

struct dsu_ust_report {
	uint64_t secret;
	int32_t pid;
	uint32_t cause;
	char program[24];
};

/*
 * This System V shared memory takes the first report. It needs no descriptor, path or network, and a
 * child inherits it. The socket is for programs that start as another user.
 */
struct dsu_ust_mailbox {
	uint64_t secret;
	struct dsu_ust_report report;
	bool is_taken;
};

/* Gives the length of @address. */
static inline socklen_t dsu_ust_report_address(struct sockaddr_un *address, const char *name)
{
	size_t length = MIN(strcspn(name, ":"), sizeof(address->sun_path) - 1);

	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	memcpy(address->sun_path + 1, name, length);
	return offsetof(struct sockaddr_un, sun_path) + 1 + length;
}

#endif
