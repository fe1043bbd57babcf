// SPDX-License-Identifier: MIT
/* Asking the recorder. */
#include <sys/socket.h>
#include <sys/un.h>
#include "runtime.h"

static struct sockaddr_un recorder = { .sun_family = AF_UNIX };

void dsu_find_recorder(char **environment)
{
	for (; environment && *environment; environment++) {
		const char *wanted = DSU_ENV_SOCKET "=", *at = *environment;

		while (*wanted && *wanted == *at)
			wanted++, at++;
		if (!*wanted)
			dsu_copy_text(recorder.sun_path, at, sizeof(recorder.sun_path));
	}
}

/* A descriptor, or a negative errno. */
static long call_recorder(int flags)
{
	long fd = dsu_syscall(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags), result;

	if (fd < 0)
		return fd;
	do
		result = dsu_syscall(SYS_connect, fd, &recorder, sizeof(recorder));
	while (result == -EINTR);
	if (result)
		dsu_syscall(SYS_close, fd);
	return result ?: fd;
}

bool dsu_recorder_has_died(void)
{
	long fd = call_recorder(SOCK_NONBLOCK);

	if (fd >= 0)
		dsu_syscall(SYS_close, fd);
	return fd == -ECONNREFUSED;
}

/* @number is that of sendmsg() or recvmsg(). */
static bool transfer(long number, long socket, const void *data, size_t size, int *fd)
{
	struct iovec rest = { (void *)data, size };

	while (rest.iov_len) {
		union dsu_fd_message control = { .bytes = { 0 } };
		struct msghdr message = { .msg_iov = &rest,
					  .msg_iovlen = 1,
					  .msg_control = fd ? &control : NULL,
					  .msg_controllen = fd ? sizeof(control) : 0 };
		long done = dsu_syscall(number, socket, &message,
					number == SYS_sendmsg ? MSG_NOSIGNAL : MSG_CMSG_CLOEXEC);

		if (done == -EINTR)
			continue;
		if (done <= 0)
			return false;
		if (fd && message.msg_controllen)
			__builtin_memcpy(fd, CMSG_DATA(&control.header), sizeof(*fd));
		rest = (struct iovec){ (char *)rest.iov_base + done, rest.iov_len - done };
	}
	return true;
}

static bool receive_body(long socket, size_t size, void **body)
{
	*body = dsu_allocate(size);
	if (*body && transfer(SYS_recvmsg, socket, *body, size, NULL))
		return true;
	if (*body)
		dsu_syscall(SYS_munmap, *body, size);
	return false;
}

bool dsu_ask(enum dsu_request_kind kind, const void *data, size_t size, struct dsu_answer *answer,
	     void **body, int *fd)
{
	struct dsu_request request = { kind, size };
	long socket = *recorder.sun_path ? call_recorder(0) : -ENOENT;
	bool answered;

	*answer = (struct dsu_answer){ 0 };
	if (socket < 0)
		return false;
	answered = transfer(SYS_sendmsg, socket, &request, sizeof(request), NULL) &&
		   transfer(SYS_sendmsg, socket, data, size, NULL) &&
		   transfer(SYS_recvmsg, socket, answer, sizeof(*answer), fd) &&
		   (!answer->size || (body && receive_body(socket, answer->size, body)));
	dsu_syscall(SYS_close, socket);
	return answered;
}
