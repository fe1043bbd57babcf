/* SPDX-License-Identifier: MIT */
/* A board that sends its buffers as frames: through a serial line or a pipe, or once, into a file. */
#ifndef DSU_CARD_BOARD_STREAM_H
#define DSU_CARD_BOARD_STREAM_H

#include "card/board_private.h"
#include "card/frames.h"
#include "card/relay.h"

struct dsu_stream_board {
	struct dsu_board board;
	int fd;
	bool is_serial, is_file, has_ended;
	/* This is 0 unless it is a serial line. */
	uint32_t baud;
	struct dsu_relay relay;

	/* These bytes have not been taken yet. No frame begins before @searched. */
	dsu_bytes received;
	size_t searched;
	/* So many came before them. */
	uint64_t taken;
	int64_t last_arrival;
	bool has_frames, has_damage_at_end;
	uint64_t text_size;

	/* The rest is about the firmware that runs now. */
	uint32_t skew, starts;
	/* This is when its end mark came, or 0. */
	int64_t exit_time;
	bool has_sent_all, is_started;

	uint16_t serial_number;
	bool has_answered;
	int64_t prod_due;
};

/* board_stream.c */
/* It is NULL for a board's memory. */
struct dsu_stream_board *dsu_stream_board_of(struct dsu_board *board);
/* Takes @fd over. If a recorder has that link, *@out leads to the recorder instead. */
struct dsu_error *dsu_stream_adopt(int fd, const char *name, struct dsu_link **out);
/* Read once. Gives false if nothing came within @timeout_ms. */
bool dsu_stream_receive(struct dsu_stream_board *self, int timeout_ms);

/* board_frames.c */
/* Admit the firmware of the first frame, if one has come. */
struct dsu_error *dsu_stream_find_firmware(struct dsu_stream_board *self);
struct dsu_error *dsu_stream_take_frames(struct dsu_stream_board *self);
/* No more will be taken. With @is_cut, the board did not stop or pause of its own accord. */
void dsu_stream_take_end(struct dsu_stream_board *self, bool is_cut);

/* board_commands.c */
bool dsu_stream_leads_back(const struct dsu_stream_board *self);
/* Send a command, and do not wait for its answer. */
void dsu_stream_tell(struct dsu_stream_board *self, enum dsu__soft_operation operation);
/* Have the core that takes commands send all that it has. Gives whether it has answered. */
bool dsu_stream_flush(struct dsu_stream_board *self);
int dsu_stream_sample(struct dsu_board_cluster *cluster, struct dsu_clock_sample *sample,
		      uint32_t *skew);
int dsu_stream_reach_flag(struct dsu_board_cluster *cluster, const struct dsu_tracepoint *tp,
			  enum dsu__soft_operation operation, bool *enabled);
int dsu_stream_switch_sites(struct dsu_board_cluster *cluster,
			    const struct dsu_site_change *changes, size_t count);

#endif
