// SPDX-License-Identifier: MIT
#include "socket_address.h"

#include <arpa/inet.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <dsutrace/module.h>

union address {
	sa_family_t family;
	struct sockaddr_in in;
	struct sockaddr_in6 in6;
	struct sockaddr_un un;
};

bool dsu_copy_argument(void *to, const void *from, size_t size)
{
	const char *last = (const char *)from + size - 1;
	bool is_in_one_page = ((uintptr_t)from ^ (uintptr_t)last) < (uintptr_t)getpagesize();

	if (!dsu_probe_is_readable(from) || !(is_in_one_page || dsu_probe_is_readable(last)))
		return false;
	memcpy(to, from, size);
	return true;
}

/* An abstract name begins with a NUL and may hold more. Like ss, we show each as '@'. */
static void describe_path(struct dsu_address_text *room, const char *path, size_t length)
{
	if (*path)
		length = strnlen(path, length);
	for (size_t i = 0; i < length; i++)
		room->text[i] = (char)(path[i] ?: '@');
	room->text[length] = '\0';
}

static void describe_ipv6(struct dsu_address_text *room, const struct sockaddr_in6 *address)
{
	char host[INET6_ADDRSTRLEN], scope[sizeof("%4294967295")] = "";

	inet_ntop(AF_INET6, &address->sin6_addr, host, sizeof(host));
	if (address->sin6_scope_id)
		snprintf(scope, sizeof(scope), "%%%u", address->sin6_scope_id);
	snprintf(room->text, sizeof(room->text), "[%s%s]:%u", host, scope,
		 ntohs(address->sin6_port));
}

const char *dsu_describe_address(struct dsu_address_text *room, const void *address, socklen_t size)
{
	union address copy = { .un = { 0 } };
	char host[INET_ADDRSTRLEN];

	if (!address || size < sizeof(copy.family))
		return "";
	size = MIN(size, sizeof(copy.un));
	if (!dsu_copy_argument(&copy, address, size))
		return "(unreadable)";
	if (copy.family == AF_UNIX)
		describe_path(room, copy.un.sun_path,
			      size - offsetof(struct sockaddr_un, sun_path));
	else if (copy.family == AF_INET6 && size >= offsetof(struct sockaddr_in6, sin6_scope_id))
		describe_ipv6(room, &copy.in6);
	else if (copy.family == AF_INET && size >= offsetof(struct sockaddr_in, sin_zero))
		snprintf(room->text, sizeof(room->text), "%s:%u",
			 inet_ntop(AF_INET, &copy.in.sin_addr, host, sizeof(host)),
			 ntohs(copy.in.sin_port));
	else
		snprintf(room->text, sizeof(room->text), "(family %u)", copy.family);
	return room->text;
}
