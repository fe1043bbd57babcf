// SPDX-License-Identifier: MIT
/* A board whose memory the host can map. Nothing that it reads there is trusted. */
#include "card/board_private.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include "base/file.h"
#include "uapi/dsu_host.h"

/* A polled board answers at its next tick. Waiting for that in sleep would often miss its patience. */
#define SPIN_NS (1500 * NSEC_PER_USEC)
#define YIELD_AFTER_NS (20 * NSEC_PER_USEC)
#define NAP_US 50

int dsu_board_lock(const struct dsu_board *board, int which, int command, short type)
{
	return dsu_window_lock(&board->window, which, command, type);
}

static struct dsu__soft_core *shared_of(const struct dsu_board *board, uint32_t core)
{
	return (struct dsu__soft_core *)(board->header + 1) + core;
}

static bool holds_header(const struct dsu_window *window, uint64_t at,
			 struct dsu__soft_header *copy)
{
	if (dsu_window_get((uint32_t *)(window->bytes + at)) != DSU__SOFT_MAGIC)
		return false;
	dsu_window_read(copy, window->bytes + at, sizeof(copy->board));
	return copy->board.check ==
	       ~(DSU__SOFT_MAGIC ^ copy->board.address[0] ^ copy->board.info.image_id);
}

static int find(struct dsu_board *board, struct dsu__soft_info *info)
{
	const struct dsu_window *window = &board->window;
	struct dsu__soft_header copy;

	if (board->lent && ioctl(window->fd, DSU_IOC_INFO, &(struct dsu_info_args){ 0 }))
		return errno;
	for (uint64_t at = -window->offset % DSU__SOFT_LINE;
	     dsu_window_holds(window, at, sizeof(copy)); at += DSU__SOFT_LINE) {
		const struct dsu__soft_info *found = &copy.board.info;
		uint64_t size;

		if (!holds_header(window, at, &copy))
			continue;
		size = sizeof(copy) +
		       found->cores * (sizeof(struct dsu__soft_core) +
				       (uint64_t)DSU__SOFT_BUFFERS * found->buffer_size);
		if (dsu_board_info_valid(found) && !dsu_window_holds(window, at, size))
			return dsu_board_fail(
				board,
				dsu_fail(DSU_ERROR_INVALID,
					 "%s: the soft DSU's memory goes on to %#llx, beyond this "
					 "range; give a larger SIZE",
					 board->link.path,
					 (unsigned long long)(window->offset + at + size)));
		board->header = (struct dsu__soft_header *)(window->bytes + at);
		board->window_address = dsu_load64(copy.board.address) - at;
		*info = *found;
		break;
	}
	return 0;
}

static bool has_restarted(const struct dsu_board *board)
{
	return !board->post_mortem &&
	       (dsu_window_get(&board->header->host.session) != board->session ||
		dsu_window_get(&board->header->board.info.magic) != DSU__SOFT_MAGIC);
}

/* Copy the whole records from the stream's place on. Gives their words. */
static size_t copy_records(const struct dsu_board_stream *stream, uint32_t core)
{
	const struct dsu_board *board = stream->board;
	size_t size = board->info.buffer_size / 4, room = size - stream->words_read, count = 0;
	const uint32_t *from =
		(const uint32_t *)shared_of(board, board->info.cores) + stream->words_read +
		(core * DSU__SOFT_BUFFERS + stream->buffer % DSU__SOFT_BUFFERS) * size;

	for (uint32_t tag; count < room && (tag = dsu_window_get(from + count));) {
		size_t words = MIN(dsu_soft_record_words(tag), room - count);

		board->scratch[count] = tag;
		dsu_window_read(board->scratch + count + 1, from + count + 1, 4 * (words - 1));
		count += words;
	}
	return count;
}

static void go_to_buffer(struct dsu_board_stream *stream, uint32_t buffer)
{
	stream->buffer = buffer;
	stream->words_read = stream->events_read = 0;
}

/* The firmware overwrites only while it takes the recorder for dead, or before there is one. */
static void pass_overwritten(struct dsu_board_stream *stream, const struct dsu__soft_core *shared,
			     uint32_t opened)
{
	uint32_t gone = dsu_window_get(&shared->board.overwritten) - stream->overwritten;

	stream->overwritten += gone;
	gone -= MIN(gone, stream->events_read);
	if (stream->anchored)
		dsu_board_take_loss(stream, gone);
	else
		stream->skipped += gone;
	go_to_buffer(stream, opened - DSU__SOFT_BUFFERS);
}

static void drain_core(struct dsu_board *board, uint32_t core, bool unseen)
{
	struct dsu_board_stream *stream = &board->streams[core];
	struct dsu__soft_core *shared = shared_of(board, core);
	uint32_t opened = dsu_window_get(&shared->board.opened);

	if (opened - stream->buffer > DSU__SOFT_BUFFERS)
		pass_overwritten(stream, shared, opened);
	while (stream->buffer != opened) {
		size_t count = copy_records(stream, core);

		/* The copy is done before the look at what would have spoiled it. */
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
		if (has_restarted(board) ||
		    dsu_window_get(&shared->board.opened) - stream->buffer > DSU__SOFT_BUFFERS)
			return;
		stream->events_read +=
			dsu_board_take_records(stream, board->scratch, count, unseen);
		stream->words_read += count;
		if (stream->buffer + 1 == opened)
			break;
		go_to_buffer(stream, stream->buffer + 1);
		dsu_window_put(&board->window, &shared->host.released, stream->buffer);
	}
}

static void attach(struct dsu_board *board)
{
	struct dsu__soft_header *header = board->header;
	/* The first recorder gets the boot's events. To a later one they are stale. */
	bool stale = dsu_window_get(&header->host.session) && !board->post_mortem;

	board->session = (uint32_t)dsu_now_ns() | 1;
	board->heartbeat = dsu_window_get(&header->host.heartbeat) + 1;
	dsu_window_put(&board->window, &header->host.session, board->session);
	dsu_window_put(&board->window, &header->host.heartbeat, board->heartbeat);
	dsu_window_put(&board->window, &header->host.recorder,
		       board->lossy ? DSU__RECORDER_LOSSY : DSU__RECORDER_BLOCKING);
	for (uint32_t core = 0; core < board->info.cores; core++) {
		const struct dsu__soft_core *shared = shared_of(board, core);
		struct dsu_board_stream *stream = &board->streams[core];
		uint32_t dropped = dsu_window_get(&shared->board.dropped);

		/* What a recorder has had is still there, and a post-mortem wants it too. */
		stream->buffer = board->post_mortem ? 0 : dsu_window_get(&shared->host.released);
		*(stale ? &stream->dropped : &stream->dropped_unseen) = dropped;
		if (stale)
			drain_core(board, core, true);
		stream->skipped = 0;
	}
	dsu_board_read_sites(board);
	dsu_board_apply_patterns(board);
}

static int collect(struct dsu_board *board, bool last)
{
	struct dsu__soft_header *header = board->header;
	/* Before the records, so that none that came before the exit is left behind. */
	bool exited = dsu_window_get(&header->board.exited);

	if (has_restarted(board)) {
		dsu_board_lose_firmware(board);
		return 0;
	}
	dsu_window_put(&board->window, &header->host.heartbeat, ++board->heartbeat);
	dsu_window_put(&board->window, &header->host.started, 1);
	dsu_board_follow_switches(board);
	for (uint32_t core = 0; board->generation && core < board->info.cores; core++) {
		drain_core(board, core, false);
		if (last && !has_restarted(board))
			dsu_board_take_drops(
				&board->streams[core],
				dsu_window_get(&shared_of(board, core)->board.dropped));
	}
	if (last)
		dsu_window_put(&board->window, &header->host.recorder, DSU__RECORDER_NONE);
	board->exit_status = (int32_t)dsu_window_get(&header->board.exit_status);
	if (exited || board->post_mortem)
		dsu_board_set_state(board,
				    board->post_mortem ? DSU_CLUSTER_STOPPED : DSU_CLUSTER_EXITED);
	return 0;
}

static bool exchange(struct dsu_board *board, uint32_t flags, bool ring, int64_t deadline,
		     struct dsu_clock_sample *sample)
{
	struct dsu__soft_header *header = board->header;
	uint32_t ping = ((dsu_window_get(&header->host.ping) | DSU__PING_LAST) + 1) | flags;
	int64_t before = dsu_now_ns();

	dsu_window_put(&board->window, &header->host.ping, ping);
	if (ring)
		dsu_board_ring(board, 0);
	for (unsigned int spins = 1; dsu_window_get(&header->clock.pong) != ping; spins++) {
		int64_t now = spins % 16 ? before : dsu_now_ns();

		if (now > deadline)
			return false;
		if (now - before > SPIN_NS)
			usleep(NAP_US);
		else if (now - before > YIELD_AFTER_NS)
			sched_yield();
	}
	sample->after_ns = dsu_now_ns();
	sample->before_ns = before;
	dsu_window_read(&sample->time, header->clock.time, sizeof(sample->time));
	sample->epoch = dsu_window_get(&header->clock.epoch);
	return true;
}

static int sample_clock(struct dsu_board *board, struct dsu_clock_sample *best)
{
	int64_t deadline = dsu_deadline(DSU_HANDSHAKE_READY_MS);
	struct dsu_clock_sample sample = { 0 };
	uint32_t skew = 0;
	bool ring = true;
	int taken = 0;

	while (taken < DSU_HANDSHAKE_EXCHANGES && !has_restarted(board) &&
	       exchange(board, taken == DSU_HANDSHAKE_EXCHANGES - 1 ? DSU__PING_LAST : 0, ring,
			deadline, &sample)) {
		if (!taken++ ||
		    sample.after_ns - sample.before_ns < best->after_ns - best->before_ns)
			*best = sample;
		/* From the first answer on, the firmware is waiting. */
		if (ring)
			deadline = dsu_now_ns() + DSU_HANDSHAKE_BURST_US * NSEC_PER_USEC;
		ring = false;
	}
	if (!taken || has_restarted(board))
		return EAGAIN;
	for (uint32_t core = 0; core < board->info.cores; core++)
		skew = MAX(skew, dsu_window_get(&shared_of(board, core)->board.skew));
	best->epoch = dsu_board_epoch(board, best->epoch);
	dsu_board_widen(board, best, skew);
	return 0;
}

static const struct dsu_board_ops memory_ops = { find, attach, collect, sample_clock };

/* Takes @window and @name over, and @err, which says whether they were opened. */
static struct dsu_error *adopt(struct dsu_window *window, char *name, struct dsu_error *err,
			       struct dsu_link **out)
{
	struct dsu_board *board = err ? NULL : dsu_board_create(&memory_ops, name);

	if (!board) {
		free(err ? name : NULL);
		dsu_window_close(window);
		return err ?: dsu_no_memory();
	}
	board->window = *window;
	*out = &board->link;
	return NULL;
}

struct dsu_error *dsu_board_open_memory(const char *name, struct dsu_link **out)
{
	struct dsu_window window = { 0 };
	char *absolute = NULL;
	struct dsu_error *err = dsu_window_open_named(&window, name, &absolute);

	return adopt(&window, absolute, err, out);
}

struct dsu_error *dsu_board_open_lent(const char *path, const struct dsu_info_args *info,
				      struct dsu_link **out)
{
	struct dsu_window window;
	struct dsu_error *err = dsu_window_open(&window, path, 0, info->card.memory_size);

	DSU_TRY(adopt(&window, realpath(path, NULL), err, out));
	dsu_board_of(*out)->lent = (*out)->has_driver = true;
	(*out)->id = info->number;
	return NULL;
}
