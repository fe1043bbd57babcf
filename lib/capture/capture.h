/* SPDX-License-Identifier: MIT */
/* An open capture file: all of it but the blocks, and where those are. */
#ifndef DSU_CAPTURE_CAPTURE_H
#define DSU_CAPTURE_CAPTURE_H

#include <errno.h>
#include "base/table.h"
#include "capture/chunks.h"
#include "capture/epochs.h"
#include "catalog/catalog.h"

/* What a reader finds wrong. Only the first few places are put into words. */
struct dsu_damage {
	uint64_t bytes;
	size_t places;
	DSU_VECTOR(char *) warnings;
	/* The system has refused the reader memory or a descriptor. That is no damage, but a failure. */
	int errnum;
};

#define DSU_DAMAGE_WARNINGS_MAX 20

__printf(3, 4) void dsu_damage_report(struct dsu_damage *damage, uint64_t bytes, const char *format,
				      ...);
/* Whether @errnum says that the reader lacks something, and not that its input does. */
static inline bool dsu_is_shortage(int errnum)
{
	return errnum == EMFILE || errnum == ENFILE || errnum == ENOMEM;
}

/* This reports @err, which stays the caller's, as damage after @prefix, unless it is a shortage. */
void dsu_damage_report_error(struct dsu_damage *damage, uint64_t bytes, const char *prefix,
			     const struct dsu_error *err);
/* Add all of @from, which is then empty. */
void dsu_damage_move(struct dsu_damage *to, struct dsu_damage *from);
void dsu_damage_free(struct dsu_damage *damage);

/* The trace clock's range within one epoch. In an open capture every epoch has its lap. */
struct dsu_epoch_range {
	uint32_t epoch;
	uint64_t first, last;
	/* Each cluster of a board has a clock of its own, whose epochs follow one another. */
	uint16_t clock;
};

/* Where a block with records lies, and when it ends. */
struct dsu_block_mark {
	uint64_t offset, last;
	uint32_t epoch;
};

/* From the block at this offset on, a stream's epochs lie in this lap. */
struct dsu_lap_change {
	uint64_t offset;
	uint32_t lap;
};

/* The part of the file that holds a stream's blocks; empty if it has none. */
struct dsu_stream_extent {
	uint64_t start, end;
	/* For seeking: one of every 2^thinned blocks, so that there are never many. */
	DSU_VECTOR(struct dsu_block_mark) marks;
	uint64_t blocks;
	unsigned int thinned;
	/* These are the size of its largest block, and the least count at which any begins. */
	uint32_t block_max;
	uint64_t first;
	DSU_VECTOR(struct dsu_lap_change) laps;
	/* Its blocks account for so many events. This is the last that has a loss or follows a gap. */
	uint64_t accounted;
	struct dsu_block_mark last_gap;
};

struct dsu_capture {
	char *path;
	int fd;
	struct dsu_capture_header header;
	struct dsu_capture_end end;
	bool has_end;
	/* These are the sums over the heads of its blocks. */
	uint64_t events, lost;
	uint64_t chunks;
	/* By generation. Loads of one image share a catalogue. */
	struct dsu_table generations;
	DSU_VECTOR(struct dsu_catalog *) catalogs;
	bool shares_catalogs;
	DSU_VECTOR(struct dsu_capture_sample) samples, arrivals;
	DSU_VECTOR(struct dsu_capture_rate) rates;
	DSU_VECTOR(struct dsu_epoch_range) epochs;
	/* By slot, as far as the file has any. */
	DSU_VECTOR(struct dsu_stream_extent) streams;
};

/* The card's own stream has slot 0, and so have those that no capture can have. */
static inline unsigned int dsu_stream_slot(uint16_t stream)
{
	return stream < DSU_PROCESS_STREAMS ? stream + 1U : 0;
}

static inline uint64_t dsu_accounted_after(const struct dsu_block *block)
{
	return block->events_before + block->lost_before + block->events + block->lost;
}

/* Reads the head of every chunk. The caller closes @capture, also after a failure. */
struct dsu_error *dsu_capture_open(struct dsu_capture *capture, const char *path,
				   struct dsu_damage *damage);
/*
 * This does the same, but captures with equal catalogues get the same one. They are kept in
 * @catalogs, which is freed by dsu_shared_catalogs_free().
 */
struct dsu_error *dsu_capture_open_sharing(struct dsu_capture *capture, const char *path,
					   struct dsu_table *catalogs, struct dsu_damage *damage);
void dsu_shared_catalogs_free(struct dsu_table *catalogs);
void dsu_capture_close(struct dsu_capture *capture);

/* Gives the epoch, with its lap, of the block of @stream at @offset. */
uint32_t dsu_block_epoch(const struct dsu_stream_extent *stream, uint64_t offset,
			 const struct dsu_block *block);

/* The index of a generation's catalogue, or -1. */
ssize_t dsu_capture_catalog_index(const struct dsu_capture *capture, uint32_t generation);

/* Whether the file at @path begins as a capture does. */
bool dsu_looks_like_capture(const char *path);

#endif
