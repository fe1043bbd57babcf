// SPDX-License-Identifier: MIT
/* What a card writes into the ring. It goes through the recorder into a file, and that is decoded. */
#include <errno.h>
#include "capture/capture.h"
#include "fuzz.h"
#include "recording.h"
#include "seal.h"

/* A card that sends the input. Its shape and its catalogue are those of a seed. */
static struct fake_card {
	struct dsu_link link;
	const uint8_t *stream;
	uint32_t size, head;
	uint8_t ring[FUZZ_RING_SIZE];
} card;

static struct dsu_capture model;

static int run_command(struct dsu_command *command)
{
	const dsu_bytes *entries = &model.catalogs.items[0]->entries;

	if (command->op == DSU_OP_STATUS) {
		command->size = model.header.card.clusters * sizeof(struct dsu_cluster_status);
	} else if (command->object % 2) {
		memcpy((void *)(uintptr_t)command->data, entries->items, entries->count);
		command->address = command->size = entries->count;
	} else {
		command->result = DSU_RESULT_STALE;
	}
	return 0;
}

static int sync_ring(struct dsu_trace_sync_args *sync)
{
	fuzz_require(sync->tail <= card.head);
	for (; card.head < card.size && card.head - sync->tail < FUZZ_RING_SIZE; card.head++)
		card.ring[card.head % FUZZ_RING_SIZE] = card.stream[card.head];
	sync->head = card.head;
	sync->state = card.head == card.size ? DSU_STATE_DRAINED : 0;
	return 0;
}

static int request(struct dsu_link *link, unsigned long kind, void *args)
{
	(void)link;
	switch (kind) {
	case DSU_IOC_COMMAND:
		return run_command(args);
	case DSU_IOC_TRACE_SYNC:
		return sync_ring(args);
	case DSU_IOC_TRACE_START:
		return 0;
	default:
		return EAGAIN;
	}
}

static const uint8_t *map_ring(struct dsu_link *link, uint32_t size)
{
	(void)link, (void)size;
	return card.ring;
}

static void close_link(struct dsu_link *link)
{
	(void)link;
}

static void open_card(uint8_t *stream, size_t size, struct dsu_link **link)
{
	static const struct dsu_link_ops ops = { request, map_ring, NULL, close_link };

	if (!model.path)
		fuzz_must(dsu_capture_open(&model, FUZZ_SEEDS "/capture/threads.dsu",
					   &(struct dsu_damage){ 0 }));
	/* The transports refuse a head that is no multiple of 4. */
	card = (struct fake_card){
		.link = { .ops = &ops, .path = strdup("card"), .card = model.header.card },
		.stream = stream,
		.size = size & ~3U
	};
	for (size_t at = 0; at + sizeof(struct dsu_block) <= size; at += 4) {
		uint32_t length = dsu_load32(stream + at + offsetof(struct dsu_block, size));

		if (dsu_load32(stream + at) == DSU_BLOCK_MAGIC && length <= size - at)
			fuzz_seal_block(stream + at, length);
	}
	*link = &card.link;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	__autofree uint8_t *stream = (uint8_t *)fuzz_text(data, size);
	struct dsu_link *link;

	open_card(stream, size, &link);
	/* The bytes that the card does not send choose a flight recorder, and its size. */
	fuzz_record(link, NULL, size % 4 * 256);
	return 0;
}
