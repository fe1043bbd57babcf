// SPDX-License-Identifier: MIT
#include "card/relay.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>
#include "card/board.h"

#define CLIENTS_MAX 16
/* A command's data travels in pieces of this size, which any socket's buffer holds. */
#define PIECE_SIZE (16 * 1024)
/* Each flag of a piece may take a round trip on a slow line. */
#define ANSWER_PATIENCE_S 120

/* A command with no operation only asks for the card. After a failure, the data is its message. */
struct message {
	struct dsu_command command;
	struct dsu_card_info card;
	int32_t error_code;
	_Alignas(8) uint8_t data[PIECE_SIZE];
};

#define HEAD_SIZE offsetof(struct message, data)

struct relayed_link {
	struct dsu_link link;
	int fd;
	struct message message;
};

static socklen_t address_of(int fd, struct sockaddr_un *address)
{
	struct stat st = { 0 };

	fstat(fd, &st);
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	return offsetof(struct sockaddr_un, sun_path) + 1 +
	       sprintf(address->sun_path + 1, "dsutrace/line/%ju/%ju", (uintmax_t)st.st_dev,
		       (uintmax_t)st.st_ino);
}

/* Anyone may use an abstract socket's name, so both ends look at who is there. */
static bool is_trusted(int fd)
{
	struct ucred peer;

	return !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) &&
	       (peer.uid == geteuid() || !peer.uid);
}

struct dsu_error *dsu_relay_listen(struct dsu_relay *relay, int fd, const char *path)
{
	struct sockaddr_un address;
	socklen_t size = address_of(fd, &address);

	relay->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (relay->listener < 0 || bind(relay->listener, (struct sockaddr *)&address, size) ||
	    listen(relay->listener, CLIENTS_MAX))
		return dsu_link_error(path, errno == EADDRINUSE ? EBUSY : errno);
	return NULL;
}

static bool is_relayed(uint32_t op)
{
	return op == DSU_OP_STATUS || op == DSU_OP_CATALOG_READ || op == DSU_OP_READ_FLAGS ||
	       op == DSU_OP_SWITCH;
}

/* Gives the size of the answer's data. */
static size_t carry_out(struct message *message, struct dsu_link *link)
{
	struct dsu_command *command = &message->command;
	struct dsu_error *err = NULL;

	if (!link)
		err = dsu_fail(DSU_ERROR_NOT_FOUND,
			       "its recorder is still waiting for the firmware; start that first");
	else if (command->op && (!is_relayed(command->op) || command->size > PIECE_SIZE))
		err = dsu_fail(DSU_ERROR_INVALID,
			       "%s: a recorder only lists and switches for others", link->path);
	else if (command->op)
		err = dsu_link_try(link, command, message->data);
	message->error_code = err ? dsu_error_code(err) : 0;
	if (!err) {
		message->card = link->card;
		return command->op ? command->size : 0;
	}
	snprintf((char *)message->data, PIECE_SIZE, "%s", dsu_error_message(err));
	dsu_error_free(err);
	return strlen((char *)message->data) + 1;
}

/* Gives whether the client stays. */
static bool serve_client(int fd, struct dsu_link *link)
{
	struct message message;
	ssize_t got = recv(fd, &message, sizeof(message), MSG_DONTWAIT);

	if (got < (ssize_t)HEAD_SIZE)
		return got < 0 && errno == EAGAIN;
	memset((char *)&message + got, 0, sizeof(message) - got);
	return send(fd, &message, HEAD_SIZE + carry_out(&message, link),
		    MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
}

void dsu_relay_serve(struct dsu_relay *relay, struct dsu_link *link)
{
	int fd = relay->listener > 0 && relay->clients.count < CLIENTS_MAX ?
			 accept4(relay->listener, NULL, NULL, SOCK_CLOEXEC) :
			 -1;

	if (fd >= 0 && (!is_trusted(fd) || !dsu_vector_push(&relay->clients, fd)))
		close(fd);
	for (size_t i = relay->clients.count; i--;) {
		if (serve_client(relay->clients.items[i], link))
			continue;
		close(relay->clients.items[i]);
		relay->clients.items[i] = relay->clients.items[--relay->clients.count];
	}
}

void dsu_relay_close(struct dsu_relay *relay)
{
	dsu_vector_for_each(client, &relay->clients)
		close(*client);
	free(relay->clients.items);
	if (relay->listener > 0)
		close(relay->listener);
}

/* @data is the command's, both ways. */
static struct dsu_error *exchange(struct relayed_link *self, struct dsu_command *command,
				  void *data)
{
	struct message *message = &self->message;
	size_t room = command->size;
	bool has_input = command->op == DSU_OP_SWITCH || command->op == DSU_OP_READ_FLAGS;

	message->command = *command;
	if (has_input)
		memcpy(message->data, data, room);
	/* A socket that has a timeout fails with EINTR after Ctrl-Z and fg. */
	if (send(self->fd, message, HEAD_SIZE + (has_input ? room : 0), MSG_NOSIGNAL) < 0 ||
	    TEMP_FAILURE_RETRY(recv(self->fd, message, sizeof(*message), 0)) < (ssize_t)HEAD_SIZE)
		return dsu_fail(DSU_ERROR_GONE,
				"%s: its recorder has ended, is stopped or is another user's; try "
				"again, as that user",
				self->link.path);
	if (message->error_code)
		return dsu_fail(message->error_code, "%s%s%.*s", command->op ? "" : self->link.path,
				command->op ? "" : ": ", PIECE_SIZE, message->data);
	*command = message->command;
	command->size = MIN(command->size, room);
	if (data && command->op != DSU_OP_SWITCH)
		memcpy(data, message->data, command->size);
	return NULL;
}

static struct dsu_error *forward(struct relayed_link *self, struct dsu_command *command)
{
	uint8_t *data = (uint8_t *)(uintptr_t)command->data;
	struct dsu_command piece;
	size_t done = 0;

	do {
		piece = *command;
		piece.size = MIN(command->size - done, PIECE_SIZE);
		piece.address += done;
		DSU_TRY(exchange(self, &piece, data + done));
		done += piece.size;
	} while (!piece.result && piece.size == PIECE_SIZE && done < command->size);
	command->result = piece.result;
	command->address = piece.address;
	command->size = done;
	return NULL;
}

static int relayed_request(struct dsu_link *link, unsigned long request, void *args)
{
	if (request != DSU_IOC_COMMAND || !is_relayed(((struct dsu_command *)args)->op))
		return EBUSY;
	dsu_error_free(link->detail);
	link->detail = forward(container_of(link, struct relayed_link, link), args);
	return link->detail ? EIO : 0;
}

static struct pollfd relayed_watch(struct dsu_link *link, enum dsu_watch what)
{
	(void)what;
	return (struct pollfd){ .fd = container_of(link, struct relayed_link, link)->fd };
}

static void relayed_close(struct dsu_link *link)
{
	struct relayed_link *self = container_of(link, struct relayed_link, link);

	close(self->fd);
	free(self);
}

static struct dsu_error *greet(struct relayed_link *self)
{
	const struct timeval patience = { .tv_sec = ANSWER_PATIENCE_S };

	if (!self->link.path)
		return dsu_no_memory();
	if (!is_trusted(self->fd))
		return dsu_fail(
			DSU_ERROR_BUSY,
			"%s: another user's recorder has it; stop that one, or be that user",
			self->link.path);
	setsockopt(self->fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	DSU_TRY(exchange(self, &(struct dsu_command){ 0 }, NULL));
	self->link.card = self->message.card;
	return NULL;
}

struct dsu_error *dsu_relay_connect(int fd, const char *path, struct dsu_link **out)
{
	static const struct dsu_link_ops ops = { relayed_request, NULL, relayed_watch,
						 relayed_close };
	int peer = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	struct sockaddr_un address;
	socklen_t size = address_of(fd, &address);
	struct relayed_link *self;
	struct dsu_error *err;

	*out = NULL;
	if (peer < 0)
		return dsu_fail_errno(errno, "%s", path);
	if (connect(peer, (struct sockaddr *)&address, size)) {
		close(peer);
		return NULL;
	}
	self = calloc(1, sizeof(*self));
	if (!self) {
		close(peer);
		return dsu_no_memory();
	}
	self->link = (struct dsu_link){ .ops = &ops, .path = strdup(path), .is_relayed = true };
	self->fd = peer;
	err = greet(self);
	if (err)
		dsu_link_close(&self->link);
	else
		*out = &self->link;
	return err;
}
