/* SPDX-License-Identifier: MIT */
/*
 * The link to a board with the soft DSU, through its memory or through a pipe. It does the work of a
 * card's DSU, so that all above it sees a card with one cluster.
 */
#ifndef DSU_CARD_BOARD_H
#define DSU_CARD_BOARD_H

#include "card/link.h"

/* @name is PATH[@OFFSET+SIZE]. */
struct dsu_error *dsu_board_open_memory(const char *name, struct dsu_link **out);
struct dsu_error *dsu_board_open_lent(const char *path, const struct dsu_info_args *info,
				      struct dsu_link **out);
/* "-" is standard input. */
struct dsu_error *dsu_board_open_pipe(const char *path, struct dsu_link **out);

/* Add an ELF file that the board may be running. */
struct dsu_error *dsu_board_describe(struct dsu_link *link, const char *path);
/* @name is PATH[@OFFSET=VALUE]. */
struct dsu_error *dsu_board_set_doorbell(struct dsu_link *link, const char *name);
/* Claim the board for a recorder, and look once. */
struct dsu_error *dsu_board_expect(struct dsu_link *link, bool post_mortem);
/* Clears link->absent if the firmware is there. Firmware that no ELF file describes is an error. */
struct dsu_error *dsu_board_look(struct dsu_link *link);
__new_error struct dsu_error *dsu_board_absence(const struct dsu_link *link);

#endif
