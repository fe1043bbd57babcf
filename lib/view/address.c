// SPDX-License-Identifier: MIT
#include "view/address.h"

#include <errno.h>
#include <inttypes.h>
#include <microhttpd.h>
#include <netinet/in.h>
#include <stdio.h>
#include <unistd.h>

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

const char *dsu_address_admit(const struct dsu_address *address, struct MHD_Connection *connection,
			      const char *path)
{
	return host_is_ours(connection) ? after_token(address, path) : NULL;
}

struct dsu_error *dsu_address_open(struct dsu_address *address, const struct dsu_query *query,
				   uint16_t port)
{
	struct sockaddr_in where = { .sin_family = AF_INET,
				     .sin_port = htons(port),
				     .sin_addr = { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(where);
	uint64_t secret[2];

	(void)query;
	if (getentropy(secret, sizeof(secret)))
		return dsu_fail_errno(errno, "cannot make a token");
	sprintf(address->token, "%016" PRIx64 "%016" PRIx64, secret[0], secret[1]);
	address->socket = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (address->socket < 0)
		return dsu_fail_errno(errno, "cannot make a socket");
	if (setsockopt(address->socket, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    bind(address->socket, (struct sockaddr *)&where, size) ||
	    listen(address->socket, SOMAXCONN) ||
	    getsockname(address->socket, (struct sockaddr *)&where, &size)) {
		close(address->socket);
		return dsu_fail(DSU_ERROR_BUSY,
				"cannot listen on 127.0.0.1:%u; name another --port, or none",
				port);
	}
	sprintf(address->url, "http://127.0.0.1:%u/%s/", ntohs(where.sin_port), address->token);
	return NULL;
}
