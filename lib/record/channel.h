/* SPDX-License-Identifier: MIT */
/* One card's way into its file. */
#ifndef DSU_RECORD_CHANNEL_H
#define DSU_RECORD_CHANNEL_H

#include "base/table.h"
#include "card/device.h"
#include "record/simulator.h"
#include "record/sampler.h"
#include "record/sink.h"
#include "record/tap.h"
#include "record/flight_names.h"

struct dsu_channel {
	const struct dsu_record_plan *plan;
	struct dsu_simulator simulator;
	struct dsu_device *dev;
	unsigned int number;
	bool attached, is_lossy;
	/* A board whose firmware is yet to appear. */
	bool awaited;

	const uint8_t *ring;
	uint32_t ring_size, tail;
	/* The ring is known to hold more, so there is no waiting for a notice. */
	bool behind;
	bool drained;
	uint64_t garbage;

	struct dsu_sink sink;
	struct dsu_flight_names names;
	struct dsu_tap tap;
	struct dsu_sampler samplers[DSU_MAX_CLUSTERS];
	/* By clock, these are the latest sample and the epoch of the latest block. */
	struct dsu_capture_sample latest[DSU_MAX_CLUSTERS];
	int32_t block_epochs[DSU_MAX_CLUSTERS];
	/* The catalogues that are in the file, by generation. */
	struct dsu_table catalogs;

	struct dsu_cluster_status status[DSU_MAX_CLUSTERS];
	int64_t status_due;
	/* Clusters that the recorder has loaded, and all that have run while it was attached. */
	uint64_t loaded, active;
	/* Those whose main had returned when the trace finished. */
	uint64_t exited;
	/* Counts faults as they are reported. */
	unsigned int faults;
	/* What was there before, with the sites as they were on each cluster. */
	struct dsu_borrowed_image {
		uint32_t generation;
		unsigned int cluster;
		struct dsu_catalog *catalog;
	} borrowed[DSU_MAX_CLUSTERS];
	size_t borrowed_count;
};

/* Take the card's trace. Nothing is written yet. */
struct dsu_error *dsu_channel_attach(struct dsu_channel *channel);
/* Create the file, whose header has @shared's boot and offset. */
struct dsu_error *dsu_channel_begin(struct dsu_channel *channel, struct dsu_folder *folder,
				    const struct dsu_capture_header *shared, uint64_t size_limit);
/* Do what is due, and move part of the ring. */
struct dsu_error *dsu_channel_service(struct dsu_channel *channel);
int64_t dsu_channel_due(const struct dsu_channel *channel);
/* Sample each of its clocks. */
void dsu_channel_sample(struct dsu_channel *channel, bool insist);
struct dsu_error *dsu_channel_refresh(struct dsu_channel *channel);
/* Pass on what a board has to tell the user. */
void dsu_channel_say_remarks(struct dsu_channel *channel);
/* Have the card take no more records. Service the channel until it is drained. */
struct dsu_error *dsu_channel_finish(struct dsu_channel *channel);
struct dsu_error *dsu_channel_end(struct dsu_channel *channel);
void dsu_channel_close(struct dsu_channel *channel);

uint64_t dsu_channel_clusters_in(const struct dsu_channel *channel, enum dsu_cluster_state state);

#endif
