// SPDX-License-Identifier: MIT
/* The link to a simulator's socket. It does in user space what the driver does in the kernel. */
#include "card/link.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include "card/port.h"

#define RING_OFFSET DSU_DATA_MAX
#define NOTICE (DSU_SOCKET_VECTOR + DSU_VECTOR_NOTICE)

struct mapped_link {
	struct dsu_link link;
	struct dsu_port port;
	int watchers[DSU_WATCHES];
	uint32_t changes_seen;
	uint32_t ring_size;
	uint32_t queue;
};

static struct mapped_link *mapped_of(struct dsu_link *link)
{
	return container_of(link, struct mapped_link, link);
}

/* For the commands that the driver would send on its own. */
static int run(struct mapped_link *mapped, struct dsu_command *command)
{
	return dsu_port_command(&mapped->port, command) ?: dsu_result_errno(command->result);
}

static void clear_notice(const struct mapped_link *mapped)
{
	eventfd_t interrupts;

	eventfd_read(mapped->port.fds[NOTICE], &interrupts);
}

static int pass_command(struct mapped_link *mapped, struct dsu_command *command)
{
	if (command->size > DSU_DATA_MAX)
		return EINVAL;
	if (command->op == DSU_OP_STATUS) {
		if (!mapped->ring_size)
			clear_notice(mapped);
		__atomic_store_n(&mapped->changes_seen,
				 dsu_register_read(mapped->port.bar->state_changes),
				 __ATOMIC_RELAXED);
	}
	return dsu_port_command(&mapped->port, command);
}

static int start_trace(struct mapped_link *mapped, const struct dsu_trace_start_args *args)
{
	const uint64_t page = RING_OFFSET;
	int errnum = run(mapped, &(struct dsu_command){ .op = DSU_OP_TRACE_PAGES,
							.data = (uintptr_t)&page,
							.size = sizeof(page) });

	errnum = errnum ?:
			  run(mapped, &(struct dsu_command){ .op = DSU_OP_TRACE_START,
							     .flags = args->flags,
							     .size = args->size,
							     .object = args->size });
	if (!errnum)
		mapped->ring_size = args->size;
	return errnum;
}

static int sync_trace(struct mapped_link *mapped, struct dsu_trace_sync_args *args)
{
	struct dsu_bar *bar = mapped->port.bar;
	int errnum = 0;

	if (args->tail != bar->trace.tail) {
		dsu_register_write(bar->trace.tail, args->tail);
		dsu_port_ring(&mapped->port);
	}
	if (args->flags & DSU_SYNC_FINISH)
		errnum = run(mapped, &(struct dsu_command){ .op = DSU_OP_TRACE_FINISH });
	clear_notice(mapped);
	/* In this order: the head is final once drained is set. */
	args->state = dsu_register_read(bar->trace.drained) ? DSU_STATE_DRAINED : 0;
	args->head = dsu_register_read(bar->trace.head);
	if (dsu_register_read(bar->state_changes) != mapped->changes_seen)
		args->state |= DSU_STATE_CHANGED;
	if (args->head - args->tail > mapped->ring_size || args->head % 4)
		return EPROTO;
	/* What is in the ring can still be read after the card has gone. */
	if (args->head != args->tail || args->state & DSU_STATE_DRAINED)
		return 0;
	if (!errnum && dsu_port_wait(&mapped->port, NOTICE, 0) == ENODEV)
		errnum = mapped->port.failure ?: ENODEV;
	return errnum;
}

static int copy_memory(struct mapped_link *mapped, const struct dsu_dma_args *args)
{
	int errnum = 0;

	for (uint64_t done = 0; !errnum && done < args->size; done += DSU_DATA_MAX) {
		uint32_t size = MIN(args->size - done, DSU_DATA_MAX);
		struct dsu_command command = {
			.op = args->flags & DSU_DMA_TO_CARD ? DSU_OP_WRITE : DSU_OP_READ,
			.clusters = args->clusters,
			.address = args->address + done,
			.data = args->data + done,
			.size = size,
		};

		errnum = run(mapped, &command) ?: command.size == size ? 0 : EPROTO;
	}
	return errnum;
}

static int connect_queue(struct mapped_link *mapped, struct dsu_queue_connect_args *args)
{
	struct dsu_command command = {
		.op = DSU_OP_QUEUE_CONNECT,
		.data = (uintptr_t)args->name,
		.size = strlen(args->name),
	};
	int errnum = run(mapped, &command);

	mapped->queue = command.object;
	args->generation = command.address;
	return errnum;
}

static int use_queue(struct mapped_link *mapped, enum dsu_op op, enum dsu_queue_condition needed,
		     struct dsu_queue_args *args)
{
	int64_t deadline = dsu_deadline(args->timeout_ms);
	struct dsu_command command;
	int errnum;

	for (;;) {
		command = (struct dsu_command){
			.op = op, .object = mapped->queue, .data = args->data, .size = args->size
		};
		errnum = run(mapped, &command);
		if (errnum != EAGAIN || dsu_now_ns() >= deadline)
			break;
		/* Asking again now and then is what shows that the card has stopped answering. */
		if (dsu_port_wait(&mapped->port, DSU_SOCKET_READY + needed,
				  MIN(deadline, dsu_deadline(DSU_HEARTBEAT_MS))) == EINTR)
			return EINTR;
	}
	if (op == DSU_OP_QUEUE_POP && (!errnum || errnum == EMSGSIZE))
		args->size = command.size;
	args->sequence = command.address;
	return errnum;
}

static int mapped_request(struct dsu_link *link, unsigned long request, void *args)
{
	struct mapped_link *mapped = mapped_of(link);

	switch (request) {
	case DSU_IOC_COMMAND:
		return pass_command(mapped, args);
	case DSU_IOC_CLOCK:
		return dsu_port_sample_clock(&mapped->port, args);
	case DSU_IOC_TRACE_START:
		return start_trace(mapped, args);
	case DSU_IOC_TRACE_SYNC:
		return sync_trace(mapped, args);
	case DSU_IOC_DMA:
		return copy_memory(mapped, args);
	case DSU_IOC_QUEUE_CONNECT:
		return connect_queue(mapped, args);
	case DSU_IOC_QUEUE_PUSH:
		return use_queue(mapped, DSU_OP_QUEUE_PUSH, DSU_QUEUE_WRITABLE, args);
	case DSU_IOC_QUEUE_POP:
		return use_queue(mapped, DSU_OP_QUEUE_POP, DSU_QUEUE_READABLE, args);
	case DSU_IOC_QUEUE_SYNC:
		return use_queue(mapped, DSU_OP_QUEUE_SYNC, DSU_QUEUE_SYNCED, args);
	default:
		return ENOTTY;
	}
}

static const uint8_t *mapped_map_ring(struct dsu_link *link, uint32_t size)
{
	(void)size;
	return mapped_of(link)->port.dma + RING_OFFSET;
}

/* One descriptor that stands for @fd and for the socket's hang-up. */
static int create_watcher(const struct dsu_port *port, int fd)
{
	struct epoll_event readable = { .events = EPOLLIN };
	int watcher = epoll_create1(EPOLL_CLOEXEC);

	if (watcher >= 0 && (epoll_ctl(watcher, EPOLL_CTL_ADD, fd, &readable) ||
			     epoll_ctl(watcher, EPOLL_CTL_ADD, port->socket, &readable))) {
		close(watcher);
		return -1;
	}
	return watcher;
}

static struct pollfd mapped_watch(struct dsu_link *link, enum dsu_watch what)
{
	struct mapped_link *mapped = mapped_of(link);
	struct dsu_port *port = &mapped->port;
	int fd = port->fds[what == DSU_WATCH_NOTICE ? NOTICE : DSU_SOCKET_READY + what];

	pthread_mutex_lock(&port->lock);
	if (mapped->watchers[what] < 0)
		mapped->watchers[what] = create_watcher(port, fd);
	fd = mapped->watchers[what];
	pthread_mutex_unlock(&port->lock);
	return (struct pollfd){ .fd = fd, .events = POLLIN };
}

static void mapped_close(struct dsu_link *link)
{
	struct mapped_link *mapped = mapped_of(link);

	for (int i = 0; i < DSU_WATCHES; i++) {
		if (mapped->watchers[i] >= 0)
			close(mapped->watchers[i]);
	}
	dsu_port_close(&mapped->port);
	free(mapped);
}

static const struct dsu_link_ops mapped_ops = {
	.request = mapped_request,
	.map_ring = mapped_map_ring,
	.watch = mapped_watch,
	.close = mapped_close,
};

struct dsu_error *dsu_link_open_mapped(const char *path, struct dsu_link **out)
{
	struct mapped_link *mapped = calloc(1, sizeof(*mapped));
	struct dsu_error *err;

	if (!mapped)
		return dsu_no_memory();
	err = dsu_port_open(&mapped->port, path);
	if (err) {
		free(mapped);
		return err;
	}
	memset(mapped->watchers, -1, sizeof(mapped->watchers));
	mapped->link = (struct dsu_link){
		.ops = &mapped_ops,
		.card = mapped->port.bar->info,
		.id = mapped->port.pid,
	};
	*out = &mapped->link;
	return NULL;
}
