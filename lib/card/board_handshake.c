// SPDX-License-Identifier: MIT
/*
 * The clock's handshake in a board's memory. The firmware never waits for the host, so the host keeps
 * changing its ping: whichever one is answered was written just before.
 */
#include "card/board_memory.h"

#include <errno.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include "uapi/dsu_host.h"

#define PING_AGE_MAX_NS 500
#define PINGS_KEPT 1024
/* A polled board answers at its next tick. If that comes while the host naps, the bound is wider. */
#define SPIN_NS (1500 * NSEC_PER_USEC)
#define YIELD_AFTER_NS (20 * NSEC_PER_USEC)
#define NAP_US 50
/* After an answer, the firmware has left if no other comes for so long. */
#define LINGER_NS (30 * NSEC_PER_USEC)

struct handshake {
	struct dsu_board_cluster *cluster;
	/* These are the first ping, the latest, and the last that was answered. None is 0. */
	uint32_t first, ping, answered;
	int64_t began, written[PINGS_KEPT];
};

static void write_ping(struct handshake *self, int64_t now)
{
	self->written[++self->ping % PINGS_KEPT] = now;
	dsu_window_put(dsu_cluster_window(self->cluster), &self->cluster->header->host.ping,
		       self->ping);
}

static bool read_answer(struct handshake *self, struct dsu_clock_sample *sample)
{
	const struct dsu__soft_header *header = self->cluster->header;
	uint32_t pong = dsu_window_get(&header->clock.pong);

	if (pong == self->answered || pong < self->first || pong > self->ping)
		return false;
	sample->after_ns = dsu_now_ns();
	dsu_window_read(&sample->time, header->clock.time, sizeof(sample->time));
	sample->epoch = dsu_window_get(&header->clock.epoch);
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	if (dsu_window_get(&header->clock.ping) != pong)
		return false;
	sample->before_ns = self->ping - pong < PINGS_KEPT ? self->written[pong % PINGS_KEPT] :
							     self->began;
	self->answered = pong;
	return true;
}

static void ring(struct dsu_board *board)
{
	const struct dsu_memory_board *self = dsu_memory_board_of(board);

	if (!dsu_doorbell_ring(&board->doorbell) && self->is_lent)
		ioctl(self->window.fd, DSU_IOC_DOORBELL);
}

/* The buffers of a lossy board do not wait for a handshake. */
static void rest(struct dsu_board *board, int64_t waited)
{
	if (waited <= SPIN_NS) {
		sched_yield();
		return;
	}
	if (board->is_tracing && !board->finished && board->blocks.count < board->ring_size)
		dsu_memory_drain(board);
	usleep(NAP_US);
}

static int exchange(struct handshake *self, struct dsu_clock_sample *best)
{
	int64_t deadline = dsu_deadline(DSU_HANDSHAKE_READY_MS);
	int taken = 0;

	write_ping(self, self->began);
	ring(self->cluster->board);
	while (taken < DSU_HANDSHAKE_EXCHANGES) {
		struct dsu_clock_sample sample = { 0 };
		bool is_answered = read_answer(self, &sample);
		int64_t now = dsu_now_ns();

		if (is_answered) {
			if (!taken++ ||
			    sample.after_ns - sample.before_ns < best->after_ns - best->before_ns)
				*best = sample;
			deadline = now + LINGER_NS;
		} else if (now > deadline) {
			break;
		}
		if (is_answered || now - self->written[self->ping % PINGS_KEPT] > PING_AGE_MAX_NS)
			write_ping(self, now);
		if (!taken && now - self->began > YIELD_AFTER_NS)
			rest(self->cluster->board, now - self->began);
	}
	return taken;
}

int dsu_memory_sample(struct dsu_board_cluster *cluster, struct dsu_clock_sample *sample,
		      uint32_t *skew)
{
	struct handshake self = { .cluster = cluster };
	int taken;

	if (dsu_memory_has_restarted(cluster))
		return EAGAIN;
	/* An answer to an earlier handshake may still be under way, so the pings begin far from it. */
	self.began = dsu_now_ns();
	self.ping = (uint32_t)(self.began >> 6) % INT32_MAX;
	self.first = self.ping + 1;
	self.answered = dsu_window_get(&cluster->header->clock.pong);
	taken = exchange(&self, sample);
	dsu_window_put(dsu_cluster_window(cluster), &cluster->header->host.ping, 0);
	if (!taken || dsu_memory_has_restarted(cluster))
		return EAGAIN;
	for (uint32_t core = 0; core < cluster->info.cores; core++)
		*skew = MAX(*skew, dsu_window_get(&dsu_cluster_core(cluster, core)->board.skew));
	return 0;
}
