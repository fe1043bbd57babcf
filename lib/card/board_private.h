/* SPDX-License-Identifier: MIT */
/* What the files of a board's link share. */
#ifndef DSU_CARD_BOARD_PRIVATE_H
#define DSU_CARD_BOARD_PRIVATE_H

#include <dsutrace/soft/layout.h>
#include "base/packer.h"
#include "card/board.h"
#include "card/doorbell.h"
#include "catalog/image.h"

struct dsu_board;

/* How the board is reached. Each gives 0 or an errno, and may leave link.detail. */
struct dsu_board_ops {
	/* Fill in @info, or leave its magic 0. */
	int (*find)(struct dsu_board *board, struct dsu__soft_info *info);
	/* The streams have been reset for this firmware. */
	void (*attach)(struct dsu_board *board);
	/* Hand what is new to the streams. @last: the recording ends. */
	int (*collect)(struct dsu_board *board, bool last);
	int (*sample)(struct dsu_board *board, struct dsu_clock_sample *sample);
};

/* One core's records, on their way into blocks. */
struct dsu_board_stream {
	struct dsu_board *board;
	/* As of the last record; valid from the first anchor on. */
	bool anchored;
	uint64_t time;
	uint32_t counter, thread;
	/* Drops that have been reported, and those that came before this recorder. */
	uint32_t dropped, dropped_unseen;
	/* Events that came before this recorder, to be reported at the next anchor. */
	uint64_t skipped;
	/* The buffer that is being read, how far, and how many events that were. */
	uint32_t buffer, words_read, events_read;
	uint32_t overwritten;
	struct dsu_packer packer;
};

struct dsu_board {
	struct dsu_link link;
	const struct dsu_board_ops *ops;
	DSU_VECTOR(struct dsu_image *) images;

	/* The firmware. Its image's generation is its place among the images, from 1. */
	struct dsu__soft_info info;
	uint32_t generation;
	enum dsu_cluster_state state;
	int32_t exit_status;
	bool state_changed;
	/* A restart takes the firmware's epochs back to 0. */
	uint16_t epoch_base, last_epoch;
	struct dsu_clock_sample latest;

	struct dsu_doorbell doorbell;

	/* With memory. */
	struct dsu_window window;
	struct dsu__soft_header *header;
	uint64_t window_address; /* as the firmware sees it */
	bool lent, post_mortem;
	uint32_t session, heartbeat;
	uint32_t *scratch;
	dsu_bytes patterns;

	/* With a pipe. */
	int input;
	dsu_bytes received;
	uint8_t asked;
	uint32_t skew;

	/* The trace. There is a stream for each core, and then one for the switches. */
	struct dsu_board_stream *streams;
	bool lossy, finished, out_of_memory;
	/* The errno that ends it, once the ring has been read. */
	int failure;
	dsu_bytes blocks;
	uint8_t *ring;
	uint32_t ring_size, head;
	int timer;
	int64_t flush_due;
};

static inline struct dsu_board *dsu_board_of(struct dsu_link *link)
{
	return container_of(link, struct dsu_board, link);
}

/* board.c */
/* Takes @name over. NULL if memory is short. */
struct dsu_board *dsu_board_create(const struct dsu_board_ops *ops, char *name);
/* Leave @err, which may be NULL, for the caller of the request. Gives an errno, or 0. */
int dsu_board_fail(struct dsu_board *board, struct dsu_error *err);
bool dsu_board_info_valid(const struct dsu__soft_info *info);
void dsu_board_set_state(struct dsu_board *board, enum dsu_cluster_state state);
void dsu_board_ring(const struct dsu_board *board, uint8_t byte);
uint16_t dsu_board_epoch(struct dsu_board *board, uint32_t firmware_epoch);
/* Widen a sample of core 0's clock, so that it holds for cores within @skew ticks of that. */
void dsu_board_widen(const struct dsu_board *board, struct dsu_clock_sample *sample, uint32_t skew);

/* board_image.c */
struct dsu_error *dsu_board_identify(struct dsu_board *board, const struct dsu__soft_info *info);

static inline struct dsu_catalog *dsu_board_catalog(const struct dsu_board *board)
{
	return board->generation ? board->images.items[board->generation - 1]->catalog : NULL;
}

/* board_trace.c */
int dsu_board_start_trace(struct dsu_board *board, const struct dsu_trace_start_args *args);
int dsu_board_sync_trace(struct dsu_board *board, struct dsu_trace_sync_args *args);
/* The firmware has restarted; the trace goes on once it has been found again. */
void dsu_board_lose_firmware(struct dsu_board *board);
void dsu_board_begin_streams(struct dsu_board *board);
/* Take whole records. With @unseen, only follow their times. Gives the number of events. */
uint32_t dsu_board_take_records(struct dsu_board_stream *stream, const uint32_t *words,
				size_t count, bool unseen);
/* The core has dropped @total events so far. */
void dsu_board_take_drops(struct dsu_board_stream *stream, uint32_t total);
/* A @count of 0 says that it is not known. */
void dsu_board_take_loss(struct dsu_board_stream *stream, uint64_t count);
void dsu_board_take_garbage(struct dsu_board *board, size_t size);
void dsu_board_take_switch(struct dsu_board *board, uint32_t id, bool enabled, int64_t host_ns);

static inline size_t dsu_soft_record_words(uint32_t tag)
{
	return dsu_wire_size(tag & DSU_RECORD_PAYLOAD_MAX) / 4;
}

/* board_memory.c */
/* Gives 0 or an errno. The lock goes with the link. */
int dsu_board_lock(const struct dsu_board *board, int which, int command, short type);
enum {
	DSU_LOCK_RECORDER,
	DSU_LOCK_SWITCH
};

/* board_switch.c */
int dsu_board_read(struct dsu_board *board, const struct dsu_dma_args *args);
int dsu_board_switch(struct dsu_board *board, const struct dsu_site_change *changes, size_t count);
/* For the recorder: learn the sites' states; apply its patterns; report what others have switched. */
void dsu_board_read_sites(struct dsu_board *board);
void dsu_board_apply_patterns(struct dsu_board *board);
void dsu_board_follow_switches(struct dsu_board *board);

#endif
