// SPDX-License-Identifier: MIT
/* A template would record where an address lies, and not the address. */
#include <errno.h>
#include <netdb.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <dsutrace/module.h>
#include "socket_address.h"

#define LIST(...) __VA_ARGS__

/* These declare the fields of their names. */
#define RESULT(call)               \
	__auto_type result = call; \
	int error = result == -1 ? errno : 0
#define ADDRESS(name, size)           \
	struct dsu_address_text text; \
	const char *address = dsu_describe_address(&text, name, size)

/* The body of a wrapper. Its further arguments are the fields of the call's begin. */
#define TRACE(event, call, ...)                 \
	DSU_EMIT(event "__in", __VA_ARGS__);    \
	RESULT(call);                           \
	DSU_EMIT(event "__out", result, error); \
	return result

/*
 * The same, for a call that writes an address to @name. It sets *@size to the whole length, also
 * where only a part has found room.
 */
#define TRACE_WITH_ANSWER(event, call, name, size, ...)               \
	socklen_t room = 0;                                           \
                                                                      \
	if (name)                                                     \
		dsu_copy_argument(&room, size, sizeof(room));         \
	DSU_EMIT(event "__in", __VA_ARGS__);                          \
	RESULT(call);                                                 \
	ADDRESS(name, result != -1 && room ? MIN(room, *(size)) : 0); \
	DSU_EMIT(event "__out", result, error, address);              \
	return result

#define TAKES_ADDRESS(function)                                                    \
	DSU_WRAPPER(int, function, int fd, const void *name, socklen_t size)       \
	{                                                                          \
		ADDRESS(name, size);                                               \
		TRACE(#function, DSU_NEXT(function)(fd, name, size), fd, address); \
	}

#define GIVES_ADDRESS(function, parameters, ...)                                                \
	DSU_WRAPPER(int, function, int fd, void *name, socklen_t *size LIST parameters)         \
	{                                                                                       \
		TRACE_WITH_ANSWER(#function, DSU_NEXT(function)(fd, name, size, ##__VA_ARGS__), \
				  name, size, fd, ##__VA_ARGS__);                               \
	}

DSU_WRAPPER(int, socketpair, int domain, int type, int protocol, int *fds)
{
	DSU_EMIT("socketpair__in", domain, type, protocol);
	RESULT(DSU_NEXT(socketpair)(domain, type, protocol, fds));
	int first = result ? -1 : fds[0], second = result ? -1 : fds[1];

	DSU_EMIT("socketpair__out", result, error, first, second);
	return result;
}

DSU_WRAPPER(ssize_t, sendto, int fd, const void *buffer, size_t size, int flags, const void *name,
	    socklen_t name_size)
{
	ADDRESS(name, name_size);
	TRACE("sendto", DSU_NEXT(sendto)(fd, buffer, size, flags, name, name_size), fd, buffer,
	      size, flags, address);
}

DSU_WRAPPER(ssize_t, sendmsg, int fd, const struct msghdr *message, int flags)
{
	struct msghdr copy = { 0 };

	dsu_copy_argument(&copy, message, sizeof(copy));
	ADDRESS(copy.msg_name, copy.msg_namelen);
	TRACE("sendmsg", DSU_NEXT(sendmsg)(fd, message, flags), fd, flags, address);
}

DSU_WRAPPER(ssize_t, recvfrom, int fd, void *buffer, size_t size, int flags, void *name,
	    socklen_t *name_size)
{
	TRACE_WITH_ANSWER("recvfrom", DSU_NEXT(recvfrom)(fd, buffer, size, flags, name, name_size),
			  name, name_size, fd, buffer, size, flags);
}

DSU_WRAPPER(ssize_t, recvmsg, int fd, struct msghdr *message, int flags)
{
	struct msghdr copy = { 0 };

	dsu_copy_argument(&copy, message, sizeof(copy));
	TRACE_WITH_ANSWER("recvmsg", DSU_NEXT(recvmsg)(fd, message, flags), copy.msg_name,
			  &message->msg_namelen, fd, flags);
}

/* Programs built with _FORTIFY_SOURCE call these two instead. */
DSU_WRAPPER(ssize_t, __recv_chk, int fd, void *buffer, size_t size, size_t limit, int flags)
{
	TRACE("recv", DSU_NEXT(__recv_chk)(fd, buffer, size, limit, flags), fd, buffer, size,
	      flags);
}

DSU_WRAPPER(ssize_t, __recvfrom_chk, int fd, void *buffer, size_t size, size_t limit, int flags,
	    void *name, socklen_t *name_size)
{
	TRACE_WITH_ANSWER("recvfrom",
			  DSU_NEXT(__recvfrom_chk)(fd, buffer, size, limit, flags, name, name_size),
			  name, name_size, fd, buffer, size, flags);
}

DSU_WRAPPER(int, epoll_ctl, int epoll, int operation, int fd, struct epoll_event *event)
{
	struct epoll_event copy = { 0 };

	if (operation != EPOLL_CTL_DEL)
		dsu_copy_argument(&copy, event, sizeof(copy));

	uint32_t events = copy.events;

	TRACE("epoll_ctl", DSU_NEXT(epoll_ctl)(epoll, operation, fd, event), epoll, operation, fd,
	      events);
}

/* Its result is an EAI_ code, of which -1 has nothing to do with errno. */
DSU_WRAPPER(int, getaddrinfo, const char *host, const char *service, const struct addrinfo *hints,
	    struct addrinfo **found)
{
	int result;

	DSU_EMIT("getaddrinfo__in", host, service);
	result = DSU_NEXT(getaddrinfo)(host, service, hints, found);
	ADDRESS(result ? NULL : (*found)->ai_addr, result ? 0 : (*found)->ai_addrlen);
	DSU_EMIT("getaddrinfo__out", result, address);
	return result;
}

/* clang-format off */
TAKES_ADDRESS(bind)
TAKES_ADDRESS(connect)
GIVES_ADDRESS(accept, ())
GIVES_ADDRESS(accept4, (, int flags), flags)
GIVES_ADDRESS(getsockname, ())
GIVES_ADDRESS(getpeername, ())
