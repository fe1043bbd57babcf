/* SPDX-License-Identifier: MIT */
/* Which blocks reach a capture: all, those up to a size, or those of a flight recorder. */
#ifndef DSU_RECORD_SINK_H
#define DSU_RECORD_SINK_H

#include <sys/queue.h>
#include "capture/capture.h"
#include "capture/writer.h"
#include "record/folder.h"

struct dsu_flight_names;

struct dsu_held_block {
	STAILQ_ENTRY(dsu_held_block) later;
	struct dsu_block block;
	uint8_t records[];
};

struct dsu_sink_stream {
	struct dsu_block last;
	bool after_gap;
};

/* All zeroes is one that has no file yet, and writes every block. */
struct dsu_sink {
	struct dsu_folder *folder;
	struct dsu_writer writer;
	/* In these 0 stands for none. */
	uint64_t size_limit, flight_size;
	bool full;
	/* Of what is in the file, and of what was left out. */
	uint64_t events, lost, skipped;

	STAILQ_HEAD(, dsu_held_block) held;
	uint64_t held_size;
	/* This is NULL unless it is a card's flight recorder. */
	struct dsu_flight_names *names;
	/* Blocks from before the last dump's moment may still come, and belong to it. */
	struct dsu_dump_moment {
		bool open;
		uint16_t epoch;
		uint64_t time;
	} dumps[DSU_MAX_CLUSTERS];
	/* This is above 1 for a board with several clusters. An epoch's clock is its remainder. */
	unsigned int clocks;

	/* These are by dsu_stream_slot(). */
	DSU_VECTOR(struct dsu_sink_stream) streams;
};

/* Creates the file, as a part of the recording. Gives 0 or an errno. */
int dsu_sink_open(struct dsu_sink *sink, struct dsu_folder *folder, const char *name);
/* Counts the block as skipped. This needs no file. */
void dsu_sink_leave_out(struct dsu_sink *sink, const struct dsu_block *block);
void dsu_sink_put(struct dsu_sink *sink, const struct dsu_block *block, const void *records);
/* Write the block now, as far as the size limit allows. */
void dsu_sink_write(struct dsu_sink *sink, const struct dsu_block *block, const void *records);
/* Write what the flight recorder holds. */
void dsu_sink_dump(struct dsu_sink *sink);
/* Write also the blocks that begin up to this moment of the trace clock, as they come. */
void dsu_sink_keep_until(struct dsu_sink *sink, uint16_t epoch, uint64_t time);
struct dsu_error *dsu_sink_end(struct dsu_sink *sink, const struct dsu_capture_end *end);
/* It may be called on all zeroes. */
void dsu_sink_close(struct dsu_sink *sink);

#endif
