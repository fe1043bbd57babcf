// SPDX-License-Identifier: MIT
/* Commands to a board that sends frames: the clock's handshake, and switching. */
#include "card/board_stream.h"

#include <errno.h>
#include <zlib.h>
#include "base/file.h"

/* The firmware has so long to begin an answer. Frames that are ahead of it may take the rest. */
#define QUIET_PATIENCE_MS 100
#define BUSY_PATIENCE_MS 1000
/* A flag is tried so often, with twice the patience each time. */
#define FLAG_TRIES 5
#define FLUSH_TRIES 4
#define BITS_PER_BYTE_ON_A_LINE 10

/* An answer ends its frame. */
struct ending {
	struct dsu__soft_anchor anchor;
	struct dsu__soft_note note;
};

struct answer {
	struct dsu__soft_frame head;
	struct ending ending;
	/* The command was written after the one, and the frame's first byte came before the other. */
	int64_t asked_ns, arrived_ns;
};

bool dsu_stream_leads_back(const struct dsu_stream_board *self)
{
	return !self->has_ended && (self->is_serial || self->board.doorbell.fd > 0);
}

/* Gives the word that the answer repeats. A write that fails shows as a command without an answer. */
static uint32_t send_command(struct dsu_stream_board *self, enum dsu__soft_operation operation,
			     uint32_t marker, uint32_t index)
{
	struct dsu__soft_command command = {
		.what = DSU__COMMAND_SYNC | operation << 8 | (uint32_t)++self->serial_number << 16,
		.marker = marker,
		.index = index,
	};

	command.crc = crc32(0, (const uint8_t *)&command, offsetof(typeof(command), crc));
	dsu_write_all(self->board.doorbell.fd > 0 ? self->board.doorbell.fd : self->fd, &command,
		      sizeof(command));
	return command.what;
}

void dsu_stream_tell(struct dsu_stream_board *self, enum dsu__soft_operation operation)
{
	if (dsu_stream_leads_back(self))
		send_command(self, operation, 0, 0);
}

static bool find_answer(const struct dsu_stream_board *self, size_t *at, uint32_t what,
			struct answer *answer)
{
	while (dsu_frame_find(&self->received, at, &answer->head)) {
		size_t size = dsu_frame_records_size(&answer->head);
		size_t end = *at + sizeof(answer->head) + size;

		if (size >= sizeof(answer->ending)) {
			memcpy(&answer->ending, self->received.items + end - sizeof(answer->ending),
			       sizeof(answer->ending));
			if (answer->ending.note.tag == DSU__TAG_NOTE &&
			    answer->ending.note.what == what &&
			    answer->ending.anchor.tag == DSU__TAG_ANCHOR)
				return true;
		}
		*at = end;
	}
	return false;
}

/* An answer's frame may have to wait for all the buffers. */
static int patience_ms(const struct dsu_stream_board *self, size_t bytes, int least)
{
	uint64_t ms = self->baud ? 1000ULL * BITS_PER_BYTE_ON_A_LINE * bytes / self->baud : 0;

	return least + (int)MIN(ms, 10ULL * BUSY_PATIENCE_MS);
}

static bool await_answer(struct dsu_stream_board *self, uint32_t what, int quiet_ms,
			 struct answer *answer)
{
	size_t all = (size_t)DSU__SOFT_BUFFERS * self->board.clusters->info.buffer_size;
	int64_t deadline = dsu_deadline(
		patience_ms(self, all, quiet_ms + (self->has_answered ? BUSY_PATIENCE_MS : 0)));
	DSU_VECTOR(struct arrival {
		size_t count;
		int64_t ns;
	})
	arrivals = { 0 };
	size_t at = self->received.count;
	bool found = false;

	quiet_ms = patience_ms(self, sizeof(struct dsu__soft_command), quiet_ms);
	while (!found && dsu_now_ns() < deadline && dsu_stream_receive(self, quiet_ms) &&
	       dsu_vector_push(&arrivals,
			       (struct arrival){ self->received.count, self->last_arrival }))
		found = find_answer(self, &at, what, answer);
	for (size_t i = arrivals.count; found && i-- && arrivals.items[i].count > at;)
		answer->arrived_ns = arrivals.items[i].ns;
	free(arrivals.items);
	return found;
}

/* It fails too if the firmware has restarted, since the command was meant for the one before. */
static bool ask(struct dsu_stream_board *self, enum dsu__soft_operation operation, uint32_t marker,
		uint32_t index, int quiet_ms, struct answer *answer)
{
	struct dsu_board *board = &self->board;
	uint32_t starts = self->starts;

	if (!dsu_stream_leads_back(self) || board->failure)
		return false;
	answer->asked_ns = dsu_now_ns();
	if (!await_answer(self, send_command(self, operation, marker, index), quiet_ms, answer))
		return false;
	self->has_answered = true;
	return self->starts == starts &&
	       !memcmp(&answer->head.info, &board->clusters->info, sizeof(answer->head.info));
}

bool dsu_stream_flush(struct dsu_stream_board *self)
{
	for (int i = 0; i < FLUSH_TRIES; i++) {
		if (ask(self, DSU__ASK_TIME, 0, 0, QUIET_PATIENCE_MS << i, &(struct answer){ 0 }))
			return true;
	}
	return false;
}

/*
 * The frame says when it left. That was after the command was written, by at least the time that the
 * firmware has measured in between, so a frame that waits for others does not widen the sample.
 */
int dsu_stream_sample(struct dsu_board_cluster *cluster, struct dsu_clock_sample *sample,
		      uint32_t *skew)
{
	struct dsu_stream_board *self = dsu_stream_board_of(cluster->board);
	struct dsu_board *board = cluster->board;
	uint32_t starts = self->starts, waited;
	struct answer answer;

	if (!board->is_tracing || !ask(self, DSU__ASK_TIME, 0, 0, QUIET_PATIENCE_MS, &answer))
		return EAGAIN;
	/* Only the frames before the answer show whether it is of the same start. */
	if (!board->finished)
		board->failure = dsu_board_fail(board, dsu_stream_take_frames(self));
	waited = answer.head.sent - answer.ending.anchor.time[0];
	if (board->failure || self->starts != starts || waited > INT32_MAX ||
	    (int32_t)(answer.head.sequence -
		      cluster->streams[dsu_frame_core(&answer.head) % cluster->info.cores].buffer) <
		    0)
		return EAGAIN;
	*sample = (struct dsu_clock_sample){
		.before_ns = answer.asked_ns +
			     (waited - MIN(waited, 1)) * NSEC_PER_SEC / board->link.card.hz_max,
		.time = dsu_load64(answer.ending.anchor.time) + waited,
		.after_ns = answer.arrived_ns,
		.epoch = answer.ending.anchor.epoch,
	};
	/* A counter that is faster than it claims shows as a contradiction among the samples. */
	if (sample->before_ns > sample->after_ns)
		sample->before_ns = answer.asked_ns;
	/* The answer may be another core's than the one whose events are placed. */
	*skew = 2 * MAX(self->skew, answer.head.skew);
	return 0;
}

static int unreachable_flag(struct dsu_stream_board *self, const struct dsu_tracepoint *tp)
{
	struct dsu_board *board = &self->board;

	return dsu_board_fail(
		board,
		dsu_stream_leads_back(self) ?
			dsu_fail(
				DSU_ERROR_TIMEOUT,
				"%s: the board does not answer about %s; pass each byte that it "
				"receives to dsu_soft_answer(), or switch in the ELF file with enable -i",
				board->link.path, tp->name) :
			dsu_fail(
				DSU_ERROR_INVALID,
				"%s: nothing leads back to the board, so %s cannot be switched; add a "
				"--doorbell, or switch in the ELF file with enable -i",
				board->link.path, tp->name));
}

/* Nobody else can switch while this link has the line, so what it has learnt stays true. */
int dsu_stream_reach_flag(struct dsu_board_cluster *cluster, const struct dsu_tracepoint *tp,
			  enum dsu__soft_operation operation, bool *enabled)
{
	struct dsu_stream_board *self = dsu_stream_board_of(cluster->board);
	const struct dsu_board_image *known = dsu_cluster_image(cluster);
	size_t index = tp - known->image->catalog->tracepoints.items;
	const struct dsu_board_marker *marker = &known->markers[index];
	uint64_t offset = marker->address - dsu_board_code_address(known->image, &cluster->info);
	struct answer answer;

	*enabled = cluster->flags[index] == DSU_FLAG_ON;
	if (cluster->flags[index] &&
	    (operation == DSU__ASK_READ || *enabled == (operation == DSU__ASK_ENABLE)))
		return 0;
	for (int i = 0; i < FLAG_TRIES; i++) {
		if (!ask(self, operation, offset, marker->index, QUIET_PATIENCE_MS << i, &answer) ||
		    answer.ending.note.value == DSU__NO_SUCH_FLAG)
			continue;
		*enabled = answer.ending.note.value & DSU__TAG_PRESENT >> 24;
		if (operation == DSU__ASK_READ)
			dsu_cluster_note_flag(cluster, tp, *enabled, -1);
		return 0;
	}
	/* The command may have been carried out, and only its answer lost. */
	cluster->flags[index] = DSU_FLAG_UNKNOWN;
	return unreachable_flag(self, tp);
}

int dsu_stream_switch_sites(struct dsu_board_cluster *cluster,
			    const struct dsu_site_change *changes, size_t count)
{
	for (const struct dsu_site_change *change = changes; change < changes + count; change++) {
		const struct dsu_tracepoint *tp =
			dsu_catalog_find(dsu_cluster_catalog(cluster), change->id);
		bool enabled = false;
		int errnum = 0;
		int64_t host_ns;

		/* A capture hears only of what changes. */
		if (cluster->board->is_tracing)
			errnum = dsu_stream_reach_flag(cluster, tp, DSU__ASK_READ, &enabled);
		host_ns = dsu_now_ns();
		errnum = errnum ?:
				  dsu_stream_reach_flag(cluster, tp,
							change->enable ? DSU__ASK_ENABLE :
									 DSU__ASK_DISABLE,
							&enabled);
		if (errnum)
			return errnum;
		dsu_cluster_note_flag(cluster, tp, enabled, host_ns);
	}
	return 0;
}
