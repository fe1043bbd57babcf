/* SPDX-License-Identifier: MIT */
/* Which of a card's blocks reach its file: all, those up to a size, or those of a flight recorder. */
#ifndef DSU_RECORD_SINK_H
#define DSU_RECORD_SINK_H

#include <sys/queue.h>
#include "capture/writer.h"

struct dsu_held_block;

struct dsu_sink {
	struct dsu_writer writer;
	/* In these 0 stands for none. */
	uint64_t size_limit, flight_size;
	bool full;
	/* Of what is in the file, and of what was left out. */
	uint64_t events, lost, skipped;

	STAILQ_HEAD(, dsu_held_block) held;
	uint64_t held_size;
	/* Blocks from before the last dump's moment may still come, and belong to it. */
	struct {
		bool open;
		uint16_t epoch;
		uint64_t time;
	} dump;

	struct {
		struct dsu_block last;
		bool after_gap;
	} streams[DSU_STREAMS];
};

/* Creates the file, and takes @path over. */
struct dsu_error *dsu_sink_open(struct dsu_sink *sink, char *path, uint64_t size_limit,
				uint64_t flight_size);
void dsu_sink_put(struct dsu_sink *sink, const struct dsu_block *block, const void *records);
/* Write what the flight recorder holds. The moment is in the card's trace clock. */
void dsu_sink_dump(struct dsu_sink *sink, uint16_t epoch, uint64_t time);
struct dsu_error *dsu_sink_end(struct dsu_sink *sink, const struct dsu_capture_end *end);
/* It may be called on all zeroes. */
void dsu_sink_close(struct dsu_sink *sink);

#endif
