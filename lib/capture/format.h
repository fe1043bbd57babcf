/* SPDX-License-Identifier: MIT */
/* The capture file, as docs/capture-format.md describes it. Structs grow at the end. */
#ifndef DSU_CAPTURE_FORMAT_H
#define DSU_CAPTURE_FORMAT_H

#include "base/base.h"
#include "uapi/dsu_ioctl.h"
#include "uapi/dsu_wire.h"

#define DSU_CAPTURE_VERSION 2
#define DSU_CHUNK_MAGIC 0x4b555344 /* "DSUK" */
/* So much of the payload is under the head's checksum, which lets a reader seek by block headers. */
#define DSU_CHUNK_PREVIEW 64
#define DSU_CHUNK_MAX (DSU_CATALOG_MAX + 4096)

enum dsu_chunk_kind {
	DSU_CHUNK_HEADER = 1, /* struct dsu_capture_header */
	DSU_CHUNK_CATALOG, /* struct dsu_capture_catalog, then the entries */
	DSU_CHUNK_SAMPLE, /* struct dsu_capture_sample */
	DSU_CHUNK_ARRIVAL, /* the same, from a block's arrival, for an epoch that has no sample */
	DSU_CHUNK_RATE, /* struct dsu_capture_rate */
	DSU_CHUNK_BLOCK, /* struct dsu_block, then its records */
	DSU_CHUNK_GARBAGE, /* __u64: bytes of the ring that were no block */
	DSU_CHUNK_END, /* struct dsu_capture_end */
	DSU_CHUNK_ENTRIES, /* more entries of a process's one catalogue */
};

/* On a block: what its stream lacks before it was left out on purpose, as by a flight recorder. */
#define DSU_CHUNK_AFTER_GAP (1U << 0)

struct dsu_chunk {
	uint32_t magic;
	uint32_t head_sum; /* of the rest of this struct and the payload's preview */
	uint64_t sum; /* of the payload */
	uint32_t size; /* of the payload */
	uint16_t kind;
	uint16_t flags;
};

#define DSU_CAPTURE_LOSSY (1U << 0)
/* Of a host process. It has a stream for each ring, which one thread after the other writes. */
#define DSU_CAPTURE_PROCESS (1U << 1)
#define DSU_PROCESS_STREAMS 4096
#define DSU_PROCESS_GENERATION 1
/* Only a process's capture has this record: a program and a reason, each with a NUL. */
#define DSU_ID_UNTRACED 0xfff80
#define DSU_UNTRACED_TEXT_MAX 255
/* Linux's ids stay below this. From here on a thread stands for something else, such as a GPU. */
#define DSU_FIRST_TRACK (1U << 30)
/* This flag says that a process's clock is CLOCK_MONOTONIC itself, and so is slewed with it. */
#define DSU_CAPTURE_MONOTONIC (1U << 2)

struct dsu_capture_header {
	uint32_t version;
	uint32_t flags;
	uint32_t number; /* the N of cardN, or a process's id */
	uint32_t id; /* the card in the host's tracepoints */
	uint8_t boot_id[16];
	int64_t epoch_offset_ns; /* CLOCK_REALTIME minus CLOCK_MONOTONIC, at the start */
	uint64_t wander_ppb; /* the limit, per second */
	uint64_t running; /* the clusters that ran before the capture began */
	struct dsu_card_info card;
	/*
	 * A process's id counts in its recorder's pid namespace, and its threads' ids in its own. These
	 * are the inodes of the two, or 0 for the host's first namespace.
	 */
	uint64_t recorder_pid_namespace, pid_namespace;
};

struct dsu_capture_catalog {
	uint32_t generation;
	uint32_t reserved;
};

/* It begins as a struct dsu_clock_sample does, and in version 1 it ends there. */
struct dsu_capture_sample {
	uint64_t before_ns, time, after_ns;
	uint32_t epoch;
	uint32_t reserved;
	/* The same two moments on CLOCK_MONOTONIC_RAW, each within the error; or all zeroes. */
	uint64_t raw_before_ns, raw_after_ns;
	uint32_t raw_error_ns;
	/* How much faster than the raw clock the kernel said that CLOCK_MONOTONIC ran. */
	int32_t slew_ppb;
};

struct dsu_capture_rate {
	uint64_t time;
	uint64_t hz;
	uint32_t epoch;
	uint32_t reserved;
};

/* The card went away before it had handed over all its records. */
#define DSU_END_CUT_SHORT (1U << 0)

struct dsu_capture_end {
	uint32_t flags;
	uint32_t reserved;
	uint64_t exited; /* the clusters whose main had returned */
};

/* The checksums of a chunk whose payload follows it. */
uint32_t dsu_chunk_head_sum(const void *chunk);
uint64_t dsu_chunk_sum(const void *payload, size_t size);

/* A stream's place in an array: the card's own comes after the clusters'. */
#define DSU_STREAMS (DSU_MAX_CLUSTERS + 1)

static inline unsigned int dsu_stream_index(uint16_t stream)
{
	return MIN(stream, DSU_MAX_CLUSTERS);
}

static inline bool dsu_is_process(const struct dsu_capture_header *header)
{
	return header->flags & DSU_CAPTURE_PROCESS;
}

/* Whatever its stream. */
bool dsu_block_shape_valid(const struct dsu_block *block);
bool dsu_block_header_valid(const struct dsu_block *block, const struct dsu_card_info *card);
/* Whether the records fill the block, and agree with its header's times and counts. */
bool dsu_block_records_valid(const struct dsu_block *block);

/*
 * Divides a block after the last record that ends within @size bytes of its start. @head is then the
 * header of the records up to there, and @rest has the counts of the others. False unless both have events.
 */
bool dsu_block_cut(const struct dsu_block *block, const void *records, uint64_t size,
		   struct dsu_block *head, struct dsu_block *rest);

/* Steps through a block whose records are valid. */
struct dsu_record_reader {
	const uint8_t *next, *end;
	uint64_t time;
	/* The record last read. */
	const uint8_t *payload;
	uint32_t id, size;
	uint8_t core;
};

static inline struct dsu_record_reader dsu_block_records(const struct dsu_block *block)
{
	return (struct dsu_record_reader){ .next = (const uint8_t *)(block + 1),
					   .end = (const uint8_t *)block + block->size,
					   .time = block->first };
}

static inline bool dsu_record_next(struct dsu_record_reader *reader)
{
	uint32_t tag, stamp;

	if (reader->end - reader->next < (ptrdiff_t)sizeof(struct dsu_record))
		return false;
	tag = dsu_load32(reader->next + offsetof(struct dsu_record, tag));
	stamp = dsu_load32(reader->next + offsetof(struct dsu_record, stamp));
	reader->id = tag >> DSU_RECORD_ID_SHIFT;
	reader->size = tag & DSU_RECORD_PAYLOAD_MAX;
	reader->core = stamp;
	reader->time += ((stamp >> DSU_RECORD_TIME_SHIFT) - reader->time) & DSU_RECORD_GAP_MAX;
	reader->payload = reader->next + sizeof(struct dsu_record);
	reader->next = reader->payload + ((reader->size + 3) & ~3U);
	return true;
}

#endif
