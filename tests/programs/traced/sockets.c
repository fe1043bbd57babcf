// SPDX-License-Identifier: MIT
/* Calls for the modules socket and ioctl. It prints what they should record. */
#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <pthread.h>
#include <stddef.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/un.h>
#include <unistd.h>
#include "traced.h"

#define PAYLOAD "top secret"
#define FAILS(call, code) assert((call) == -1 && errno == (code))

/* The compiler cannot know it, so a fortified program has the C library check it. */
static volatile size_t wanted = sizeof(PAYLOAD);

static int bound(int type, struct sockaddr_in *name)
{
	int fd = socket(AF_INET, type, 0);
	socklen_t size = sizeof(*name);

	*name = (struct sockaddr_in){ AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	assert(!bind(fd, name, size) && !getsockname(fd, name, &size));
	printf("127.0.0.1:%d\n", ntohs(name->sin_port));
	return fd;
}

static void stream(void)
{
	struct sockaddr_in server_name, peer;
	int server = bound(SOCK_STREAM, &server_name), client = bound(SOCK_STREAM, &peer);
	int epoll = epoll_create1(0), accepted, waiting;
	struct epoll_event event = { .events = EPOLLIN };
	char text[sizeof(PAYLOAD)];

	assert(!listen(server, 1) && !connect(client, &server_name, sizeof(server_name)));
	accepted = accept4(server, &peer, &(socklen_t){ sizeof(peer) }, SOCK_NONBLOCK);
	FAILS(recv(accepted, text, wanted, 0), EAGAIN);
	errno = EDOM;
	assert(!epoll_ctl(epoll, EPOLL_CTL_ADD, accepted, &event));
	assert(send(client, PAYLOAD, wanted, 0) > 0 && epoll_wait(epoll, &event, 1, -1) == 1);
	assert(!ioctl(accepted, FIONREAD, &waiting) && waiting == sizeof(PAYLOAD));
	assert(read(accepted, text, wanted) == waiting && !strcmp(text, PAYLOAD) && errno == EDOM);
	FAILS(ioctl(accepted, TIOCEXCL), ENOTTY);
	printf("%p\n", (void *)&waiting);
}

static void datagrams(void)
{
	struct sockaddr_in to, from;
	int receiver = bound(SOCK_DGRAM, &to), sender = bound(SOCK_DGRAM, &from);
	char text[sizeof(PAYLOAD)] = PAYLOAD;
	struct msghdr message = { &to, sizeof(to), &(struct iovec){ text, sizeof(text) },
				  .msg_iovlen = 1 };
	socklen_t size = sizeof(from);

	assert(sendmsg(sender, &message, 0) > 0);
	for (int i = 0; i < 2; i++)
		assert(sendto(sender, text, wanted, 0, &to, sizeof(to)) > 0);
	assert(recvmsg(receiver, &message, 0) > 0);
	assert(recvfrom(receiver, text, wanted, 0, &from, &size) > 0);
	/* The address finds room only up to its port. */
	size = offsetof(struct sockaddr_in, sin_addr);
	assert(recvfrom(receiver, text, wanted, 0, &from, &size) > 0 && size == sizeof(from));
}

/* There is no such descriptor, so nothing is bound. */
static void addresses(void)
{
	struct sockaddr_un path = { AF_UNIX, "/a path" }, abstract = { AF_UNIX, "\0a\0b and more" };
	struct addrinfo *found;

	FAILS(bind(-1, &path, sizeof(path)), EBADF);
	memset(path.sun_path, 'x', sizeof(path.sun_path));
	FAILS(bind(-1, &path, sizeof(path)), EBADF);
	FAILS(bind(-1, &abstract, offsetof(struct sockaddr_un, sun_path) + 4), EBADF);
	FAILS(bind(-1, &path, sizeof(sa_family_t)), EBADF);
	FAILS(bind(-1, &(struct sockaddr){ .sa_family = AF_NETLINK }, sizeof(struct sockaddr)),
	      EBADF);
	assert(!getaddrinfo("fe80::1%7", "80", &(struct addrinfo){ .ai_flags = AI_NUMERICHOST },
			    &found));
	FAILS(bind(-1, found->ai_addr, found->ai_addrlen), EBADF);
	freeaddrinfo(found);
}

static void bad_pointers(void)
{
	char *pages = mmap(NULL, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	void *wild = pages + 4096, *straddling = pages + 4094;
	struct sockaddr name;
	int fds[2];

	assert(!mprotect(wild, 4096, PROT_NONE) && !socketpair(AF_UNIX, SOCK_DGRAM, 0, fds));
	FAILS(connect(fds[0], (struct sockaddr *)wild, sizeof(name)), EFAULT);
	FAILS(connect(fds[0], (struct sockaddr *)straddling, sizeof(name)), EFAULT);
	FAILS(getsockname(fds[0], &name, wild), EFAULT);
	FAILS(sendmsg(fds[0], straddling, 0), EFAULT);
	FAILS(recvmsg(fds[0], wild, 0), EFAULT);
	FAILS(epoll_ctl(epoll_create(1), EPOLL_CTL_ADD, fds[0], wild), EFAULT);
	FAILS(socketpair(AF_UNIX, SOCK_DGRAM, 0, wild), EFAULT);
	FAILS(ioctl(fds[0], FIONREAD, wild), EFAULT);
	printf("%d %d\n", fds[0], fds[1]);
}

static void *be_cancelled(void *unused)
{
	struct sockaddr_in name;
	int fd;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	fd = bound(SOCK_DGRAM, &name);
	pthread_cancel(pthread_self());
	pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
	/* These two are no cancellation points, and the third is one. */
	getsockname(fd, &name, &(socklen_t){ sizeof(name) });
	ioctl(fd, FIOCLEX);
	accept(fd, &name, &(socklen_t){ sizeof(name) });
	return unused;
}

static void cancellation(void)
{
	pthread_t thread;
	void *result;

	pthread_create(&thread, NULL, be_cancelled, NULL);
	assert(!pthread_join(thread, &result) && result == PTHREAD_CANCELED);
}

PLAY(SCENE(stream), SCENE(datagrams), SCENE(addresses), SCENE(bad_pointers), SCENE(cancellation))
