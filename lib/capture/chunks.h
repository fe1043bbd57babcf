/* SPDX-License-Identifier: MIT */
/* Walking the chunks of a file that may be cut or garbled. */
#ifndef DSU_CAPTURE_CHUNKS_H
#define DSU_CAPTURE_CHUNKS_H

#include "capture/format.h"

struct dsu_chunk_head {
	struct dsu_chunk chunk;
	union {
		uint8_t preview[DSU_CHUNK_PREVIEW];
		struct dsu_block block;
	};
};

struct dsu_chunk_walk {
	int fd;
	uint64_t end;
	/* Of the chunk last found, and of where the search goes on. */
	uint64_t offset, next;
	struct dsu_chunk_head head;
	/* Saves a system call for each of many small chunks. */
	uint64_t window_offset;
	size_t window_size;
	uint8_t window[4096];
};

void dsu_walk_init(struct dsu_chunk_walk *walk, int fd, uint64_t start, uint64_t end);
/* Find the next chunk whose head is sound and that lies within the file. False at the end. */
bool dsu_walk_next(struct dsu_chunk_walk *walk);
/* Read the payload of the chunk last found. False if it is damaged. */
bool dsu_walk_payload(const struct dsu_chunk_walk *walk, void *payload);

#endif
