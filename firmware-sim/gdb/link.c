// SPDX-License-Identifier: MIT
#include "gdb/link.h"

#include <err.h>
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>
#include "base/file.h"
#include "gdb/peer.h"
#include "gdb/stub.h"
#include "machine/alloc.h"

/* A peer that reads nothing for so long is dropped, or it would hold up the hosts. */
#define SEND_TIMEOUT_S 4

struct sim_gdb_link {
	struct sim_gdb gdb;
	uint16_t port;
	int listener, peer; /* -1 for none */
};

struct dsu_error *sim_gdb_link_open(struct sim_card *card, uint16_t port, struct sim_gdb_link **out)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(port),
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sim_gdb_link *link;
	struct dsu_error *err;

	if (fd < 0)
		return dsu_fail_errno(errno, "gdb: a socket");
	if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    bind(fd, (struct sockaddr *)&address, sizeof(address)) || listen(fd, 1) ||
	    getsockname(fd, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) })) {
		err = dsu_fail(DSU_ERROR_BUSY, "gdb: port %u: %s; name another, or 0 for any", port,
			       strerror(errno));
		close(fd);
		return err;
	}
	signal(SIGPIPE, SIG_IGN);
	link = sim_must(malloc(sizeof(*link)));
	sim_gdb_init(&link->gdb, card);
	link->port = ntohs(address.sin_port);
	link->listener = fd;
	link->peer = -1;
	*out = link;
	return NULL;
}

uint16_t sim_gdb_link_port(const struct sim_gdb_link *link)
{
	return link->port;
}

int sim_gdb_link_update(struct sim_gdb_link *link)
{
	struct sim_gdb *gdb = &link->gdb;

	if (link->peer < 0)
		return link->listener;
	sim_gdb_update(gdb);
	if (gdb->output.count && dsu_write_all(link->peer, gdb->output.items, gdb->output.count))
		sim_gdb_detach(gdb);
	gdb->output.count = 0;
	if (gdb->debug.attached)
		return link->peer;
	close(link->peer);
	link->peer = -1;
	return link->listener;
}

/* A debugger reads and writes all of the card's memory, and any user can connect to a port. */
static struct dsu_error *require_own_user(int peer)
{
	uid_t user;

	DSU_TRY(sim_peer_user(peer, &user));
	if (user && user != geteuid())
		return dsu_fail(DSU_ERROR_PERMISSION, "it is from user %u; run gdb as user %u",
				user, geteuid());
	return NULL;
}

static void take_peer(struct sim_gdb_link *link)
{
	const struct timeval timeout = { .tv_sec = SEND_TIMEOUT_S };
	struct dsu_error *err;

	link->peer = accept4(link->listener, NULL, NULL, SOCK_CLOEXEC);
	if (link->peer < 0)
		return;
	err = require_own_user(link->peer);
	if (err) {
		warnx("gdb: a connection is refused: %s", dsu_error_message(err));
		dsu_error_free(err);
		close(link->peer);
		link->peer = -1;
		return;
	}
	setsockopt(link->peer, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	setsockopt(link->peer, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
	sim_gdb_attach(&link->gdb);
}

void sim_gdb_link_receive(struct sim_gdb_link *link)
{
	char bytes[4096];
	ssize_t size;

	if (link->peer < 0) {
		take_peer(link);
		return;
	}
	size = read(link->peer, bytes, sizeof(bytes));
	if (size > 0)
		sim_gdb_feed(&link->gdb, bytes, size);
	else
		sim_gdb_detach(&link->gdb);
}

bool sim_gdb_link_attend(struct sim_gdb_link *link, bool idle)
{
	const struct sim_card *card = link->gdb.card;
	struct pollfd watched = { .events = POLLIN };

	if (idle && card->running && link->gdb.debug.attached)
		sim_gdb_interrupt(&link->gdb, SIM_STOP_STUCK);
	idle &= !card->held;
	watched.fd = sim_gdb_link_update(link);
	do {
		if (poll(&watched, 1, card->held ? -1 : 0) <= 0)
			continue;
		sim_gdb_link_receive(link);
		watched.fd = sim_gdb_link_update(link);
	} while (card->held);
	return idle;
}
