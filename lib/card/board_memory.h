/* SPDX-License-Identifier: MIT */
/* A board whose memory the host can map. Nothing that it reads there is trusted. */
#ifndef DSU_CARD_BOARD_MEMORY_H
#define DSU_CARD_BOARD_MEMORY_H

#include "card/board_private.h"

struct dsu_memory_board {
	struct dsu_board board;
	struct dsu_window window;
	bool is_lent;
	/* The search for firmware goes on from this offset. */
	uint64_t searched;
	/* These headers got no cluster, and are passed over while they stay the same. */
	DSU_VECTOR(struct dsu_passed_header {
		const struct dsu__soft_header *header;
		uint32_t check;
	})
	passed;
	int64_t losses_due;
};

/* These are the numbers of the window's locks. */
enum {
	DSU_LOCK_RECORDER,
	DSU_LOCK_SWITCH
};

static inline struct dsu_memory_board *dsu_memory_board_of(struct dsu_board *board)
{
	return container_of(board, struct dsu_memory_board, board);
}

static inline const struct dsu_window *dsu_cluster_window(const struct dsu_board_cluster *cluster)
{
	return &dsu_memory_board_of(cluster->board)->window;
}

static inline struct dsu__soft_core *dsu_cluster_core(const struct dsu_board_cluster *cluster,
						      uint32_t core)
{
	return (struct dsu__soft_core *)(cluster->header + 1) + core;
}

/* board_buffers.c */
bool dsu_memory_has_restarted(const struct dsu_board_cluster *cluster);
void dsu_memory_attach(struct dsu_board_cluster *cluster);
/* Take the new records of every core. */
void dsu_memory_drain(struct dsu_board *board);
struct dsu_error *dsu_memory_collect(struct dsu_board *board, bool last);

/* board_handshake.c */
int dsu_memory_sample(struct dsu_board_cluster *cluster, struct dsu_clock_sample *sample,
		      uint32_t *skew);

/* board_flags.c */
int dsu_memory_read(struct dsu_board *board, const struct dsu_dma_args *args);
int dsu_memory_reach_flag(struct dsu_board_cluster *cluster, const struct dsu_tracepoint *tp,
			  enum dsu__soft_operation operation, bool *enabled);
int dsu_memory_switch_sites(struct dsu_board_cluster *cluster,
			    const struct dsu_site_change *changes, size_t count);
bool dsu_memory_is_enabled(const struct dsu_board_cluster *cluster,
			   const struct dsu_tracepoint *tp);
/* For the recorder: learn the flags' states, and later report what others have switched. */
void dsu_memory_learn_flags(struct dsu_board_cluster *cluster);
void dsu_memory_follow_switches(struct dsu_board_cluster *cluster);

#endif
