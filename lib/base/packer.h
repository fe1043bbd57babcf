/* SPDX-License-Identifier: MIT */
/* Packing one stream's records into the wire format's blocks. */
#ifndef DSU_BASE_PACKER_H
#define DSU_BASE_PACKER_H

#include "base/base.h"
#include "uapi/dsu_wire.h"

/* What a record says, apart from when and where. */
struct dsu_content {
	uint32_t id, size;
	const void *payload;
};

struct dsu_packer {
	/* Takes each block as it is closed. */
	void (*emit)(struct dsu_packer *packer);
	uint32_t size_limit;
	/* What the open block has said about each of the first cores. */
	uint32_t threads[DSU_CORE_NONE], cores_named;
	/* The open block, empty while its size is 0. */
	union {
		struct dsu_block block;
		uint8_t bytes[DSU_BLOCK_MAX];
	};
};

/* Begin counting from zero, with blocks that suit a ring of @ring_size. */
void dsu_packer_init(struct dsu_packer *packer, uint16_t stream, uint32_t ring_size,
		     void (*emit)(struct dsu_packer *packer));
/* Put an empty block in the stream. It and all later ones belong to @generation and @epoch. */
void dsu_packer_mark(struct dsu_packer *packer, uint32_t generation, uint16_t epoch, uint64_t time);
/* Say that @count events before @time came while nobody recorded. */
void dsu_packer_skip(struct dsu_packer *packer, uint64_t count, uint64_t time);
/* @time must not go back. */
void dsu_packer_put(struct dsu_packer *packer, uint64_t time, unsigned int core, uint32_t thread,
		    const struct dsu_content *content);
void dsu_packer_close(struct dsu_packer *packer);

static inline uint32_t dsu_wire_size(uint32_t payload)
{
	return sizeof(struct dsu_record) + roundup(payload, 4);
}

#endif
