// SPDX-License-Identifier: MIT
/* SO_PEERCRED is for Unix sockets only, so this asks sock_diag(7), as ss does. */
#include "view/peer.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>

/* This looks for the socket that is bound to @local and connected to @remote. */
static bool find_owner(const struct sockaddr_in *local, const struct sockaddr_in *remote,
		       uid_t *user)
{
	struct {
		struct nlmsghdr header;
		struct inet_diag_req_v2 body;
	} question = {
		{ sizeof(question), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0 },
		{ .sdiag_family = AF_INET,
		  .sdiag_protocol = IPPROTO_TCP,
		  .idiag_states = ~0U,
		  .id = { .idiag_sport = local->sin_port,
			  .idiag_dport = remote->sin_port,
			  .idiag_src = { local->sin_addr.s_addr },
			  .idiag_dst = { remote->sin_addr.s_addr },
			  .idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } } },
	};
	struct {
		struct nlmsghdr header;
		struct inet_diag_msg body;
	} answer = { 0 };
	int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	bool is_answered;

	if (fd < 0)
		return false;
	is_answered = send(fd, &question, sizeof(question), 0) == sizeof(question) &&
		      recv(fd, &answer, sizeof(answer), MSG_DONTWAIT) == sizeof(answer) &&
		      answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
	close(fd);
	*user = answer.body.idiag_uid;
	/*
	 * A socket that has been closed has no inode, and may seem to be root's. For one that is gone,
	 * the kernel gives whichever listens on its port.
	 */
	return is_answered && answer.body.idiag_inode &&
	       answer.body.id.idiag_dport == remote->sin_port;
}

bool dsu_can_tell_peers(int listener)
{
	struct sockaddr_in own = { 0 };
	uid_t user;

	return !getsockname(listener, (struct sockaddr *)&own, &(socklen_t){ sizeof(own) }) &&
	       find_owner(&own, &(struct sockaddr_in){ 0 }, &user) && user == geteuid();
}

bool dsu_peer_user(int connection, uid_t *user)
{
	struct sockaddr_in own = { 0 }, peer = { 0 };

	return !getsockname(connection, (struct sockaddr *)&own, &(socklen_t){ sizeof(own) }) &&
	       !getpeername(connection, (struct sockaddr *)&peer, &(socklen_t){ sizeof(peer) }) &&
	       find_owner(&peer, &own, user);
}
