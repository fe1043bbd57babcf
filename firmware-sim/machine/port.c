// SPDX-License-Identifier: MIT
#include "machine/port.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>
#include "machine/alloc.h"

/* To QEMU's ivshmem device we are the server, and a peer whose first vector is the doorbell. */
#define IVSHMEM_OUR_ID 0
#define IVSHMEM_GUEST_ID 1
#define IVSHMEM_DOORBELL_OFFSET 12

/* The longest that a host can keep the card in its polling loop. */
#define HANDSHAKE_LIMIT_NS (50 * NSEC_PER_MSEC)
/* After this long without a ping, the host is probably waiting for our processor. */
#define HANDSHAKE_YIELD_NS (30 * NSEC_PER_USEC)

static bool send_fds(int socket, const void *data, size_t size, const int *fds, size_t count)
{
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(DSU_SOCKET_FDS * sizeof(int))];
	} control = { .header = { .cmsg_len = CMSG_LEN(count * sizeof(int)),
				  .cmsg_level = SOL_SOCKET,
				  .cmsg_type = SCM_RIGHTS } };
	struct msghdr message = {
		.msg_iov = &(struct iovec){ (void *)data, size },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = count ? CMSG_SPACE(count * sizeof(int)) : 0,
	};

	memcpy(control.room + CMSG_LEN(0), fds, count * sizeof(int));
	return sendmsg(socket, &message, MSG_NOSIGNAL) == (ssize_t)size;
}

static bool greet_qemu(const struct sim_port *port)
{
	const struct {
		int64_t value;
		int fd;
	} messages[] = {
		{ 0, -1 },
		{ IVSHMEM_GUEST_ID, -1 },
		{ -1, port->fds[DSU_SOCKET_BAR] },
		{ IVSHMEM_OUR_ID, port->fds[DSU_SOCKET_DOORBELL] },
		{ IVSHMEM_GUEST_ID, port->fds[DSU_SOCKET_VECTOR + DSU_VECTOR_COMMAND] },
		{ IVSHMEM_GUEST_ID, port->fds[DSU_SOCKET_VECTOR + DSU_VECTOR_NOTICE] },
	};

	for (size_t i = 0; i < ARRAY_SIZE(messages); i++) {
		if (!send_fds(port->socket, &messages[i].value, sizeof(int64_t), &messages[i].fd,
			      messages[i].fd >= 0))
			return false;
	}
	return true;
}

/* Sealed, because a client that shrank it would crash us. */
static int create_memory(const char *name, off_t size)
{
	int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd >= 0 && (ftruncate(fd, size) || fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK))) {
		close(fd);
		return -1;
	}
	return fd;
}

static void *map_all(int fd, uint64_t *size)
{
	struct stat st;
	void *memory;

	if (fstat(fd, &st))
		return NULL;
	*size = st.st_size;
	memory = mmap(NULL, st.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	return memory == MAP_FAILED ? NULL : memory;
}

static bool set_up(struct sim_port *port, const struct sim_guest *guest)
{
	struct dsu_bar_queues queues;
	uint64_t bar_size;

	port->fds[DSU_SOCKET_BAR] = create_memory("dsu-bar", DSU_BAR_SIZE);
	port->fds[DSU_SOCKET_DMA] = guest ? open(guest->ram, O_RDWR | O_CLOEXEC) :
					    create_memory("dsu-dma", DSU_SOCKET_DMA_SIZE);
	for (int i = DSU_SOCKET_DOORBELL; i < DSU_SOCKET_FDS; i++)
		port->fds[i] = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	for (int i = 0; i < DSU_SOCKET_FDS; i++) {
		if (port->fds[i] < 0)
			return false;
	}
	port->bar = map_all(port->fds[DSU_SOCKET_BAR], &bar_size);
	port->bus.memory = map_all(port->fds[DSU_SOCKET_DMA], &port->bus.size);
	if (!port->bar || !port->bus.memory)
		return false;
	if (guest) {
		port->is_pci = true;
		port->bus.bits = port->card->info.dma_bits;
		port->bus.iommu = guest->iommu;
	}
	sim_queues_readiness(&port->card->queues, &queues);
	sim_port_publish(port, &queues);
	if (guest)
		return greet_qemu(port);
	/* A client that has hung up already is noticed like any other. */
	send_fds(port->socket, "", 1, port->fds, DSU_SOCKET_FDS);
	return true;
}

struct sim_port *sim_port_open(struct sim_card *card, int socket, const struct sim_guest *guest)
{
	struct sim_port *port = sim_must(calloc(1, sizeof(*port)));

	port->card = card;
	port->socket = socket;
	if (set_up(port, guest))
		return port;
	warn("cannot serve %s", guest ? guest->ram : "another client");
	sim_port_close(port);
	return NULL;
}

void sim_port_close(struct sim_port *port)
{
	sim_port_release_claims(port);
	if (port->bar)
		munmap(port->bar, DSU_BAR_SIZE);
	if (port->bus.memory)
		munmap(port->bus.memory, port->bus.size);
	for (int i = 0; i < DSU_SOCKET_FDS; i++)
		close(port->fds[i]);
	close(port->socket);
	free(port->pages.items);
	free(port);
}

void sim_port_interrupt(const struct sim_port *port, enum dsu_interrupt vector)
{
	eventfd_write(port->fds[DSU_SOCKET_VECTOR + vector], 1);
}

/* Only a change to a queue that this host uses is worth an interrupt. */
static void publish_condition(struct sim_port *port, int condition, const uint32_t *now)
{
	uint32_t *shown = port->bar->queues.ready[condition];
	bool ready = false;
	eventfd_t unused;

	for (size_t word = 0; word < DSU_MAX_QUEUES / 32; word++) {
		dsu_for_each_bit(bit, now[word]) {
			bool held = port->queues[word * 32 + bit].count;

			ready |= held;
			port->notice_due |= held && !(shown[word] & BIT_ULL(bit));
		}
		__atomic_store_n(&shown[word], now[word], __ATOMIC_RELEASE);
	}
	if (ready && !port->ready[condition])
		eventfd_write(port->fds[DSU_SOCKET_READY + condition], 1);
	if (!ready && port->ready[condition])
		eventfd_read(port->fds[DSU_SOCKET_READY + condition], &unused);
	port->ready[condition] = ready;
}

/* Gives whether the card is unplugged. It comes back as from a loss of power. */
static bool show_unplugged(struct sim_port *port)
{
	bool unplugged = port->is_pci && port->card->settings.misbehave == SIM_UNPLUGGED;
	uint32_t *words = (uint32_t *)port->bar;

	if (!unplugged && !port->unplugged)
		return false;
	if (!port->unplugged)
		sim_card_reset(port->card);
	port->unplugged = unplugged;
	/* The magic goes first, as no host may see it beside another register's all ones. */
	for (size_t i = 0; i < DSU_BAR_SIZE / sizeof(*words); i++)
		__atomic_store_n(&words[i], unplugged ? UINT32_MAX : 0, __ATOMIC_RELEASE);
	return unplugged;
}

void sim_port_publish(struct sim_port *port, const struct dsu_bar_queues *queues)
{
	const struct sim_card *card = port->card;
	struct dsu_card_info info = card->info;
	struct dsu_bar *bar = port->bar;

	if (show_unplugged(port))
		return;
	if (port->is_pci)
		bar->doorbell = (struct dsu_bar_doorbell){ .offset = IVSHMEM_DOORBELL_OFFSET,
							   .value = IVSHMEM_OUR_ID << 16 };
	info.magic += card->settings.misbehave == SIM_BAD_MAGIC;
	info.version += card->settings.misbehave == SIM_BAD_VERSION;
	bar->info = info;
	port->notice_due |= bar->state_changes != card->state_changes;
	__atomic_store_n(&bar->state_changes, card->state_changes, __ATOMIC_RELEASE);
	for (int condition = 0; condition < DSU_QUEUE_CONDITIONS; condition++)
		publish_condition(port, condition, queues->ready[condition]);
}

static int64_t spin_for(double ns)
{
	int64_t now = dsu_now_ns(), end = now + (int64_t)ns;

	while (now < end)
		now = dsu_now_ns();
	return now;
}

static void answer_ping(struct sim_port *port, uint32_t ping)
{
	const struct sim_card *card = port->card;
	struct dsu_bar_clock *clock = &port->bar->clock;

	clock->time = sim_reference_at(&card->reference, spin_for(card->settings.latency_out));
	clock->epoch = card->reference.epoch;
	if (card->settings.latency_back)
		spin_for(card->settings.latency_back);
	__atomic_store_n(&clock->pong, ping, __ATOMIC_RELEASE);
}

/* The scheduler likes to put a waker and its wakee on one processor, where they take turns. */
static void leave_this_processor(void)
{
	cpu_set_t allowed, others;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return;
	others = allowed;
	CPU_CLR(sched_getcpu(), &others);
	if (!sched_setaffinity(0, sizeof(others), &others))
		sched_setaffinity(0, sizeof(allowed), &allowed);
}

/* The cores rest meanwhile: answers come from the reference clock, and wait for nothing. */
static void shake_hands(struct sim_port *port, uint32_t request)
{
	struct dsu_bar_clock *clock = &port->bar->clock;
	int64_t now = dsu_now_ns(), end = now + HANDSHAKE_LIMIT_NS, heard = now;
	unsigned int late_pings = 0;

	__atomic_store_n(&clock->ready, request, __ATOMIC_RELEASE);
	sim_port_interrupt(port, DSU_VECTOR_COMMAND);
	for (unsigned int spins = 0;
	     now < end && __atomic_load_n(&clock->finished, __ATOMIC_ACQUIRE) != request; spins++) {
		uint32_t ping = __atomic_load_n(&clock->ping, __ATOMIC_ACQUIRE);

		if (ping != clock->pong) {
			answer_ping(port, ping);
			/* The first is always late: the host has to wake. */
			if (now - heard > HANDSHAKE_YIELD_NS && ++late_pings == 2)
				leave_this_processor();
			heard = now = dsu_now_ns();
		}
		if (spins % 1024)
			continue;
		now = dsu_now_ns();
		if (now - heard > HANDSHAKE_YIELD_NS)
			sched_yield();
	}
}

static void run_mailbox(struct sim_port *port, uint32_t request)
{
	struct dsu_bar_mailbox *mailbox = &port->bar->mailbox;
	struct dsu_command command = mailbox->command;
	struct dsu_bar_queues queues;

	command.result = sim_command_run(port, &command);
	if (port->card->settings.misbehave == SIM_BAD_LENGTH)
		command.size += DSU_DATA_MAX + 1;
	/* A host that sees the command done must see the BAR as it is after it. */
	sim_queues_readiness(&port->card->queues, &queues);
	sim_port_publish(port, &queues);
	mailbox->command = command;
	__atomic_store_n(&mailbox->done, request, __ATOMIC_RELEASE);
	sim_port_interrupt(port, DSU_VECTOR_COMMAND);
}

void sim_port_doorbell(struct sim_port *port)
{
	double misbehave = port->card->settings.misbehave;
	uint32_t request;
	eventfd_t rings;

	eventfd_read(port->fds[DSU_SOCKET_DOORBELL], &rings);
	if (show_unplugged(port))
		return;
	request = __atomic_load_n(&port->bar->mailbox.request, __ATOMIC_ACQUIRE);
	if (misbehave == SIM_MUTE ||
	    (sim_port_halted(port) && port->bar->mailbox.command.op != DSU_OP_HELLO))
		return;
	if (request != port->bar->mailbox.done)
		run_mailbox(port, request);
	request = __atomic_load_n(&port->bar->clock.request, __ATOMIC_ACQUIRE);
	if (request != port->bar->clock.ready && misbehave != SIM_NO_HANDSHAKE &&
	    !port->card->suspended)
		shake_hands(port, request);
}
