// SPDX-License-Identifier: MIT
/* A board's trace: its streams, and the ring through which their blocks reach the recorder. */
#include "card/board_private.h"

#include <errno.h>
#include <sys/timerfd.h>
#include "base/topology.h"

#define FLUSH_PERIOD_MS 20
/* Between looks at the board, while it sends something and while it does not. */
#define BUSY_PERIOD_NS (NSEC_PER_MSEC / 2)
#define IDLE_PERIOD_NS (2 * NSEC_PER_MSEC)

static void keep_block(struct dsu_packer *packer)
{
	struct dsu_board *board =
		container_of(packer, struct dsu_board_stream, packer)->cluster->board;

	board->out_of_memory |=
		!dsu_bytes_append(&board->blocks, packer->bytes, packer->block.size);
}

void dsu_cluster_close_blocks(struct dsu_board_cluster *cluster)
{
	for (uint32_t i = 0; cluster->streams && i <= cluster->board->link.card.cores; i++)
		dsu_packer_close(&cluster->streams[i].packer);
}

/* The counts begin again, which a reader shows as a reset. */
void dsu_cluster_begin_streams(struct dsu_board_cluster *cluster)
{
	struct dsu_board *board = cluster->board;
	unsigned int count = dsu_streams_per_cluster(&board->link.card);

	for (uint32_t i = 0; i < count; i++) {
		struct dsu_board_stream *stream = &cluster->streams[i];

		memset(stream, 0, offsetof(struct dsu_board_stream, packer));
		stream->cluster = cluster;
		stream->core = i + 1 < count ? i : DSU_CORE_NONE;
		dsu_packer_init(&stream->packer, dsu_cluster_number(cluster) * count + i,
				board->ring_size, keep_block);
	}
	cluster->unprivileged = 0;
	dsu_board_names_reset(cluster);
	if (!board->lossy && cluster->generation && !(cluster->info.flags & DSU__SOFT_WAITS))
		dsu_board_remark(board, "--blocking has no effect on %s, %s",
				 dsu_cluster_image(cluster)->image->name,
				 cluster->info.flags & DSU__SOFT_SENDS ?
					 "which sends frames and waits only for its link" :
					 "whose struct dsu_soft_config has no .max_wait_ms");
	board->ops->attach(cluster);
}

/* The recorder counts what is no block. */
void dsu_board_take_garbage(struct dsu_board *board, size_t size)
{
	uint8_t *room = size ? dsu_vector_extend(&board->blocks, roundup(size, 4)) : NULL;

	if (room)
		memset(room, 0, roundup(size, 4));
	board->out_of_memory |= size && !room;
}

struct dsu_board_losses dsu_board_losses(struct dsu_link *link)
{
	return dsu_board_of(link)->losses;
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
	if (!board->ring || !board->scratch || board->timer < 0)
		return errno;
	dsu_for_each_cluster(cluster, board)
	{
		cluster->streams = calloc(board->link.card.cores + 1, sizeof(*cluster->streams));
		if (!cluster->streams)
			return ENOMEM;
	}
	board->is_tracing = true;
	dsu_for_each_cluster(cluster, board)
	{
		if (cluster->is_present)
			dsu_cluster_begin_streams(cluster);
	}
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

static int collect(struct dsu_board *board, bool last)
{
	uint64_t before = board->progress;
	int errnum = dsu_board_fail(board, board->ops->collect(board, last));

	if (last || errnum || dsu_now_ns() >= board->flush_due) {
		dsu_for_each_cluster(cluster, board) dsu_cluster_close_blocks(cluster);
		board->flush_due = dsu_deadline(FLUSH_PERIOD_MS);
	}
	wake_after(board, board->progress != before ? BUSY_PERIOD_NS : IDLE_PERIOD_NS);
	board->finished = last;
	return errnum ?: board->out_of_memory ? ENOMEM : 0;
}

int dsu_board_sync_trace(struct dsu_board *board, struct dsu_trace_sync_args *args)
{
	bool last = args->flags & DSU_SYNC_FINISH;

	if (!board->is_tracing)
		return EINVAL;
	fill_ring(board, args->tail);
	/* Blocks that wait for the ring hold the board back. */
	if (!board->finished && !board->failure && (last || !board->blocks.count))
		board->failure = collect(board, last);
	fill_ring(board, args->tail);
	args->head = board->head;
	args->state = (board->finished && !board->failure && !board->blocks.count ?
			       DSU_STATE_DRAINED :
			       0) |
		      (board->state_changed ? DSU_STATE_CHANGED : 0);
	board->state_changed = false;
	return board->head == args->tail ? board->failure : 0;
}
