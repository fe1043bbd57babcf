// SPDX-License-Identifier: MIT
#include "socket_address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

union address {
	sa_family_t family;
	struct sockaddr_in in;
	struct sockaddr_in6 in6;
	struct sockaddr_un un;
};

/* The kernel reads the word before it finds that the operation is none. It does not read at 0. */
static bool is_readable(uintptr_t address)
{
	uintptr_t word = address & -sizeof(uint64_t);
	int errnum = errno;
	bool faults = syscall(SYS_rt_sigprocmask, -1L, word, NULL, sizeof(uint64_t)) &&
		      errno == EFAULT;

	errno = errnum;
	return word && !faults;
}

bool dsu_copy_argument(void *to, const void *from, size_t size)
{
	uintptr_t first = (uintptr_t)from, last = first + size - 1, page = getpagesize();

	if (!from || !is_readable(first) || (first / page != last / page && !is_readable(last)))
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
