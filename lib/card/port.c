// SPDX-License-Identifier: MIT
#include "card/port.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>
#include "base/socket.h"

#define RELAX_AFTER_NS (30 * NSEC_PER_USEC)
#define WAIT_STEP_NS (100 * NSEC_PER_MSEC)

static bool receive_fds(struct dsu_port *port)
{
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(port->fds))];
	} control = { 0 };
	char byte;
	struct msghdr message = {
		.msg_iov = &(struct iovec){ &byte, 1 },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	struct pollfd greeting = { .fd = port->socket, .events = POLLIN };

	if (TEMP_FAILURE_RETRY(poll(&greeting, 1, DSU_COMMAND_TIMEOUT_MS)) != 1 ||
	    recvmsg(port->socket, &message, MSG_CMSG_CLOEXEC) != 1 ||
	    control.header.cmsg_type != SCM_RIGHTS)
		return false;
	memcpy(port->fds, control.room + CMSG_LEN(0),
	       MIN(control.header.cmsg_len - CMSG_LEN(0), sizeof(port->fds)));
	return port->fds[DSU_SOCKET_FDS - 1] >= 0;
}

static void *map_and_close(int *fd, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, *fd, 0);

	close(*fd);
	*fd = -1;
	return memory == MAP_FAILED ? NULL : memory;
}

static struct dsu_error *take_greeting(struct dsu_port *port, const char *path)
{
	struct ucred peer = { 0 };

	if (!receive_fds(port))
		return dsu_fail(DSU_ERROR_GONE,
				"%s: the simulator does not answer, or this process has run out of "
				"descriptors (ulimit -n)",
				path);
	getsockopt(port->socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
	port->pid = peer.pid;
	port->bar = map_and_close(&port->fds[DSU_SOCKET_BAR], DSU_BAR_SIZE);
	port->dma = map_and_close(&port->fds[DSU_SOCKET_DMA], DSU_SOCKET_DMA_SIZE);
	return port->bar && port->dma ? NULL : dsu_no_memory();
}

struct dsu_error *dsu_port_open(struct dsu_port *port, const char *path)
{
	struct dsu_error *err;

	*port = (struct dsu_port){ .lock = PTHREAD_MUTEX_INITIALIZER };
	memset(port->fds, -1, sizeof(port->fds));
	DSU_TRY(dsu_socket_connect(path, &port->socket));
	err = take_greeting(port, path);
	if (err)
		dsu_port_close(port);
	return err;
}

void dsu_port_close(struct dsu_port *port)
{
	if (port->bar)
		munmap(port->bar, DSU_BAR_SIZE);
	if (port->dma)
		munmap(port->dma, DSU_SOCKET_DMA_SIZE);
	for (int i = 0; i < DSU_SOCKET_FDS; i++) {
		if (port->fds[i] >= 0)
			close(port->fds[i]);
	}
	close(port->socket);
}

void dsu_port_ring(const struct dsu_port *port)
{
	eventfd_write(port->fds[DSU_SOCKET_DOORBELL], 1);
}

int dsu_port_wait(const struct dsu_port *port, enum dsu_socket_fd fd, int64_t deadline)
{
	struct pollfd watched[] = { { port->fds[fd], POLLIN, 0 }, { port->socket, POLLIN, 0 } };
	int ready = poll(watched, ARRAY_SIZE(watched), dsu_ms_left(deadline));

	if (ready <= 0)
		return ready ? errno : EAGAIN;
	/* The simulator sends nothing after its greeting, so anything there is a hang-up. */
	return watched[1].revents ? ENODEV : 0;
}

/*
 * Ask by writing @request, and sleep until the card has copied it to @answer. The time is counted
 * in steps, because Ctrl-Z may stop the simulator together with this process, for any time.
 */
static int ask(const struct dsu_port *port, uint32_t *request, const uint32_t *answer, int limit_ms)
{
	uint32_t number = dsu_register_read(*request) + 1;
	int64_t left = limit_ms * NSEC_PER_MSEC;
	eventfd_t interrupts;

	dsu_register_write(*request, number);
	dsu_port_ring(port);
	while (dsu_register_read(*answer) != number) {
		int64_t begin = dsu_now_ns(), end = begin + MIN(left, WAIT_STEP_NS);

		if (!left)
			return ETIMEDOUT;
		if (dsu_port_wait(port, DSU_SOCKET_VECTOR + DSU_VECTOR_COMMAND, end) == ENODEV)
			return ENODEV;
		eventfd_read(port->fds[DSU_SOCKET_VECTOR + DSU_VECTOR_COMMAND], &interrupts);
		left -= MIN(dsu_now_ns(), end) - begin;
	}
	return 0;
}

static int run_locked(struct dsu_port *port, struct dsu_command *command)
{
	struct dsu_bar_mailbox *mailbox = &port->bar->mailbox;
	const struct dsu_command sent = *command;
	void *data = (void *)(uintptr_t)sent.data;

	if (dsu_op_sends_data(sent.op) && sent.size)
		memcpy(port->dma, data, sent.size);
	mailbox->command = sent;
	mailbox->command.data = 0;
	port->failure = ask(port, &mailbox->request, &mailbox->done, DSU_COMMAND_TIMEOUT_MS);
	if (port->failure) {
		/* So that the simulator frees our claims if it wakes, and our pollers wake now. */
		shutdown(port->socket, SHUT_RDWR);
		return port->failure;
	}
	*command = mailbox->command;
	command->op = sent.op;
	command->data = sent.data;
	if (!dsu_op_returns_data(sent.op) || command->result != DSU_RESULT_OK)
		return 0;
	if (command->size > sent.size)
		return EPROTO;
	if (command->size)
		memcpy(data, port->dma, command->size);
	return 0;
}

int dsu_port_command(struct dsu_port *port, struct dsu_command *command)
{
	int errnum;

	pthread_mutex_lock(&port->lock);
	errnum = port->failure ?: run_locked(port, command);
	pthread_mutex_unlock(&port->lock);
	return errnum;
}

static bool exchange(struct dsu_bar_clock *clock, struct dsu_clock_sample *sample)
{
	uint32_t ping = dsu_register_read(clock->ping) + 1;
	int64_t before = dsu_now_ns();

	dsu_register_write(clock->ping, ping);
	for (unsigned int spins = 1; dsu_register_read(clock->pong) != ping; spins++) {
		int64_t waited = spins % 1024 ? 0 : dsu_now_ns() - before;

		if (waited > DSU_HANDSHAKE_PONG_MS * NSEC_PER_MSEC)
			return false;
		/* The simulator may be waiting for this processor. */
		if (waited > RELAX_AFTER_NS)
			sched_yield();
	}
	/* clock_gettime() orders its reading of the counter after earlier loads. */
	sample->after_ns = dsu_now_ns();
	sample->before_ns = before;
	sample->time = clock->time;
	sample->epoch = clock->epoch;
	return true;
}

static int sample_locked(struct dsu_port *port, struct dsu_clock_sample *best)
{
	struct dsu_bar_clock *clock = &port->bar->clock;
	int errnum = ask(port, &clock->request, &clock->ready, DSU_HANDSHAKE_READY_MS);
	uint64_t end = dsu_now_ns() + DSU_HANDSHAKE_BURST_US * NSEC_PER_USEC;
	struct dsu_clock_sample sample = { 0 };

	*best = (struct dsu_clock_sample){ .after_ns = UINT64_MAX };
	for (int i = 0; !errnum && i < DSU_HANDSHAKE_EXCHANGES && sample.after_ns < end; i++) {
		if (!exchange(clock, &sample))
			break;
		if (sample.after_ns - sample.before_ns < best->after_ns - best->before_ns)
			*best = sample;
	}
	dsu_register_write(clock->finished, clock->request);
	if (errnum == ENODEV)
		return errnum;
	return best->after_ns == UINT64_MAX ? EAGAIN : 0;
}

int dsu_port_sample_clock(struct dsu_port *port, struct dsu_clock_sample *best)
{
	int errnum;

	pthread_mutex_lock(&port->lock);
	errnum = port->failure ?: sample_locked(port, best);
	pthread_mutex_unlock(&port->lock);
	return errnum;
}
