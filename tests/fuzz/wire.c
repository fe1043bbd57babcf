// SPDX-License-Identifier: MIT
/*
 * What a card writes into the ring or, if it holds a frame, what a board sends through a pipe. It goes
 * through the recorder into a file, and that is decoded.
 */
#include <dsutrace/soft/layout.h>
#include <errno.h>
#include "base/file.h"
#include "card/board.h"
#include "export/lines.h"
#include "fuzz.h"
#include "record/channel.h"
#include "seal.h"

/* The least there is, so that blocks straddle its end. */
#define RING_SIZE (16 * 1024)

/* A card that sends the input. Its shape and its catalogue are those of a seed. */
static struct fake_card {
	struct dsu_link link;
	const uint8_t *stream;
	uint32_t size, head;
	uint8_t ring[RING_SIZE];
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
	for (; card.head < card.size && card.head - sync->tail < RING_SIZE; card.head++)
		card.ring[card.head % RING_SIZE] = card.stream[card.head];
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

static uint8_t *find_frame(uint8_t *at, const uint8_t *end)
{
	at = memmem(at, end - at, &(uint32_t){ DSU__FRAME_MAGIC }, sizeof(uint32_t));
	return at && (size_t)(end - at) >= sizeof(struct dsu__soft_frame) ? at : NULL;
}

/* A frame's check of 0 is put right. */
static struct dsu_error *open_board(uint8_t *stream, size_t size, struct dsu_link **link)
{
	struct dsu__soft_frame frame;

	for (uint8_t *at = stream; (at = find_frame(at, stream + size)); at++) {
		memcpy(&frame, at, sizeof(frame));
		frame.check = frame.check ?: ~(DSU__FRAME_MAGIC ^ frame.size ^ frame.sequence);
		memcpy(at, &frame, sizeof(frame));
	}
	fuzz_must(dsu_board_open_pipe(fuzz_file(stream, size), link));
	fuzz_must(dsu_board_describe(*link, FUZZ_SEEDS "/elf/hostile.elf"));
	DSU_TRY(dsu_board_expect(*link, false));
	return (*link)->absent ? dsu_board_absence(*link) : NULL;
}

static struct dsu_error *record(struct dsu_channel *channel, struct dsu_folder *folder)
{
	const struct dsu_capture_header shared = { .version = DSU_CAPTURE_VERSION };
	const struct dsu_link *link = channel->dev->link;

	DSU_TRY(dsu_channel_attach(channel));
	DSU_TRY(dsu_channel_begin(channel, folder, &shared, 0));
	do
		DSU_TRY(dsu_channel_service(channel));
	while (channel->behind || link->absent);
	DSU_TRY(dsu_channel_finish(channel));
	while (!channel->drained)
		DSU_TRY(dsu_channel_service(channel));
	DSU_TRY(dsu_channel_end(channel));
	return dsu_folder_seal(folder);
}

static struct dsu_error *decode(struct dsu_reading *reading, struct dsu_output *out)
{
	const struct dsu_event *event;

	while ((event = dsu_timeline_step(reading->timeline))) {
		dsu_tally_count(&reading->tally, &reading->selection, event);
		dsu_put_text_members(out, dsu_event_fields(event), false);
	}
	return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	__autofree uint8_t *stream = (uint8_t *)fuzz_text(data, size);
	__autofree char *folder = fuzz_path("recording");
	const struct dsu_rank rank = { .plan = { .folder = folder, .ring_size = RING_SIZE } };
	struct dsu_folder recording;
	struct dsu_channel channel = { .plan = &rank.plan, .dev = calloc(1, sizeof(*channel.dev)) };
	struct dsu_error *err = NULL;

	fuzz_must(dsu_folder_claim(&recording, &rank));
	if (find_frame(stream, stream + size))
		err = open_board(stream, size, &channel.dev->link);
	else
		open_card(stream, size, &channel.dev->link);
	/* Whatever came, a recording that was finished can be opened. */
	if (fuzz_ok(err ?: record(&channel, &recording)))
		fuzz_require(fuzz_read(
			&(struct dsu_query){ .paths = { (const char *[]){ folder }, 1, 1 } },
			decode));
	dsu_channel_close(&channel);
	dsu_folder_undo(&recording);
	return 0;
}
