// SPDX-License-Identifier: MIT
#include "record/server.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>
#include "base/file.h"
#include "base/socket.h"

/* A client that is stopped in the middle of a request is given so long. */
#define PATIENCE_S 10
/* Clients get half of the descriptors beyond these. */
#define DESCRIPTORS_KEPT 16

static void drop(struct dsu_client *client)
{
	close(client->socket);
	free(client->text);
	free(client);
}

bool dsu_client_answer(const struct dsu_client *client, struct dsu_reply reply)
{
	struct dsu_answer answer = { reply.value, reply.size, client->answer_key };
	struct iovec parts[] = { { &answer, sizeof(answer) }, { (void *)reply.body, reply.size } };
	union dsu_fd_message control = { .bytes = { 0 } };
	size_t fd_size = reply.fd_count * sizeof(*reply.fds);
	struct msghdr message = { .msg_iov = parts,
				  .msg_iovlen = ARRAY_SIZE(parts),
				  .msg_control = fd_size ? &control : NULL,
				  .msg_controllen = fd_size ? CMSG_SPACE(fd_size) : 0 };
	ssize_t sent;

	control.header = (struct cmsghdr){ CMSG_LEN(fd_size), SOL_SOCKET, SCM_RIGHTS };
	if (fd_size)
		memcpy(CMSG_DATA(&control.header), reply.fds, fd_size);
	sent = TEMP_FAILURE_RETRY(sendmsg(client->socket, &message, MSG_NOSIGNAL)) -
	       (ssize_t)sizeof(answer);
	return sent >= 0 &&
	       ((size_t)sent == reply.size ||
		!dsu_write_all(client->socket, (const char *)reply.body + sent, reply.size - sent));
}

bool dsu_client_gave_up(const struct dsu_client *client)
{
	return recv(client->socket, &(char){ 0 }, 1, MSG_DONTWAIT) == 1;
}

enum progress {
	SPEAKING,
	COMPLETE,
	FAILED
};

static enum progress listen_to(const struct dsu_request_server *server, struct dsu_client *client)
{
	const size_t head = sizeof(client->request);

	while (!client->text || client->received < head + client->request.size) {
		ssize_t got =
			client->text ?
				recv(client->socket, client->text + client->received - head,
				     head + client->request.size - client->received, MSG_DONTWAIT) :
				recv(client->socket, (char *)&client->request + client->received,
				     head - client->received, MSG_DONTWAIT);

		if (got <= 0)
			return got && (errno == EAGAIN || errno == EINTR) ? SPEAKING : FAILED;
		client->received += got;
		if (client->received != head)
			continue;
		if (client->request.key != server->address.request_key ||
		    client->request.size > DSU_REQUEST_MAX)
			return FAILED;
		client->text = calloc(client->request.size + 2, 1);
		if (!client->text)
			return FAILED;
	}
	return COMPLETE;
}

/* Gives whether the client has more to say. If not, it is no longer the caller's. */
static bool hear(struct dsu_request_server *server, struct dsu_client *client)
{
	enum progress progress = listen_to(server, client);

	if (progress == SPEAKING &&
	    client->heartbeats_waited < PATIENCE_S * NSEC_PER_SEC / DSU_HEARTBEAT_PERIOD_NS)
		return true;
	if (progress != COMPLETE || server->answer_quickly(server, client)) {
		drop(client);
		return false;
	}
	pthread_mutex_lock(&server->lock);
	STAILQ_INSERT_TAIL(&server->queue, client, later);
	server->queued++;
	pthread_cond_signal(&server->changed);
	pthread_mutex_unlock(&server->lock);
	return false;
}

/* False if nobody was waiting, or if nobody can be let in now. */
static bool admit(struct dsu_request_server *server, int listener)
{
	const struct timeval patience = { .tv_sec = PATIENCE_S };
	struct dsu_client *client = calloc(1, sizeof(*client));
	struct ucred peer = { 0 };

	if (client)
		client->socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	if (!client || client->socket < 0) {
		free(client);
		return false;
	}
	setsockopt(client->socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	getsockopt(client->socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
	client->pid = peer.pid;
	client->answer_key = server->address.answer_key;
	if (hear(server, client) && !dsu_vector_push(&server->speaking, client))
		drop(client);
	return true;
}

static bool has_room_for_client(struct dsu_request_server *server)
{
	struct rlimit limit = { 0 };
	size_t clients;

	getrlimit(RLIMIT_NOFILE, &limit);
	pthread_mutex_lock(&server->lock);
	clients = server->speaking.count + server->queued;
	pthread_mutex_unlock(&server->lock);
	return clients < 2 || DESCRIPTORS_KEPT + 2 * clients < limit.rlim_cur;
}

static void hear_all(struct dsu_request_server *server)
{
	size_t kept = 0;

	dsu_vector_for_each(client, &server->speaking) {
		if (hear(server, *client))
			server->speaking.items[kept++] = *client;
	}
	server->speaking.count = kept;
}

/* Gives false once the listeners have been shut down. */
static bool take_turn(struct dsu_request_server *server, int64_t deadline)
{
	size_t count = server->listener_count + server->speaking.count;
	__autofree struct pollfd *watched = calloc(count, sizeof(*watched));
	bool has_room = has_room_for_client(server), is_open = true, is_stuck = !has_room;

	for (size_t i = 0; watched && i < count; i++)
		watched[i] =
			i < server->listener_count ?
				(struct pollfd){ server->listeners[i], has_room ? POLLIN : 0, 0 } :
				(struct pollfd){
					server->speaking.items[i - server->listener_count]->socket,
					POLLIN, 0
				};
	poll(watched, watched ? count : 0, has_room && watched ? dsu_ms_left(deadline) : 1);
	hear_all(server);
	for (size_t i = 0; watched && i < server->listener_count; i++) {
		is_open &= !(watched[i].revents & POLLHUP);
		if (watched[i].revents & POLLIN)
			is_stuck = !admit(server, server->listeners[i]);
	}
	/* Descriptors come free as other threads finish with them. */
	if (is_stuck && has_room)
		usleep(1000);
	return is_open;
}

static void *serve_quickly(void *context)
{
	struct dsu_request_server *server = context;
	int64_t beat_due = 0;

	do {
		if (dsu_now_ns() < beat_due)
			continue;
		beat_due = dsu_now_ns() + DSU_HEARTBEAT_PERIOD_NS;
		server->beat(server);
		dsu_vector_for_each(client, &server->speaking)
			(*client)->heartbeats_waited++;
	} while (take_turn(server, beat_due));
	/* Those that gave up while we were stopped are in the backlog, and must not go unnoticed. */
	for (size_t i = 0; i < server->listener_count; i++) {
		while (admit(server, server->listeners[i]))
			continue;
	}
	hear_all(server);
	return NULL;
}

static void *serve_slowly(void *context)
{
	struct dsu_request_server *server = context;

	pthread_mutex_lock(&server->lock);
	while (server->queued || !server->is_stopping) {
		struct dsu_client *client = STAILQ_FIRST(&server->queue);

		if (!client) {
			pthread_cond_wait(&server->changed, &server->lock);
			continue;
		}
		STAILQ_REMOVE_HEAD(&server->queue, later);
		pthread_mutex_unlock(&server->lock);
		server->answer_slowly(server, client);
		drop(client);
		pthread_mutex_lock(&server->lock);
		server->queued--;
	}
	pthread_mutex_unlock(&server->lock);
	return NULL;
}

static struct dsu_error *listen_abstractly(struct dsu_request_server *server)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int length = sprintf(address.sun_path + 1, DSU_SOCKET_PREFIX "%016" PRIx64,
			     server->address.name);
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd >= 0)
		server->listeners[server->listener_count++] = fd;
	if (fd < 0 ||
	    bind(fd, (struct sockaddr *)&address,
		 offsetof(typeof(address), sun_path) + 1 + length) ||
	    listen(fd, SOMAXCONN))
		return dsu_fail_errno(errno, "cannot listen for the command's processes");
	return NULL;
}

/* Any user may connect, since a descendant may become any. The key keeps the others out. */
static struct dsu_error *listen_at(struct dsu_request_server *server, const char *scratch,
				   const char *path)
{
	DSU_TRY(dsu_socket_listen(path, &server->listeners[server->listener_count]));
	server->listener_count++;
	return chmod(path, 0666) || chmod(scratch, 0711) ? dsu_fail_errno(errno, "%s", path) : NULL;
}

struct dsu_error *dsu_request_server_start(struct dsu_request_server *server, const char *scratch)
{
	void *(*const routines[])(void *) = { serve_slowly, serve_quickly };
	struct dsu_recorder_address *address = &server->address;
	__autofree char *path = dsu_format("%s/recorder", scratch), *variable = NULL;

	pthread_mutex_init(&server->lock, NULL);
	pthread_cond_init(&server->changed, NULL);
	STAILQ_INIT(&server->queue);
	if (getrandom(address, sizeof(*address), 0) < 0)
		return dsu_fail_errno(errno, "getrandom");
	DSU_TRY(listen_abstractly(server));
	DSU_TRY(path ? listen_at(server, scratch, path) : dsu_no_memory());
	variable = dsu_format("%" PRIx64 ":%" PRIx64 ":%" PRIx64 ":%x:%x:%s", address->name,
			      address->request_key, address->answer_key, geteuid(), getpid(), path);
	if (!variable || setenv(DSU_ENV_RECORDER, variable, true))
		return dsu_no_memory();
	for (size_t i = 0; i < ARRAY_SIZE(routines); i++) {
		int errnum = pthread_create(&server->threads[i], NULL, routines[i], server);

		if (errnum)
			return dsu_fail_errno(errnum, "cannot start a thread");
		server->thread_count++;
	}
	return NULL;
}

void dsu_request_server_stop(struct dsu_request_server *server)
{
	for (size_t i = 0; i < server->listener_count; i++)
		shutdown(server->listeners[i], SHUT_RDWR);
	if (server->thread_count > 1)
		pthread_join(server->threads[1], NULL);
	if (server->thread_count) {
		pthread_mutex_lock(&server->lock);
		server->is_stopping = true;
		pthread_cond_signal(&server->changed);
		pthread_mutex_unlock(&server->lock);
		pthread_join(server->threads[0], NULL);
	}
	while (server->listener_count)
		close(server->listeners[--server->listener_count]);
	dsu_vector_for_each(client, &server->speaking)
		drop(*client);
	free(server->speaking.items);
	*server = (struct dsu_request_server){ 0 };
}
