// SPDX-License-Identifier: MIT
/* A board that sends its buffers, as frames, which reach us through a pipe. */
#include "card/board_private.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include "uapi/dsu_host.h"

#define READ_SIZE (256 * 1024)

/* False if nothing came within @timeout_ms. */
static bool receive(struct dsu_board *board, int timeout_ms)
{
	struct pollfd input = { .fd = board->input, .events = POLLIN };
	uint8_t *room;
	ssize_t got;

	if (board->input < 0 || poll(&input, 1, timeout_ms) <= 0)
		return false;
	room = dsu_vector_extend(&board->received, READ_SIZE);
	board->out_of_memory |= !room;
	got = room ? read(board->input, room, READ_SIZE) : 0;
	board->received.count -= room ? READ_SIZE - MAX(got, 0) : 0;
	if (!got || (got < 0 && errno != EAGAIN)) {
		close(board->input);
		board->input = -1;
	}
	return got > 0;
}

/* The first frame whose head has come, from *@at on. What is passed over is no frame. */
static bool next_frame(const struct dsu_board *board, size_t *at, struct dsu__soft_frame *frame)
{
	for (; *at + sizeof(*frame) <= board->received.count; ++*at) {
		memcpy(frame, board->received.items + *at, sizeof(*frame));
		if (frame->info.magic == DSU__FRAME_MAGIC && frame->size <= DSU__SOFT_BUFFER_MAX &&
		    frame->check == ~(DSU__FRAME_MAGIC ^ frame->size ^ frame->sequence))
			return true;
	}
	return false;
}

static void consume(struct dsu_board *board, size_t size)
{
	board->received.count -= size;
	if (size)
		memmove(board->received.items, board->received.items + size, board->received.count);
}

/* A recorder may join in mid-frame, so what comes before the first is no damage. */
static int find(struct dsu_board *board, struct dsu__soft_info *info)
{
	struct dsu__soft_frame frame;
	size_t at = 0;

	receive(board, 0);
	if (next_frame(board, &at, &frame))
		*info = frame.info;
	else if (board->input < 0)
		return dsu_board_fail(
			board, dsu_fail(DSU_ERROR_NOT_FOUND,
					"%s: it ended without a frame of the soft DSU; pass on "
					"all that DSU_PORT_SEND gets",
					board->link.path));
	consume(board, at);
	return 0;
}

static void attach(struct dsu_board *board)
{
	(void)board;
}

static void take_records(struct dsu_board *board, const struct dsu__soft_frame *frame)
{
	struct dsu_board_stream *stream = &board->streams[frame->value];
	const struct dsu__soft_anchor *anchor = (const struct dsu__soft_anchor *)board->scratch;

	if (!stream->anchored && frame->sequence > 1 && frame->size >= sizeof(*anchor))
		stream->dropped = anchor->dropped;
	if (frame->sequence != stream->buffer + 1)
		dsu_board_take_loss(stream, 0);
	stream->buffer = frame->sequence;
	dsu_board_take_records(stream, board->scratch, frame->size / 4, false);
}

static bool is_after_restart(const struct dsu_board *board, const struct dsu__soft_frame *frame)
{
	const struct dsu_board_stream *stream = &board->streams[frame->value % board->info.cores];

	return frame->info.image_id != board->info.image_id ||
	       (frame->kind == DSU__FRAME_RECORDS && stream->anchored &&
		(int32_t)(frame->sequence - stream->buffer) <= 0);
}

/* Gives whether the answer to the latest question was among the frames, and then fills in @sample. */
static bool take_frames(struct dsu_board *board, struct dsu_clock_sample *sample)
{
	const struct dsu__soft_anchor *anchor = (const struct dsu__soft_anchor *)board->scratch;
	struct dsu__soft_frame frame;
	size_t at = 0, sound = 0;
	bool answered = false;

	while (next_frame(board, &at, &frame) &&
	       at + sizeof(frame) + frame.size <= board->received.count) {
		if (is_after_restart(board, &frame)) {
			dsu_board_lose_firmware(board);
			break;
		}
		dsu_board_take_garbage(board, at - sound);
		memcpy(board->scratch, board->received.items + at + sizeof(frame), frame.size);
		sound = at += sizeof(frame) + frame.size;
		board->skew = MAX(board->skew, frame.skew);
		if (frame.kind == DSU__FRAME_RECORDS && frame.value < board->info.cores)
			take_records(board, &frame);
		if (frame.kind != DSU__FRAME_TIME || frame.value != board->asked || !sample ||
		    frame.size < sizeof(*anchor))
			continue;
		sample->time = dsu_load64(anchor->time);
		sample->epoch = dsu_board_epoch(board, anchor->epoch);
		answered = true;
	}
	dsu_board_take_garbage(board, at - sound);
	consume(board, at);
	return answered;
}

static int collect(struct dsu_board *board, bool last)
{
	(void)last;
	receive(board, 0);
	take_frames(board, NULL);
	if (board->input >= 0 || board->link.absent)
		return 0;
	dsu_board_take_garbage(board, board->received.count);
	board->received.count = 0;
	dsu_board_set_state(board, DSU_CLUSTER_STOPPED);
	return 0;
}

static int sample_clock(struct dsu_board *board, struct dsu_clock_sample *sample)
{
	int64_t deadline = dsu_deadline(DSU_HANDSHAKE_READY_MS);

	if (board->doorbell.fd <= 0 || !board->streams)
		return EAGAIN;
	sample->before_ns = dsu_now_ns();
	dsu_board_ring(board, ++board->asked);
	while (!board->link.absent && dsu_now_ns() < deadline &&
	       receive(board, dsu_ms_left(deadline))) {
		sample->after_ns = dsu_now_ns();
		if (take_frames(board, sample)) {
			dsu_board_widen(board, sample, board->skew);
			return 0;
		}
	}
	return EAGAIN;
}

static const struct dsu_board_ops pipe_ops = { find, attach, collect, sample_clock };

struct dsu_error *dsu_board_open_pipe(const char *path, struct dsu_link **out)
{
	bool standard = !strcmp(path, "-");
	struct dsu_board *board =
		dsu_board_create(&pipe_ops, strdup(standard ? "standard input" : path));
	struct dsu_error *err;

	if (!board)
		return dsu_no_memory();
	board->input = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
				  open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (board->input >= 0) {
		*out = &board->link;
		return NULL;
	}
	err = dsu_fail_errno(errno, "%s", path);
	dsu_link_close(&board->link);
	return err;
}
