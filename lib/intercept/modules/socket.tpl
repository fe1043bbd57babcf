# SPDX-License-Identifier: MIT
# The calls whose fields lie behind pointers are in socket.c.
BEGIN_MODULE
NAME socket
DESC "Sockets, name lookups and epoll"
RECORD_ERRNO

BEGIN_INCLUDE
#include <sys/epoll.h>
#include <sys/socket.h>
END_INCLUDE

int socket(int domain, int type, int protocol)
int listen(int fd, int backlog)
int shutdown(int fd, int how)

# An option's value may be a key, so only its address is recorded.
int getsockopt(int fd, int level, int option, void *value, socklen_t *size)
int setsockopt(int fd, int level, int option, const void *value, socklen_t size)

ssize_t send(int fd, const void *buffer, size_t size, int flags)
ssize_t recv(int fd, void *buffer, size_t size, int flags)
int sendmmsg(int fd, struct mmsghdr *messages, unsigned int count, int flags)
int recvmmsg(int fd, struct mmsghdr *messages, unsigned int count, int flags, struct timespec *timeout)

int epoll_create(int size)
int epoll_create1(int flags)
int epoll_wait(int epoll, struct epoll_event *events, int count, int timeout_ms)
int epoll_pwait(int epoll, struct epoll_event *events, int count, int timeout_ms, const sigset_t *mask)
int epoll_pwait2(int epoll, struct epoll_event *events, int count, const struct timespec *timeout,
		 const sigset_t *mask)
END_MODULE
