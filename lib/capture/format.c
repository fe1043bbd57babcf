// SPDX-License-Identifier: MIT
#include "capture/format.h"

#ifdef __x86_64__
/* Picks AVX2 or AVX-512 at run time. */
#include <xxh_x86dispatch.h>
#else
#include <xxhash.h>
#endif
#include "base/topology.h"

uint32_t dsu_chunk_head_sum(const void *chunk)
{
	const size_t skipped = offsetof(struct dsu_chunk, sum);
	uint32_t size = dsu_load32((const char *)chunk + offsetof(struct dsu_chunk, size));

	return XXH3_64bits((const char *)chunk + skipped,
			   sizeof(struct dsu_chunk) - skipped + MIN(size, DSU_CHUNK_PREVIEW));
}

uint64_t dsu_chunk_sum(const void *payload, size_t size)
{
	return XXH3_64bits(payload, size);
}

bool dsu_block_shape_valid(const struct dsu_block *block)
{
	uint32_t most = block->size / sizeof(struct dsu_record);

	return block->magic == DSU_BLOCK_MAGIC && block->size >= sizeof(*block) &&
	       block->size <= DSU_BLOCK_MAX && !(block->size % 4) && block->events <= most &&
	       block->first <= block->last &&
	       block->last - block->first <= (uint64_t)most * DSU_RECORD_GAP_MAX;
}

bool dsu_block_header_valid(const struct dsu_block *block, const struct dsu_card_info *card)
{
	return dsu_block_shape_valid(block) &&
	       (block->stream < dsu_stream_count(card) || block->stream == DSU_STREAM_CARD);
}

bool dsu_block_records_valid(const struct dsu_block *block)
{
	struct dsu_record_reader reader = dsu_block_records(block);
	uint64_t lost = 0;
	uint32_t events = 0;

	while (dsu_record_next(&reader)) {
		if (likely(reader.id < DSU_ID_CONTROL))
			events++;
		else if (reader.id == DSU_ID_LOST && reader.next <= reader.end &&
			 reader.size >= sizeof(struct dsu_wire_lost))
			lost += dsu_load64(reader.payload);
	}
	return reader.next == reader.end && reader.time == block->last && events == block->events &&
	       lost == block->lost;
}

bool dsu_block_cut(const struct dsu_block *block, const void *records, uint64_t size,
		   struct dsu_block *head, struct dsu_block *rest)
{
	size_t room = MAX(MIN(size, block->size), sizeof(*block)) - sizeof(*block);
	struct dsu_record_reader reader = { .next = records,
					    .end = (const uint8_t *)records + room,
					    .time = block->first };

	*head = *rest = *block;
	head->events = head->lost = 0;
	while (dsu_record_next(&reader) && reader.next <= reader.end) {
		head->size = sizeof(*block) + (reader.next - (const uint8_t *)records);
		head->last = reader.time;
		head->events += reader.id < DSU_ID_CONTROL;
		if (reader.id == DSU_ID_LOST && reader.size >= sizeof(struct dsu_wire_lost))
			head->lost += dsu_load64(reader.payload);
	}
	rest->events_before += head->events;
	rest->lost_before += head->lost;
	rest->events -= head->events;
	rest->lost -= head->lost;
	rest->flags = 0;
	return head->events && head->events < block->events && head->lost <= block->lost &&
	       head->last <= block->last;
}
