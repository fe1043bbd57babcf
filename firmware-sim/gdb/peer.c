// SPDX-License-Identifier: MIT
/* TCP has no SO_PEERCRED, so the kernel's socket diagnostics are asked for the peer's socket. */
#include "gdb/peer.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <unistd.h>

struct question {
	struct nlmsghdr head;
	struct inet_diag_req_v2 request;
};

struct answer {
	struct nlmsghdr head;
	union {
		struct inet_diag_msg socket;
		struct nlmsgerr failure;
	};
};

/* Gives 0, or an errno. */
static int ask_kernel(const struct question *question, struct answer *answer)
{
	int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG), errnum = 0;

	if (fd < 0)
		return errno;
	if (send(fd, question, sizeof(*question), 0) < 0 ||
	    recv(fd, answer, sizeof(*answer), 0) < 0)
		errnum = errno;
	else if (answer->head.nlmsg_type == NLMSG_ERROR)
		errnum = -answer->failure.error;
	close(fd);
	return errnum;
}

struct dsu_error *sim_peer_user(int connection, uid_t *user)
{
	struct sockaddr_in near = { 0 }, far = { 0 };
	struct answer answer = { 0 };
	int errnum;

	if (getsockname(connection, (struct sockaddr *)&near, &(socklen_t){ sizeof(near) }) ||
	    getpeername(connection, (struct sockaddr *)&far, &(socklen_t){ sizeof(far) }))
		return dsu_fail_errno(errno, "its address");

	const struct question question = {
		.head = { .nlmsg_len = sizeof(question),
			  .nlmsg_type = SOCK_DIAG_BY_FAMILY,
			  .nlmsg_flags = NLM_F_REQUEST },
		.request = { .sdiag_family = AF_INET,
			     .sdiag_protocol = IPPROTO_TCP,
			     .id = { .idiag_sport = far.sin_port,
				     .idiag_dport = near.sin_port,
				     .idiag_src = { far.sin_addr.s_addr },
				     .idiag_dst = { near.sin_addr.s_addr },
				     .idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } } },
	};

	errnum = ask_kernel(&question, &answer);
	if (errnum)
		return dsu_fail_errno(errnum,
				      "finding its user, which takes the kernel's tcp_diag");
	/* The kernel names root as the owner of any socket that has been closed. */
	if (answer.socket.idiag_state != TCP_ESTABLISHED)
		return dsu_fail(DSU_ERROR_GONE, "it is closed already");
	*user = answer.socket.idiag_uid;
	return NULL;
}
