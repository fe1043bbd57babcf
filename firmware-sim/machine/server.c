// SPDX-License-Identifier: MIT
#include "machine/server.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/file.h"
#include "base/socket.h"
#include "machine/alloc.h"

/* The first entries for poll(); then come a socket and a doorbell for each port. */
enum {
	WATCH_SIGNALS,
	WATCH_CLIENTS,
	WATCH_QEMU,
	WATCH_CONTROL,
	WATCH_GDB,
	WATCH_PORTS
};

struct server {
	struct sim_card *card;
	const struct sim_server_options *options;
	DSU_VECTOR(struct pollfd) watched;
	DSU_VECTOR(struct sim_port *) ports;
};

static void watch(struct server *server, int fd)
{
	*(struct pollfd *)sim_must(dsu_vector_extend(&server->watched, 1)) =
		(struct pollfd){ .fd = fd, .events = POLLIN };
}

/* A socket that nobody listens on is what a killed simulator leaves, and may be replaced. */
static struct dsu_error *require_vacant(const char *path)
{
	struct dsu_error *err;
	struct stat st;
	int fd;

	if (lstat(path, &st))
		return NULL;
	if (!S_ISSOCK(st.st_mode))
		return dsu_fail(DSU_ERROR_INVALID, "%s: exists and is no socket; name a new path",
				path);
	err = dsu_socket_connect(path, &fd);
	dsu_error_free(err);
	if (err)
		return NULL;
	close(fd);
	return dsu_fail(DSU_ERROR_BUSY, "%s: a simulator is listening there; name another path",
			path);
}

static struct dsu_error *listen_at(const char *path, int *fd)
{
	DSU_TRY(require_vacant(path));
	return dsu_socket_listen(path, fd);
}

static struct dsu_error *set_up(struct server *server)
{
	const struct sim_server_options *options = server->options;
	struct rlimit files;
	sigset_t signals;

	/* Each queue of each client is a connection, with nine descriptors. */
	if (!getrlimit(RLIMIT_NOFILE, &files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGPIPE, SIG_IGN);
	watch(server, signalfd(-1, &signals, SFD_CLOEXEC));
	watch(server, -1);
	watch(server, -1);
	watch(server, options->control ? STDIN_FILENO : -1);
	watch(server, -1);
	/* The clients' socket last: scripts take it as the sign that all is ready. */
	if (options->qemu)
		DSU_TRY(listen_at(options->qemu, &server->watched.items[WATCH_QEMU].fd));
	if (options->listen)
		DSU_TRY(listen_at(options->listen, &server->watched.items[WATCH_CLIENTS].fd));
	return NULL;
}

static void accept_host(struct server *server, int listener, const struct sim_guest *guest)
{
	int socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	struct sim_port *port = socket < 0 ? NULL : sim_port_open(server->card, socket, guest);

	if (!port)
		return;
	*(struct sim_port **)sim_must(dsu_vector_extend(&server->ports, 1)) = port;
	watch(server, socket);
	watch(server, port->fds[DSU_SOCKET_DOORBELL]);
}

static void serve_ports(struct server *server)
{
	for (size_t i = server->ports.count; i--;) {
		struct pollfd *pair = &server->watched.items[WATCH_PORTS + 2 * i];
		struct sim_port *port = server->ports.items[i];

		/* Hosts send nothing on the socket, so anything there is a hang-up. */
		if (pair[0].revents) {
			sim_port_close(port);
			server->ports.items[i] = server->ports.items[--server->ports.count];
			server->watched.count -= 2;
			memmove(pair, server->watched.items + server->watched.count,
				2 * sizeof(*pair));
		} else if (pair[1].revents) {
			sim_port_doorbell(port);
		}
	}
}

static void obey_control(struct server *server)
{
	struct dsu_error *err = NULL;
	char line[128], kind[64];

	if (!fgets(line, sizeof(line), stdin)) {
		server->watched.items[WATCH_CONTROL].fd = -1;
		return;
	}
	if (sscanf(line, "misbehave %63s", kind) == 1)
		err = sim_settings_set(&server->card->settings, "misbehave", kind);
	else
		err = dsu_fail(DSU_ERROR_INVALID, "a control line is 'misbehave KIND'");
	warnx("control: %s", err ? dsu_error_message(err) : "done");
	dsu_error_free(err);
	server->card->changed = true;
}

static void tell_hosts(struct server *server)
{
	struct sim_card *card = server->card;
	struct dsu_bar_queues queues;

	if (server->options->gdb)
		server->watched.items[WATCH_GDB].fd = sim_gdb_link_update(server->options->gdb);
	if (card->changed) {
		server->options->on_change(card);
		sim_queues_readiness(&card->queues, &queues);
		dsu_vector_for_each(port, &server->ports)
			sim_port_publish(*port, &queues);
		card->changed = false;
	}
	dsu_vector_for_each(port, &server->ports) {
		if (card->settings.misbehave == SIM_STORM)
			sim_port_interrupt(*port, DSU_VECTOR_COMMAND);
		if ((*port)->notice_due || card->settings.misbehave == SIM_STORM)
			sim_port_interrupt(*port, DSU_VECTOR_NOTICE);
		(*port)->notice_due = false;
	}
}

/* Gives the host time at which the card has more to do. */
static int64_t run_card(struct server *server)
{
	struct sim_card *card = server->card;
	int64_t cores_due, trace_due;

	/* First, because room in the ring may set stalled cores free. */
	sim_trace_service(card, dsu_now_ns());
	tell_hosts(server);
	cores_due = sim_card_run(card);
	trace_due = sim_trace_service(card, dsu_now_ns());
	tell_hosts(server);
	return card->settings.misbehave == SIM_STORM ? 0 : MIN(cores_due, trace_due);
}

static void serve(struct server *server)
{
	for (;;) {
		int64_t due = run_card(server), left = due - dsu_now_ns();
		struct timespec timeout = { 0 };

		if (left > 0)
			timeout = (struct timespec){ left / NSEC_PER_SEC, left % NSEC_PER_SEC };
		if (ppoll(server->watched.items, server->watched.count, &timeout, NULL) <= 0)
			continue;
		if (server->watched.items[WATCH_SIGNALS].revents)
			return;
		if (server->watched.items[WATCH_CONTROL].revents)
			obey_control(server);
		if (server->watched.items[WATCH_GDB].revents)
			sim_gdb_link_receive(server->options->gdb);
		serve_ports(server);
		for (int i = WATCH_CLIENTS; i <= WATCH_QEMU; i++) {
			if (server->watched.items[i].revents)
				accept_host(server, server->watched.items[i].fd,
					    i == WATCH_QEMU ? &server->options->guest : NULL);
		}
	}
}

struct dsu_error *sim_serve(struct sim_card *card, const struct sim_server_options *options)
{
	struct server server = { .card = card, .options = options };
	struct dsu_error *err = set_up(&server);

	/* So that poll() sees every line that is yet to be obeyed. */
	setvbuf(stdin, NULL, _IONBF, 0);
	if (!err)
		serve(&server);
	if (server.watched.items[WATCH_CLIENTS].fd >= 0)
		unlink(options->listen);
	if (server.watched.items[WATCH_QEMU].fd >= 0)
		unlink(options->qemu);
	dsu_vector_for_each(port, &server.ports)
		sim_port_close(*port);
	free(server.ports.items);
	free(server.watched.items);
	return err;
}
