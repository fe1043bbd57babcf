/* SPDX-License-Identifier: MIT */
/* Finding the soft DSU's frames among the bytes of a link that may garble them. */
#ifndef DSU_CARD_FRAMES_H
#define DSU_CARD_FRAMES_H

#include <dsutrace/soft/layout.h>
#include "base/vector.h"

static inline size_t dsu_frame_records_size(const struct dsu__soft_frame *head)
{
	return head->size_and_core >> 8;
}

static inline uint8_t dsu_frame_core(const struct dsu__soft_frame *head)
{
	return head->size_and_core;
}

/**
 * dsu_frame_find() - Find the next frame whose two CRCs are right.
 * @bytes: what has come so far
 * @at: where to begin; receives the frame's offset, or else the first at which one may yet begin
 * @head: receives a copy of the frame's head
 *
 * Return: whether there is one.
 */
bool dsu_frame_find(const dsu_bytes *bytes, size_t *at, struct dsu__soft_frame *head);

/* Whether these bytes hold the rest of a frame of this firmware. One flaw cannot hide that. */
bool dsu_frame_remains_in(const uint8_t *bytes, size_t size, const struct dsu__soft_info *info);
/* The same for a frame whose start is among them. */
bool dsu_frame_begins_in(const uint8_t *bytes, size_t size, const struct dsu__soft_info *info);
bool dsu_frame_of_version_1_in(const uint8_t *bytes, size_t size);

/* Whether the regular file at @path is a saved stream of frames, and not a board's memory. */
bool dsu_file_holds_frames(const char *path);

#endif
