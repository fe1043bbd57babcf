// SPDX-License-Identifier: MIT
#include "view/address.h"

#include <errno.h>
#include <inttypes.h>
#include <microhttpd.h>
#include <netinet/in.h>
#include <stdio.h>
#include <unistd.h>
#include "view/list_file.h"
#include "view/peer.h"

/* These lie below the ports that Linux gives to outgoing connections. */
#define FIRST_PORT 20000
#define PORTS 12768
#define PORTS_TRIED 64
#define ADDRESSES_KEPT 1000

static char run[33];

/* Another site could have its name resolve to us. The port may be any, as through ssh -L. */
static bool host_is_ours(struct MHD_Connection *connection)
{
	const char *host =
		MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_HOST) ?:
												 "";
	size_t length = strcspn(host, ":");
	const char *port = host + length + (host[length] == ':');

	return length == strlen("localhost") && !port[strspn(port, "0123456789")] &&
	       (!strncmp(host, "127.0.0.1", length) || !strncasecmp(host, "localhost", length));
}

/* What follows "/TOKEN/", or NULL. It takes as long whichever character is wrong. */
static const char *after_token(const struct dsu_address *address, const char *url)
{
	size_t length = strlen(address->token);
	unsigned int wrong = 0;

	if (strlen(url) < length + 2 || url[length + 1] != '/')
		return NULL;
	for (size_t i = 0; i < length; i++)
		wrong |= url[i + 1] ^ address->token[i];
	return wrong ? NULL : url + length + 2;
}

/* Root can read the recording anyway. Under sudo, the browser is that of the user who called it. */
static bool user_is_ours(const struct dsu_address *address, struct MHD_Connection *connection)
{
	const union MHD_ConnectionInfo *info =
		MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD);
	const char *caller = geteuid() ? NULL : getenv("SUDO_UID");
	uid_t user;

	if (!address->checks_user)
		return true;
	return info && dsu_peer_user(info->connect_fd, &user) &&
	       (!user || user == geteuid() || (caller && user == strtoul(caller, NULL, 10)));
}

const char *dsu_address_admit(const struct dsu_address *address, struct MHD_Connection *connection,
			      const char *path)
{
	return user_is_ours(address, connection) && host_is_ours(connection) ?
		       after_token(address, path) :
		       NULL;
}

const char *dsu_address_refusal(const struct dsu_address *address,
				struct MHD_Connection *connection)
{
	if (!user_is_ours(address, connection))
		return "This viewer is another user's. Run 'dsutrace view' as the user whose browser "
		       "this is, or reach it through 'ssh -L' as the user who started it.";
	if (!host_is_ours(connection))
		return "This viewer answers only as 127.0.0.1 or localhost. From another machine, "
		       "reach it through 'ssh -L'.";
	return "This address is not that of the recording which is shown on this port; a recording that "
	       "is made anew gets another. Run 'dsutrace view' on the one that you want, and open the "
	       "address that it prints.";
}

const char *dsu_address_run(void)
{
	return run;
}

static struct dsu_error *make_random(char text[33])
{
	uint64_t bits[2];

	if (getentropy(bits, sizeof(bits)))
		return dsu_fail_errno(errno, "cannot make a token");
	sprintf(text, "%016" PRIx64 "%016" PRIx64, bits[0], bits[1]);
	return NULL;
}

/* This gives the socket, or -1 and sets errno. */
static int listen_on(uint16_t port)
{
	struct sockaddr_in where = { .sin_family = AF_INET,
				     .sin_port = htons(port),
				     .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), errnum;

	if (fd < 0 ||
	    (!setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) &&
	     !bind(fd, (struct sockaddr *)&where, sizeof(where)) && !listen(fd, SOMAXCONN)))
		return fd;
	errnum = errno;
	close(fd);
	errno = errnum;
	return -1;
}

static uint16_t port_of(int listener)
{
	struct sockaddr_in where = { 0 };

	getsockname(listener, (struct sockaddr *)&where, &(socklen_t){ sizeof(where) });
	return ntohs(where.sin_port);
}

static bool is_reserved(json_object *entries, uint16_t port)
{
	dsu_json_for_each(entry, entries) {
		if (dsu_json_number_at(entry.at, "port") == port)
			return true;
	}
	return false;
}

/* This gives the next port after @port that no recording has. */
static uint16_t next_port(json_object *entries, uint16_t port)
{
	for (int i = 0; i < PORTS; i++) {
		port = FIRST_PORT + (port + PORTS - FIRST_PORT % PORTS + 1) % PORTS;
		if (!is_reserved(entries, port))
			break;
	}
	return port;
}

/* The ports are tried in a fixed order, so that a second viewer also gets its address again. */
static int listen_from(json_object *entries, uint16_t port)
{
	int fd = listen_on(port);

	for (int i = 0; fd < 0 && i < PORTS_TRIED; i++) {
		port = next_port(entries, port);
		fd = listen_on(port);
	}
	return fd;
}

/* This takes the recording's entry out of the list, and gives its port and token; or else 0. */
static uint16_t recall(struct dsu_address *address, json_object *entries)
{
	dsu_json_for_each(entry, entries) {
		const char *token = dsu_json_text_at(entry.at, "token");
		uint16_t port = (uint16_t)dsu_json_number_at(entry.at, "port");

		if (strcmp(dsu_json_text_at(entry.at, "name"), address->identity.name) != 0 ||
		    strspn(token, "0123456789abcdef") != sizeof(address->token) - 1 || !port)
			continue;
		memcpy(address->token, token, sizeof(address->token) - 1);
		json_object_array_del_idx(entries, entry.index, 1);
		return port;
	}
	return 0;
}

/* The recording that was viewed last comes last. */
static struct dsu_error *remember(const struct dsu_address *address, struct dsu_list_file *list,
				  uint16_t port)
{
	json_object *entry = dsu_json_append(list->entries);

	dsu_json_set_text(entry, "name", address->identity.name);
	dsu_json_set_number(entry, "port", port);
	dsu_json_set_text(entry, "token", address->token);
	if (json_object_array_length(list->entries) > ADDRESSES_KEPT)
		json_object_array_del_idx(list->entries, 0, 1);
	return dsu_list_file_write(list);
}

/* This replaces the token by the lasting one and, with @chooses_port, the socket too. */
static struct dsu_error *make_lasting(struct dsu_address *address, struct dsu_list_file *list,
				      bool chooses_port)
{
	uint16_t recalled = recall(address, list->entries),
		 port = recalled ?: next_port(list->entries, port_of(address->socket));
	int fd = chooses_port ? listen_from(list->entries, port) : -1;
	struct dsu_error *err;

	if (fd >= 0) {
		close(address->socket);
		address->socket = fd;
		port = recalled ?: port_of(fd);
	}
	if (chooses_port && port != port_of(address->socket))
		snprintf(address->note, sizeof(address->note),
			 "this recording's usual port %u is taken, perhaps by another viewer of it",
			 port);
	err = remember(address, list, port);
	if (!recalled)
		return err;
	/* Only the order of the list would have changed. */
	dsu_error_free(err);
	return NULL;
}

static void try_to_last(struct dsu_address *address, bool chooses_port)
{
	struct dsu_list_file list = { .lock = -1 };
	struct dsu_error *err;

	if (address->checks_user)
		err = dsu_list_file_open(&list, "addresses", true) ?:
			      make_lasting(address, &list, chooses_port);
	else
		err = dsu_fail(DSU_ERROR_INVALID,
			       "the kernel does not say whose a connection is (CONFIG_INET_DIAG)");
	if (err)
		snprintf(address->note, sizeof(address->note),
			 "this address lasts only until the viewer ends: %s",
			 dsu_error_message(err));
	dsu_error_free(err);
	dsu_list_file_close(&list);
}

struct dsu_error *dsu_address_open(struct dsu_address *address, const struct dsu_query *query,
				   uint16_t port)
{
	*address = (struct dsu_address){ .identity = dsu_identify(&query->paths) };
	DSU_TRY(make_random(address->token) ?: make_random(run));
	address->socket = listen_on(port);
	if (address->socket < 0)
		return dsu_fail(DSU_ERROR_BUSY,
				"cannot listen on 127.0.0.1:%u (%s); name another --port, or none",
				port, strerror(errno));
	address->checks_user = dsu_can_tell_peers(address->socket);
	try_to_last(address, !port);
	sprintf(address->url, "http://127.0.0.1:%u/%s/", port_of(address->socket), address->token);
	return NULL;
}
