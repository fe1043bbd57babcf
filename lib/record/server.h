/* SPDX-License-Identifier: MIT */
/* The sockets on which traced processes ask the recorder, and the two threads that serve them. */
#ifndef DSU_RECORD_SERVER_H
#define DSU_RECORD_SERVER_H

#include <pthread.h>
#include <sys/queue.h>
#include "base/error.h"
#include "base/vector.h"
#include "intercept/protocol.h"

#define DSU_SERVER_SOCKETS 2

struct dsu_client {
	STAILQ_ENTRY(dsu_client) later;
	int socket;
	pid_t pid;
	struct dsu_request request;
	/* This holds the request's bytes, and two NULs. */
	char *text;
	size_t received;
	unsigned int heartbeats_waited;
	uint64_t answer_key;
};

/* All zeroes is one that does not run. The caller fills in the three functions. */
struct dsu_request_server {
	/* This must not take long. It gives false to leave the request to @answer_slowly. */
	bool (*answer_quickly)(struct dsu_request_server *server, const struct dsu_client *client);
	/* This gets one request after the other, in a thread of its own. */
	void (*answer_slowly)(struct dsu_request_server *server, const struct dsu_client *client);
	/* This is called every DSU_HEARTBEAT_PERIOD_NS, in the thread of @answer_quickly. */
	void (*beat)(struct dsu_request_server *server);

	struct dsu_recorder_address address;
	int listeners[DSU_SERVER_SOCKETS];
	size_t listener_count, thread_count;
	pthread_t threads[2];
	/* These have not sent all of their request yet. */
	DSU_VECTOR(struct dsu_client *) speaking;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	STAILQ_HEAD(, dsu_client) queue;
	size_t queued;
	bool is_stopping;
};

/* Listens in @scratch, and names the sockets in our environment. The caller stops it in any case. */
struct dsu_error *dsu_request_server_start(struct dsu_request_server *server, const char *scratch);
/* Requests that have come by now are still answered. */
void dsu_request_server_stop(struct dsu_request_server *server);

struct dsu_reply {
	uint32_t value;
	const void *body;
	size_t size;
	const int *fds;
	size_t fd_count;
};

/* False if the client has gone. */
bool dsu_client_answer(const struct dsu_client *client, struct dsu_reply reply);
/* Whether a client that has gone did so because it had waited too long. */
bool dsu_client_gave_up(const struct dsu_client *client);

#endif
