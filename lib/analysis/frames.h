/* SPDX-License-Identifier: MIT */
/* A frame lasts from the beginning of its first firing on a card to the end of its last. */
#ifndef DSU_ANALYSIS_FRAMES_H
#define DSU_ANALYSIS_FRAMES_H

#include "analysis/firings.h"

struct dsu_frame_extent {
	/* Without a source the slot is free. */
	struct dsu_firing first;
	/* Without a source no firing has ended. */
	struct dsu_firing last;
	int64_t end;
	/* One of its firings is not complete. */
	bool is_cut;
};

struct dsu_frames {
	struct dsu_firings firings;
	/* For those that are whole and have a selected firing. */
	void (*on_frame)(struct dsu_frames *frames, const struct dsu_frame_extent *frame);
	/* A frame is taken to be over once so many later ones have begun. It is a power of two. */
	uint32_t room;
	/* A task has fired for a frame that was taken to be over. */
	bool overflowed;
	/* This goes by a card's source, and has the host's after the last source. */
	struct dsu_open_frames {
		/* By frame, modulo the room; NULL until the first firing. */
		struct dsu_frame_extent *slots;
		DSU_VECTOR(struct dsu_frame_extent *) used;
	} * open;
};

/* The caller frees @frames, also after a failure. */
struct dsu_error *dsu_frames_init(struct dsu_frames *frames, struct dsu_model *model, uint32_t room,
				  void (*on_frame)(struct dsu_frames *,
						   const struct dsu_frame_extent *));
void dsu_frames_finish(struct dsu_frames *frames);
void dsu_frames_free(struct dsu_frames *frames);

#endif
