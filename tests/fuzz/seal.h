/* SPDX-License-Identifier: MIT */
#ifndef TESTS_FUZZ_SEAL_H
#define TESTS_FUZZ_SEAL_H

#include "capture/format.h"

/* Among a block's flags: leave it as it is, so that the checks are tried too. */
#define FUZZ_BLOCK_UNSEALED (1U << 31)

/* Make the header of the block of @size bytes agree with its records, as no mutation would. */
static inline void fuzz_seal_block(uint8_t *bytes, size_t size)
{
	struct dsu_record_reader record;
	struct dsu_block block;

	if (size < sizeof(block))
		return;
	memcpy(&block, bytes, sizeof(block));
	if (block.flags & FUZZ_BLOCK_UNSEALED)
		return;
	block.size = size;
	block.events = block.lost = 0;
	record = (struct dsu_record_reader){ .next = bytes + sizeof(block),
					     .end = bytes + size,
					     .time = block.first };
	while (dsu_record_next(&record) && record.next <= record.end) {
		block.events += record.id < DSU_ID_CONTROL;
		if (record.id == DSU_ID_LOST && record.size >= sizeof(struct dsu_wire_lost))
			block.lost += dsu_load64(record.payload);
	}
	block.last = record.time;
	memcpy(bytes, &block, sizeof(block));
}

#endif
