/* SPDX-License-Identifier: MIT */
/*
 * The link to a board with the soft DSU, through its memory or through a stream of frames. It does
 * the work of a card's DSU, so that all above it sees a card, with a cluster for each firmware.
 */
#ifndef DSU_CARD_BOARD_H
#define DSU_CARD_BOARD_H

#include "card/link.h"

/* Only a board takes this command. It fills in .enable of each struct dsu_site_change in its data. */
#define DSU_OP_READ_FLAGS 0x100

/* @name is PATH[@OFFSET+SIZE]. */
struct dsu_error *dsu_board_open_memory(const char *name, struct dsu_link **out);
struct dsu_error *dsu_board_open_lent(const char *path, const struct dsu_info_args *info,
				      struct dsu_link **out);
/* @path is a FIFO, a saved log, or "-" for standard input. */
struct dsu_error *dsu_board_open_stream(const char *path, struct dsu_link **out);
/* Leaves *@out NULL if the character device at @path is no serial line. */
struct dsu_error *dsu_board_open_serial(const char *path, struct dsu_link **out);

/* Add an ELF file that the board may be running. */
struct dsu_error *dsu_board_describe(struct dsu_link *link, const char *path);
/* @name is PATH[@OFFSET=VALUE]. */
struct dsu_error *dsu_board_set_doorbell(struct dsu_link *link, const char *name);
/* Any link may be passed: one that is no serial line is refused. */
struct dsu_error *dsu_board_set_baud(struct dsu_link *link, uint32_t baud);

enum dsu_board_expectation {
	DSU_BOARD_POST_MORTEM = 1,
	/* Some of the ELF files may be meant for other cards. */
	DSU_BOARD_ONE_OF_MANY = 2,
};

/* Claim the board for a recorder, and look once. @how has flags of enum dsu_board_expectation. */
struct dsu_error *dsu_board_expect(struct dsu_link *link, unsigned int how);
/* Clears link->absent if firmware is there. Firmware that no ELF file describes is an error. */
struct dsu_error *dsu_board_look(struct dsu_link *link);
__new_error struct dsu_error *dsu_board_absence(const struct dsu_link *link);

/* Whether a core of the board waits for a recorder that has asked for that. */
bool dsu_board_blocks(struct dsu_link *link);

/* What a recording's count of lost events does not tell. */
struct dsu_board_losses {
	bool was_full, has_uncounted;
};

struct dsu_board_losses dsu_board_losses(struct dsu_link *link);
/* At the end of a recording: an error if firmware ran that the user wanted, and that it lacks. */
struct dsu_error *dsu_board_conclude(struct dsu_link *link);
/* The next sentence that the user should hear, or NULL. It lives as long as the link. */
const char *dsu_board_next_remark(struct dsu_link *link);

#endif
