/* SPDX-License-Identifier: MIT */
/* The DSU: it stages, stamps and orders each cluster's records, and models its FIFO and link. */
#ifndef DSU_SIM_DSU_H
#define DSU_SIM_DSU_H

#include "machine/cluster.h"
#include "machine/counts.h"
#include "machine/names.h"
#include "machine/sampler.h"
#include "machine/staging.h"
#include "machine/stream.h"
#include "runtime/include/dsu/tables.h"

/* Notes and samples bypass the FIFO, so this is what bounds them when the host does not read. */
#define SIM_BACKLOG_MAX (4 * 1024 * 1024)

struct sim_dsu_core {
	struct sim_staging *stack;
	uint32_t thread;
	bool idle, interrupted;
	struct sim_counts counts;
	struct sim_rest rest;
	/* Records dropped and not yet reported, and the machine time of the first. */
	uint64_t lost, lost_since;
};

/*
 * Only the FIFO's level is modelled: records go straight on into the stream. Once full, the FIFO
 * takes nothing until it is half empty, so that stalls and losses come in few, long runs.
 */
struct sim_dsu_cluster {
	double level;
	bool full;
	uint64_t stalled, losing, resting; /* a bit for each core */
	struct sim_dsu_core cores[SIM_MAX_CORES];
	struct sim_parking parking;
	struct sim_names names;
	struct sim_stream stream;
};

/* A record of the present quantum; its payload follows, padded to 4 bytes. */
struct sim_pending {
	uint32_t next; /* offset of the next of the same cycle; 0 for none */
	uint32_t id, thread;
	uint16_t size, core;
};

/* How long cores have waited for the host to move the ring's tail from @tail. */
struct sim_wait {
	uint32_t tail;
	int64_t waited_ns, last_look_ns;
	/* Until the tail moves, a full FIFO drops records as in lossy mode. */
	bool given_up;
};

struct sim_dsu {
	struct sim_ring ring;
	bool accepting, lossy, sends_pattern;
	struct sim_wait wait;
	uint64_t pattern_word;
	unsigned int counter_group; /* 0 for none */
	struct sim_sampler sampler;
	/* Clusters whose FIFO is not empty. */
	uint64_t filled;
	int64_t next_flush_ns;
	unsigned int next_sender;
	struct sim_dsu_cluster *clusters;
	struct sim_stream card_stream;

	/* Cores take turns, so a quantum's records are sorted into a list for each cycle. */
	dsu_bytes pending;
	uint64_t busy_cycles[howmany(SIM_QUANTUM, 64)];
	uint32_t first_pending[SIM_QUANTUM], last_pending[SIM_QUANTUM];
};

void sim_dsu_init(struct sim_card *card);

/* From a core, within a quantum. The first two give false if it is stalled, and must try again. */
bool sim_dsu_store(struct sim_core *core, int32_t port, unsigned int width, uint32_t value);
/* It is about to take an interrupt, or to return from a trap. */
bool sim_dsu_interrupt(struct sim_core *core, bool begins);
/*
 * A record that the hardware makes for the core, if the site is on. False if the core is stalled;
 * the store that it is at must then have no effect.
 */
bool sim_dsu_report(struct sim_core *core, const struct fw_site *site, const void *payload,
		    uint32_t size);
/* One that ends, at @time in this quantum, what a report of @thread began. Room was kept for it. */
void sim_dsu_report_end(const struct sim_core *core, uint32_t thread, uint64_t time,
			const struct fw_site *site);
bool sim_dsu_is_stalled(const struct sim_core *core);
uint32_t sim_dsu_thread(const struct sim_core *core);
void sim_dsu_fault(const struct sim_core *core);
void sim_dsu_halt(const struct sim_cluster *cluster);
void sim_dsu_end_quantum(const struct sim_cluster *cluster);

/* All that follows is for between quanta, or while the debugger holds the card. */

/* Send the records so far of a quantum in which the debugger has stopped the card. */
void sim_dsu_release_quantum(struct sim_card *card);
/* Let the links carry @cycles' worth. */
void sim_dsu_drain(struct sim_card *card, uint64_t cycles);
/* Cycles that may pass before a full FIFO opens; UINT64_MAX if none is going to. */
uint64_t sim_dsu_cycles_to_reopen(const struct sim_card *card);
void sim_dsu_report_losses(struct sim_card *card, unsigned int cluster);
/* Let the stalled cores try again, and record how long they waited. */
void sim_dsu_end_stalls(struct sim_card *card, unsigned int number);
/* Empty the FIFO, and let its cores go on. */
void sim_dsu_release(struct sim_card *card, unsigned int cluster);
void sim_dsu_load(const struct sim_cluster *cluster);
/* Send what the cores have counted, and the samples that are held back. */
void sim_dsu_settle(struct sim_card *card, unsigned int cluster);
/* A record of a core that bypasses the FIFO. It is dropped unless a host records. */
void sim_dsu_put_now(struct sim_card *card, unsigned int cluster, unsigned int core,
		     uint32_t thread, const struct dsu_content *record);

/* The host's side. */

static inline unsigned int sim_trace_group(uint32_t flags)
{
	return (flags & DSU_TRACE_GROUP_MASK) >> DSU_TRACE_GROUP_SHIFT;
}

void sim_trace_start(struct sim_card *card, uint32_t flags);
void sim_trace_finish(struct sim_card *card);
void sim_trace_stop(struct sim_card *card);
/* Close every open block; later ones are in the clock's present epoch. */
void sim_trace_mark(struct sim_card *card);
/* A record of the card's own, about @cluster or, with DSU_STREAM_CARD, about all of it. */
void sim_trace_note(struct sim_card *card, unsigned int cluster, uint64_t time,
		    const struct dsu_content *record);
/* Send what is due. Gives the host time at which to call again, at the latest. */
int64_t sim_trace_service(struct sim_card *card, int64_t host_ns);

#endif
