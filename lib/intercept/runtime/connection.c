// SPDX-License-Identifier: MIT
/* Asking the recorder. */
#include <poll.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/un.h>
#include "runtime.h"

/* A thread of our own closes so many of its copies of the descriptors. */
#define DESCRIPTORS_FREED 8

enum route {
	ROUTE_ABSTRACT,
	ROUTE_PATH,
	/* This reaches the path as the recorder sees it, from other mounts and another network. */
	ROUTE_RECORDERS_ROOT,
	ROUTES
};

char dsu_recorder_variable[256];
static struct dsu_recorder_address recorder;
static const char *socket_path;

void dsu_find_recorder(char **environment)
{
	const char *value = dsu_find_variable(environment, DSU_ENV_RECORDER "="), *at;
	uint64_t *const numbers[] = { &recorder.name, &recorder.request_key, &recorder.answer_key,
				      &recorder.user, &recorder.pid };

	if (!value)
		return;
	dsu_copy_text(dsu_recorder_variable, value - sizeof(DSU_ENV_RECORDER),
		      sizeof(dsu_recorder_variable));
	at = dsu_recorder_variable + sizeof(DSU_ENV_RECORDER);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		*numbers[i] = dsu_take_number(&at, 16);
		if (*at++ != ':')
			return;
	}
	socket_path = at;
}

/* Gives the size of @address. */
static size_t write_address(struct sockaddr_un *address, enum route route)
{
	char *at = address->sun_path, *end = at + sizeof(address->sun_path);

	address->sun_family = AF_UNIX;
	if (route == ROUTE_ABSTRACT) {
		*at++ = '\0';
		at = dsu_copy_text(at, DSU_SOCKET_PREFIX, end - at) - 1;
		return dsu_put_number(at, recorder.name, 16, 16) - (char *)address;
	}
	if (route == ROUTE_RECORDERS_ROOT) {
		at = dsu_put_number(dsu_copy_text(at, "/proc/", end - at) - 1, recorder.pid, 10, 1);
		at = dsu_copy_text(at, "/root", end - at) - 1;
	}
	return dsu_copy_text(at, socket_path, end - at) - (char *)address;
}

/* A descendant that has given up its rights knows the keys, but must not pose as the recorder. */
static bool peer_is_trusted(long socket)
{
	struct ucred peer = { .uid = -1 };

	dsu_syscall(SYS_getsockopt, socket, SOL_SOCKET, SO_PEERCRED, &peer,
		    &(socklen_t){ sizeof(peer) });
	return !peer.uid || peer.uid == recorder.user || peer.uid == dsu_syscall(SYS_geteuid);
}

/* Gives a descriptor, or a negative errno. */
static long call_recorder(enum route route, struct dsu_patience *patience)
{
	long fd = dsu_syscall(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK);
	struct sockaddr_un address;
	size_t size = write_address(&address, route);
	long result;

	if (fd < 0)
		return fd;
	while ((result = dsu_syscall(SYS_connect, fd, &address, size)) == -EAGAIN) {
		if (!dsu_has_patience(patience))
			break;
		dsu_syscall(SYS_poll, 0, 0, 1);
	}
	if (!result && peer_is_trusted(fd))
		return fd;
	dsu_syscall(SYS_close, fd);
	return result == -EAGAIN ? -ETIMEDOUT : -ECONNREFUSED;
}

struct exchange {
	struct dsu_question *question;
	struct dsu_patience patience;
	long socket;
	bool has_given_up;
};

/*
 * Shutting the socket down makes the recorder's answer fail, unless it has come by now. So either
 * we get it, or the recorder learns that this program runs untraced.
 */
static void give_up(struct exchange *exchange)
{
	if (exchange->question->kind == DSU_REQUEST_JOIN)
		dsu_syscall(SYS_sendto, exchange->socket, "", 1, MSG_NOSIGNAL);
	dsu_syscall(SYS_shutdown, exchange->socket, SHUT_RDWR);
	exchange->has_given_up = true;
}

/* @number is that of sendmsg() or recvmsg(). Gives 0 or a negative errno. */
static long transfer(struct exchange *exchange, long number, const void *data, size_t size,
		     struct msghdr *message)
{
	struct pollfd ready = { (int)exchange->socket, number == SYS_sendmsg ? POLLOUT : POLLIN,
				0 };
	struct iovec rest = { (void *)data, size };
	struct msghdr plain = { 0 };

	for (message = message ?: &plain; rest.iov_len;) {
		long done;

		message->msg_iov = &rest;
		message->msg_iovlen = 1;
		done = dsu_syscall(number, exchange->socket, message,
				   number == SYS_sendmsg ? MSG_NOSIGNAL : MSG_CMSG_CLOEXEC);
		message->msg_iov = NULL;
		if (done > 0) {
			rest = (struct iovec){ (char *)rest.iov_base + done, rest.iov_len - done };
			message = &plain;
		} else if (exchange->has_given_up) {
			return -ETIMEDOUT;
		} else if (done != -EAGAIN && done != -EINTR) {
			return -ECONNRESET;
		} else if (dsu_has_patience(&exchange->patience)) {
			dsu_syscall(SYS_poll, &ready, 1, DSU_HEARTBEAT_PERIOD_NS / NSEC_PER_MSEC);
		} else {
			give_up(exchange);
		}
	}
	return 0;
}

static long receive_head(struct exchange *exchange)
{
	struct dsu_question *question = exchange->question;
	union dsu_fd_message control;
	struct msghdr message = { .msg_control = &control, .msg_controllen = sizeof(control) };
	const int *fds = (const void *)CMSG_DATA(&control.header);
	struct dsu_answer answer = { 0 };
	size_t count;
	long error;

	control.header.cmsg_len = CMSG_LEN(0);
	error = transfer(exchange, SYS_recvmsg, &answer, sizeof(answer), &message);
	count = (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(*fds);
	if (!error && answer.key != recorder.answer_key)
		error = -ECONNREFUSED;
	else if (!error && message.msg_flags & MSG_CTRUNC)
		error = -EMFILE;
	else if (!error && question->take_descriptors && !count)
		error = -EUSERS;
	if (!error)
		question->answer = answer;
	if (!error && question->take_descriptors)
		question->take_descriptors(fds, count, question->context);
	else
		while (count)
			dsu_syscall(SYS_close, fds[--count]);
	return error;
}

static long receive_body(struct exchange *exchange)
{
	struct dsu_question *question = exchange->question;
	void *body = dsu_allocate(question->answer.size);
	long error = body ? transfer(exchange, SYS_recvmsg, body, question->answer.size, NULL) :
			    -ENOMEM;

	if (!error)
		question->body = body;
	else if (body)
		dsu_syscall(SYS_munmap, body, question->answer.size);
	return error;
}

static long ask(void *context)
{
	struct dsu_question *question = context;
	struct dsu_request request = { question->kind, question->size, recorder.request_key };
	struct exchange exchange = { .question = question, .socket = -ECONNREFUSED };
	long error;

	if (!dsu_has_patience(&exchange.patience))
		return -ETIMEDOUT;
	for (int route = 0; socket_path && route < ROUTES && exchange.socket == -ECONNREFUSED;
	     route++)
		exchange.socket = call_recorder(route, &exchange.patience);
	if (exchange.socket < 0)
		return exchange.socket;
	error = transfer(&exchange, SYS_sendmsg, &request, sizeof(request), NULL);
	error = error ?: transfer(&exchange, SYS_sendmsg, question->data, question->size, NULL);
	error = error ?: receive_head(&exchange);
	if (!error && question->answer.size)
		error = receive_body(&exchange);
	dsu_syscall(SYS_close, exchange.socket);
	return error;
}

long dsu_ask(struct dsu_question *question)
{
	if (dsu_may_not_ask)
		return -EACCES;
	/* Those descriptors are of no use in any other table than the program's. */
	if (question->kind == DSU_REQUEST_LIBRARIES)
		return ask(question);
	return dsu_with_descriptors(ask, question);
}

struct errand {
	long (*work)(void *context);
	void *context;
	long result;
};

static void run_errand(void *context)
{
	struct errand *errand = context;

	for (int fd = 0; fd < DESCRIPTORS_FREED; fd++)
		dsu_syscall(SYS_close, fd);
	errand->result = errand->work(errand->context);
}

long dsu_with_descriptors(long (*work)(void *context), void *context)
{
	struct errand errand = { work, context, work(context) };
	uint64_t all = ~0ULL, signals = 0;

	if (errand.result != -EMFILE)
		return errand.result;
	dsu_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &signals, sizeof(all));
	dsu_run_in_clone(CLONE_VM | CLONE_FS | CLONE_SIGHAND | CLONE_THREAD | CLONE_VFORK,
			 run_errand, &errand);
	dsu_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &signals, 0, sizeof(signals));
	return errand.result;
}
