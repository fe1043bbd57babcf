/* SPDX-License-Identifier: MIT */
/* The whole card, and its time. */
#ifndef DSU_SIM_CARD_H
#define DSU_SIM_CARD_H

#include "machine/dsu.h"
#include "machine/queues.h"
#include "machine/reference.h"

#define SIM_CATALOGS_MAX 1024

/* The card keeps these for hosts, and does not look inside. */
struct sim_catalog {
	uint32_t generation, size;
	uint8_t *bytes;
	bool loaded;
	/* The present recorder needs it and has not taken it yet, or has. */
	bool owed, taken;
};

struct sim_card {
	struct sim_settings settings;
	struct dsu_card_info info;
	struct sim_reference reference;
	unsigned int steps_reported;

	/* Machine time, in whole quanta. It is what cycle counters follow, so it never jumps. */
	uint64_t now;
	/* The trace clock minus machine time. */
	uint64_t skew;
	/* Whether the trace clock is kept from getting ahead of the reference. */
	bool paced;
	bool suspended;
	/* Reset, and not yet greeted by a host. */
	bool fresh;

	/* NULL unless a debugger may attach. While that holds the card, no core runs. */
	struct sim_debug *debug;
	bool held;
	/* The clusters that have yet to finish the quantum in which it stopped them. */
	uint64_t unfinished;

	struct sim_cluster *clusters;
	uint64_t running;
	uint8_t *shared;
	struct sim_dsu dsu;
	struct sim_queues queues;
	DSU_VECTOR(struct sim_catalog) catalogs;
	uint32_t last_generation;
	dsu_bytes patterns;

	uint32_t state_changes;
	/* Something that the BAR shows may be out of date. */
	bool changed;
	/* A core has pushed or popped in this quantum. */
	bool used_queue;
};

static inline uint64_t sim_card_trace_time(const struct sim_card *card)
{
	return card->now + card->skew;
}

/* The settings, the truth file and @paced are filled in already. */
void sim_card_init(struct sim_card *card);
/* As after a loss of power. */
void sim_card_reset(struct sim_card *card);
/* Count on from @cycles, in the epoch @epoch. */
void sim_card_restart_clock(struct sim_card *card, uint16_t epoch, uint64_t cycles);

/* Run for a moment. Gives the host time when there is more to do, or DSU_NEVER. */
int64_t sim_card_run(struct sim_card *card);
/* Bring the trace clock up to the reference. Comes before the cores see any host input. */
void sim_card_catch_up(struct sim_card *card);
void sim_card_report_steps(struct sim_card *card, int64_t host_ns);

/* False, with nothing changed, unless all @clusters hold @generation and have these sites. */
bool sim_sites_switch(struct sim_card *card, uint64_t clusters, uint32_t generation,
		      const struct dsu_site_change *changes, size_t count);

/* NULL if there is no room. */
struct sim_catalog *sim_catalog_create(struct sim_card *card, uint32_t size);
struct sim_catalog *sim_catalog_find(const struct sim_card *card, uint32_t generation);
/* Note which are in use, and free those that nobody needs any more. */
void sim_catalogs_collect(struct sim_card *card);

#endif
