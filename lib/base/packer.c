// SPDX-License-Identifier: MIT
#include "base/packer.h"

void dsu_packer_init(struct dsu_packer *packer, uint16_t stream, uint32_t ring_size,
		     void (*emit)(struct dsu_packer *packer))
{
	packer->emit = emit;
	packer->size_limit = MIN(DSU_BLOCK_MAX, ring_size / 2);
	packer->block = (struct dsu_block){ .magic = DSU_BLOCK_MAGIC, .stream = stream };
}

void dsu_packer_close(struct dsu_packer *packer)
{
	struct dsu_block closed = packer->block;

	if (!closed.size)
		return;
	packer->emit(packer);
	closed.events_before += closed.events;
	closed.lost_before += closed.lost;
	closed.size = closed.events = closed.lost = closed.flags = 0;
	packer->block = closed;
}

static void open_block(struct dsu_packer *packer, uint64_t time)
{
	packer->block.size = sizeof(packer->block);
	packer->block.first = packer->block.last = time;
	memset(packer->threads, 0, packer->cores_named * sizeof(*packer->threads));
	packer->cores_named = 0;
}

void dsu_packer_mark(struct dsu_packer *packer, uint32_t generation, uint16_t epoch, uint64_t time)
{
	dsu_packer_close(packer);
	packer->block.generation = generation;
	packer->block.epoch = epoch;
	if (!generation)
		return;
	open_block(packer, time);
	dsu_packer_close(packer);
}

void dsu_packer_skip(struct dsu_packer *packer, uint64_t count, uint64_t time)
{
	dsu_packer_close(packer);
	open_block(packer, time);
	packer->block.events_before += count;
	packer->block.flags = DSU_BLOCK_AFTER_GAP;
}

static void append(struct dsu_packer *packer, uint64_t time, unsigned int core,
		   const struct dsu_content *content)
{
	uint8_t *at = packer->bytes + packer->block.size;
	uint32_t size = dsu_wire_size(content->size);
	struct dsu_record header = {
		.tag = content->id << DSU_RECORD_ID_SHIFT | content->size,
		.stamp = (uint32_t)time << DSU_RECORD_TIME_SHIFT | core,
	};

	memset(at + size - 4, 0, 4);
	memcpy(at, &header, sizeof(header));
	memcpy(at + sizeof(header), content->payload, content->size);
	packer->block.size += size;
}

void dsu_packer_put(struct dsu_packer *packer, uint64_t time, unsigned int core, uint32_t thread,
		    const struct dsu_content *content)
{
	struct dsu_block *block = &packer->block;
	uint32_t most = dsu_wire_size(sizeof(thread)) + dsu_wire_size(content->size);

	if (block->size + most > packer->size_limit || time - block->last > DSU_RECORD_GAP_MAX)
		dsu_packer_close(packer);
	if (!block->size)
		open_block(packer, time);
	if (core != DSU_CORE_NONE && packer->threads[core] != thread) {
		packer->threads[core] = thread;
		packer->cores_named = MAX(packer->cores_named, core + 1);
		append(packer, time, core,
		       &(struct dsu_content){ DSU_ID_THREAD, sizeof(thread), &thread });
	}
	append(packer, time, core, content);
	block->last = time;
	block->events += content->id < DSU_ID_CONTROL;
	if (content->id == DSU_ID_LOST)
		block->lost += dsu_load64(content->payload);
}
