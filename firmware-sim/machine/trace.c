// SPDX-License-Identifier: MIT
/* The DSU as a recorder sees it. */
#include "base/topology.h"
#include "machine/card.h"
#include "machine/port.h"

#define FLUSH_PERIOD_NS (20 * NSEC_PER_MSEC)
/* A longer time between two looks at the ring means that the simulator itself did not run. */
#define LOOK_GAP_MAX_NS (5 * FLUSH_PERIOD_NS)
/* So many records of the test pattern are sent between looks at the doorbells. */
#define PATTERN_BURST 256

/* The card's own stream comes after the clusters'. */
static unsigned int stream_count(const struct sim_card *card)
{
	return dsu_cluster_count(&card->info) + 1;
}

static struct sim_stream *stream_at(struct sim_card *card, unsigned int index)
{
	return index < dsu_cluster_count(&card->info) ? &card->dsu.clusters[index].stream :
							&card->dsu.card_stream;
}

void sim_trace_mark(struct sim_card *card)
{
	if (!card->dsu.accepting)
		return;
	for (unsigned int i = 0; i < stream_count(card); i++) {
		bool own = i == dsu_cluster_count(&card->info);

		dsu_packer_mark(&stream_at(card, i)->packer,
				own ? 0 : card->clusters[i].status.generation,
				card->reference.epoch, sim_card_trace_time(card));
	}
}

void sim_trace_start(struct sim_card *card, uint32_t flags)
{
	struct sim_dsu *dsu = &card->dsu;

	for (unsigned int i = 0; i < stream_count(card); i++)
		sim_stream_reset(stream_at(card, i), &dsu->ring,
				 i < dsu_cluster_count(&card->info) ? i : DSU_STREAM_CARD);
	dsu->counter_group = sim_trace_group(flags);
	/* What was counted so far goes nowhere. */
	for (unsigned int i = 0; i < dsu_cluster_count(&card->info); i++)
		sim_dsu_settle(card, i);
	sim_sampler_start(card, (flags >> DSU_TRACE_PERIOD_SHIFT) * DSU_SAMPLE_STEP);
	dsu->accepting = true;
	dsu->lossy = flags & DSU_TRACE_LOSSY;
	dsu->wait = (struct sim_wait){ 0 };
	dsu->sends_pattern = flags & DSU_TRACE_TEST_PATTERN;
	dsu->pattern_word = 0;
	sim_trace_mark(card);
	for (unsigned int i = 0; i < dsu_cluster_count(&card->info); i++)
		sim_names_repeat(&dsu->clusters[i].names, &card->clusters[i]);
	/* The new recorder has not heard of the changes so far. */
	card->steps_reported = 0;
	sim_card_report_steps(card, dsu_now_ns());
}

void sim_trace_finish(struct sim_card *card)
{
	if (!card->dsu.accepting)
		return;
	sim_dsu_release_quantum(card);
	for (unsigned int i = 0; i < dsu_cluster_count(&card->info); i++) {
		sim_dsu_release(card, i);
		sim_dsu_settle(card, i);
	}
	card->dsu.counter_group = 0;
	sim_sampler_start(card, 0);
	for (unsigned int i = 0; i < stream_count(card); i++)
		dsu_packer_close(&stream_at(card, i)->packer);
	card->dsu.accepting = false;
}

void sim_trace_stop(struct sim_card *card)
{
	struct sim_ring *ring = &card->dsu.ring;

	if (!ring->port)
		return;
	/* The host may have freed its pages already. */
	ring->closed = true;
	sim_trace_finish(card);
	free(ring->pages);
	*ring = (struct sim_ring){ 0 };
	card->patterns.count = 0;
	sim_catalogs_collect(card);
}

void sim_trace_note(struct sim_card *card, unsigned int cluster, uint64_t time,
		    const struct dsu_content *record)
{
	struct sim_stream *stream = stream_at(card, cluster);

	if (card->dsu.accepting && sim_stream_backlog(stream) < SIM_BACKLOG_MAX)
		dsu_packer_put(&stream->packer, time, DSU_CORE_NONE, 0, record);
}

static void flush(struct sim_card *card)
{
	for (unsigned int i = 0; i < stream_count(card); i++) {
		if (sim_stream_backlog(stream_at(card, i)))
			continue;
		if (i < dsu_cluster_count(&card->info)) {
			sim_dsu_report_losses(card, i);
			sim_sampler_flush(card, i);
		}
		dsu_packer_close(&stream_at(card, i)->packer);
	}
}

/* Streams take turns, and one whose block does not fit keeps its turn. */
static bool send_backlogs(struct sim_card *card)
{
	for (unsigned int i = 0; i < stream_count(card); i++) {
		if (!sim_stream_send(stream_at(card, card->dsu.next_sender)))
			return false;
		card->dsu.next_sender = (card->dsu.next_sender + 1) % stream_count(card);
	}
	return true;
}

/* It enters behind the links, so only the host holds it back. False once the ring is full. */
static bool send_pattern(struct sim_card *card)
{
	struct sim_stream *stream = stream_at(card, 0);
	uint64_t words[DSU_RECORD_PAYLOAD_MAX / sizeof(uint64_t) - 1];

	sim_card_catch_up(card);
	for (int record = 0; record < PATTERN_BURST && !sim_stream_backlog(stream); record++) {
		uint64_t word = card->dsu.pattern_word;

		for (size_t i = 0; i < ARRAY_SIZE(words); i++, word += DSU_PATTERN_STEP)
			words[i] = word;
		card->dsu.pattern_word = word;
		dsu_packer_put(&stream->packer, sim_card_trace_time(card), DSU_CORE_NONE, 0,
			       &(struct dsu_content){ DSU_ID_PATTERN, sizeof(words), words });
	}
	return !sim_stream_backlog(stream);
}

/* A core that waits only for its link is not waiting for the host. Nor is one that is held. */
static bool cores_wait_for_host(const struct sim_card *card)
{
	if (card->held || card->unfinished)
		return false;
	dsu_for_each_bit(i, card->running) {
		const struct sim_dsu_cluster *unit = &card->dsu.clusters[i];

		if (unit->stalled && sim_stream_backlog(&unit->stream))
			return true;
	}
	return false;
}

static void limit_stalls(struct sim_card *card, int64_t host_ns)
{
	struct sim_wait *wait = &card->dsu.wait;
	uint32_t tail = __atomic_load_n(&card->dsu.ring.port->bar->trace.tail, __ATOMIC_RELAXED);

	if (tail != wait->tail)
		*wait = (struct sim_wait){ .tail = tail };
	else if (cores_wait_for_host(card))
		wait->waited_ns += MIN(host_ns - wait->last_look_ns, LOOK_GAP_MAX_NS);
	wait->last_look_ns = host_ns;
	if (wait->given_up || wait->waited_ns < DSU_STALL_LIMIT_MS * NSEC_PER_MSEC)
		return;
	wait->given_up = true;
	/* Machine time stands still while all cores wait, and the stalls must get their length. */
	sim_card_catch_up(card);
	dsu_for_each_bit(i, card->running)
		sim_dsu_end_stalls(card, i);
}

int64_t sim_trace_service(struct sim_card *card, int64_t host_ns)
{
	struct sim_dsu *dsu = &card->dsu;
	struct sim_port *port = dsu->ring.port;

	if (!port || card->suspended)
		return DSU_NEVER;
	if (send_backlogs(card) && !dsu->accepting && !port->bar->trace.drained) {
		/* After the last head, which ring_write() has released. */
		__atomic_store_n(&port->bar->trace.drained, 1, __ATOMIC_RELEASE);
		port->notice_due = true;
	}
	if (!dsu->accepting)
		return DSU_NEVER;
	limit_stalls(card, host_ns);
	if (host_ns >= dsu->next_flush_ns) {
		flush(card);
		dsu->next_flush_ns = host_ns + FLUSH_PERIOD_NS;
	}
	return dsu->sends_pattern && send_pattern(card) ? host_ns : dsu->next_flush_ns;
}
