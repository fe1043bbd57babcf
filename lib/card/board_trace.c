// SPDX-License-Identifier: MIT
/* From the soft DSU's records to blocks in a ring. */
#include "card/board_private.h"

#include <errno.h>
#include <sys/timerfd.h>

#define FLUSH_PERIOD_MS 20
/* Between looks at the board, while it sends something and while it does not. */
#define BUSY_PERIOD_NS (NSEC_PER_MSEC / 2)
#define IDLE_PERIOD_NS (10 * NSEC_PER_MSEC)

static void keep_block(struct dsu_packer *packer)
{
	struct dsu_board *board = container_of(packer, struct dsu_board_stream, packer)->board;

	board->out_of_memory |=
		!dsu_bytes_append(&board->blocks, packer->bytes, packer->block.size);
}

static void close_blocks(struct dsu_board *board)
{
	for (uint32_t i = 0; i <= board->info.cores; i++)
		dsu_packer_close(&board->streams[i].packer);
	board->flush_due = dsu_deadline(FLUSH_PERIOD_MS);
}

void dsu_board_begin_streams(struct dsu_board *board)
{
	for (uint32_t i = 0; i <= board->info.cores; i++) {
		struct dsu_board_stream *stream = &board->streams[i];

		memset(stream, 0, offsetof(struct dsu_board_stream, packer));
		stream->board = board;
		dsu_packer_init(&stream->packer, i < board->info.cores ? i : DSU_STREAM_CARD,
				board->ring_size, keep_block);
	}
	board->ops->attach(board);
}

void dsu_board_lose_firmware(struct dsu_board *board)
{
	close_blocks(board);
	board->epoch_base = board->last_epoch + 1;
	board->latest = (struct dsu_clock_sample){ 0 };
	board->link.absent = true;
}

static void move_to(struct dsu_board_stream *stream, uint16_t epoch, uint64_t time)
{
	bool goes_on = stream->anchored && stream->packer.block.epoch == epoch;

	if (!goes_on)
		dsu_packer_mark(&stream->packer, stream->board->generation, epoch, time);
	stream->time = goes_on ? MAX(stream->time, time) : time;
	stream->anchored = true;
}

static void put(struct dsu_board_stream *stream, uint32_t id, uint32_t size, const void *payload)
{
	dsu_packer_put(&stream->packer, stream->time, stream->packer.block.stream & DSU_CORE_NONE,
		       stream->thread, &(struct dsu_content){ id, size, payload });
}

void dsu_board_take_loss(struct dsu_board_stream *stream, uint64_t count)
{
	if (stream->anchored)
		put(stream, DSU_ID_LOST, sizeof(struct dsu_wire_lost),
		    &(struct dsu_wire_lost){ count, 0 });
}

void dsu_board_take_drops(struct dsu_board_stream *stream, uint32_t total)
{
	uint32_t fresh = total - stream->dropped, unseen = MIN(fresh, stream->dropped_unseen);

	if (!stream->anchored)
		return;
	stream->dropped = total;
	stream->dropped_unseen -= unseen;
	if (stream->skipped + unseen)
		dsu_packer_skip(&stream->packer, stream->skipped + unseen, stream->time);
	stream->skipped = 0;
	if (fresh > unseen)
		dsu_board_take_loss(stream, fresh - unseen);
}

static void take_anchor(struct dsu_board_stream *stream, const struct dsu__soft_anchor *anchor,
			bool unseen)
{
	move_to(stream, dsu_board_epoch(stream->board, anchor->epoch), dsu_load64(anchor->time));
	stream->counter = anchor->counter;
	stream->thread = anchor->thread;
	if (unseen)
		return;
	dsu_board_take_drops(stream, anchor->dropped);
	if (anchor->stalled)
		put(stream, DSU_ID_STALL, sizeof(uint64_t), &(uint64_t){ anchor->stalled });
}

uint32_t dsu_board_take_records(struct dsu_board_stream *stream, const uint32_t *words,
				size_t count, bool unseen)
{
	uint64_t mask = dsu_low_bits(stream->board->info.counter_bits);
	const uint32_t *end = words + count;
	uint32_t events = 0;

	for (; words < end; words += dsu_soft_record_words(*words)) {
		if (!(*words & DSU__TAG_PRESENT) ||
		    dsu_soft_record_words(*words) > (size_t)(end - words) ||
		    (*words != DSU__TAG_ANCHOR && !stream->anchored)) {
			dsu_board_take_garbage(stream->board, 4 * (end - words));
			break;
		}
		if (*words == DSU__TAG_ANCHOR) {
			take_anchor(stream, (const struct dsu__soft_anchor *)words, unseen);
			continue;
		}
		stream->time += (words[1] - stream->counter) & mask;
		stream->counter = words[1];
		events++;
		if (!unseen)
			put(stream, (*words & ~DSU__TAG_PRESENT) >> DSU_RECORD_ID_SHIFT,
			    *words & DSU_RECORD_PAYLOAD_MAX, words + 2);
	}
	return events;
}

/* The recorder counts what is no block. */
void dsu_board_take_garbage(struct dsu_board *board, size_t size)
{
	for (size_t done = 0; done < size; done += 4)
		board->out_of_memory |= !dsu_bytes_append(&board->blocks, &(uint32_t){ 0 }, 4);
}

/* The host knows only its own time of a switch, so the latest sample tells the board's. */
void dsu_board_take_switch(struct dsu_board *board, uint32_t id, bool enabled, int64_t host_ns)
{
	struct dsu_board_stream *stream = &board->streams[board->info.cores];
	const struct dsu_clock_sample *latest = &board->latest;
	int64_t since = host_ns - (int64_t)latest->after_ns;

	if (latest->after_ns)
		move_to(stream, latest->epoch,
			latest->time + (int64_t)((double)since * board->info.hz / 1e9));
	else
		move_to(stream, board->streams->packer.block.epoch, board->streams->time);
	put(stream, DSU_ID_SWITCH, sizeof(struct dsu_wire_switch),
	    &(struct dsu_wire_switch){ id, enabled });
}

static void wake_after(const struct dsu_board *board, int64_t ns)
{
	timerfd_settime(board->timer, 0, &(struct itimerspec){ .it_value.tv_nsec = ns }, NULL);
}

int dsu_board_start_trace(struct dsu_board *board, const struct dsu_trace_start_args *args)
{
	board->lossy = args->flags & DSU_TRACE_LOSSY;
	board->ring_size = args->size;
	board->ring = malloc(args->size);
	board->scratch = malloc(DSU__SOFT_BUFFER_MAX);
	board->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (board->ring && board->scratch && board->timer >= 0)
		board->streams = calloc(board->info.cores + 1, sizeof(*board->streams));
	if (!board->streams)
		return errno;
	dsu_board_begin_streams(board);
	wake_after(board, 1);
	return 0;
}

static void fill_ring(struct dsu_board *board, uint32_t tail)
{
	size_t moved = 0;

	while (moved < board->blocks.count) {
		const uint8_t *block = board->blocks.items + moved;
		uint32_t size = dsu_load32(block) ?
					dsu_load32(block + offsetof(struct dsu_block, size)) :
					4;
		uint32_t at = board->head & (board->ring_size - 1),
			 first = MIN(size, board->ring_size - at);

		if (size > board->ring_size - (board->head - tail))
			break;
		memcpy(board->ring + at, block, first);
		memcpy(board->ring, block + first, size - first);
		board->head += size;
		moved += size;
	}
	board->blocks.count -= moved;
	if (moved)
		memmove(board->blocks.items, board->blocks.items + moved, board->blocks.count);
}

static uint64_t progress(const struct dsu_board *board)
{
	uint64_t sum = 0;

	for (uint32_t i = 0; i < board->info.cores; i++)
		sum += board->streams[i].time;
	return sum;
}

static int collect(struct dsu_board *board, bool last)
{
	uint64_t before = progress(board);
	int errnum = dsu_board_fail(board, dsu_board_look(&board->link));

	if (!errnum && !board->link.absent)
		errnum = board->ops->collect(board, last);
	if (last || errnum || dsu_now_ns() >= board->flush_due)
		close_blocks(board);
	wake_after(board, progress(board) != before ? BUSY_PERIOD_NS : IDLE_PERIOD_NS);
	board->finished = last;
	return errnum ?: board->out_of_memory ? ENOMEM : 0;
}

int dsu_board_sync_trace(struct dsu_board *board, struct dsu_trace_sync_args *args)
{
	bool last = args->flags & DSU_SYNC_FINISH;

	if (!board->streams)
		return EINVAL;
	/* Blocks that wait for the ring hold the board back. */
	if (!board->finished && !board->failure && (last || !board->blocks.count))
		board->failure = collect(board, last);
	fill_ring(board, args->tail);
	args->head = board->head;
	args->state = (board->finished && !board->failure && !board->blocks.count ?
			       DSU_STATE_DRAINED :
			       0) |
		      (board->state_changed ? DSU_STATE_CHANGED : 0);
	return board->head == args->tail ? board->failure : 0;
}
