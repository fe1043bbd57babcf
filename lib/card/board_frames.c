// SPDX-License-Identifier: MIT
/* Taking a board's frames in order, and accounting for those that are missing. */
#include "card/board_stream.h"

#include <inttypes.h>

/* Bytes that are no frame are judged together, unless there are more than this. */
#define STRAY_MAX (4 * DSU__SOFT_BUFFER_MAX)

static void consume(struct dsu_stream_board *self, size_t size)
{
	self->received.count -= size;
	self->searched -= MIN(size, self->searched);
	self->taken += size;
	if (size)
		memmove(self->received.items, self->received.items + size, self->received.count);
}

struct dsu_error *dsu_stream_find_firmware(struct dsu_stream_board *self)
{
	size_t begin = self->searched - MIN(self->searched, sizeof(struct dsu__soft_frame));
	struct dsu__soft_frame head;

	self->has_frames = dsu_frame_find(&self->received, &self->searched, &head);
	if (self->has_frames)
		return dsu_board_admit(&self->board,
				       &(struct dsu_board_sighting){ .info = head.info });
	self->board.has_old_firmware = dsu_frame_of_version_1_in(self->received.items + begin,
								 self->received.count - begin);
	if (self->searched > STRAY_MAX)
		consume(self, self->searched);
	return NULL;
}

/* Text between frames costs no event. Nor does the end of a frame that began before the recorder. */
static void take_stray(struct dsu_stream_board *self, size_t at, size_t size)
{
	struct dsu_board_cluster *cluster = self->board.clusters;
	const uint8_t *bytes = self->received.items + at;
	bool is_first = !self->board.progress;

	if (is_first ? !dsu_frame_begins_in(bytes, size, &cluster->info) :
		       !dsu_frame_remains_in(bytes, size, &cluster->info)) {
		self->text_size += is_first ? 0 : size;
		return;
	}
	dsu_board_take_garbage(&self->board, size);
	self->has_damage_at_end = true;
	for (uint32_t core = 0; core < cluster->info.cores; core++)
		cluster->streams[core].joins_late = false;
}

/* A core goes on after a full frame, a heartbeat or an answer. Only a flush says that it had no more. */
static bool may_hold_events(const struct dsu_stream_board *self,
			    const struct dsu_board_stream *stream)
{
	return !self->has_sent_all && stream->anchored &&
	       !(stream->has_flushed && stream->events == stream->events_at_flush);
}

static void take_unsent(struct dsu_stream_board *self, bool is_cut)
{
	struct dsu_board_cluster *cluster = self->board.clusters;
	bool is_told = false;

	for (uint32_t core = 0; is_cut && core < cluster->info.cores; core++) {
		if (!may_hold_events(self, &cluster->streams[core]))
			continue;
		dsu_board_take_loss(&cluster->streams[core], 0);
		is_told = true;
	}
	if (is_told)
		dsu_board_remark(
			&self->board,
			"its frames break off without an end mark, so events may be missing "
			"there; the firmware sends one with dsu_soft_flush() or dsu_soft_exit()");
	else if (self->has_damage_at_end || (self->exit_time && !self->has_sent_all))
		dsu_board_take_loss(
			&cluster->streams[cluster->info.cores > 1 ? self->board.link.card.cores :
								    0],
			0);
}

/* A link may deliver a frame twice, or after later ones. Its events have been counted by then. */
static bool is_accounted_for(const struct dsu_board_stream *stream,
			     const struct dsu__soft_frame *head)
{
	if (memcmp(&head->info, &stream->cluster->info, sizeof(head->info)) != 0 ||
	    head->sequence == 1)
		return false;
	if (head->sequence == stream->buffer)
		return head->head_crc == stream->head_crc;
	return head->sequence - stream->first_missing <
		       stream->after_missing - stream->first_missing &&
	       stream->buffer - head->sequence <= DSU__SOFT_BUFFERS;
}

static bool is_after_restart(const struct dsu_board_cluster *cluster,
			     const struct dsu__soft_frame *head, const uint32_t *records)
{
	const struct dsu__soft_anchor *anchor = (const struct dsu__soft_anchor *)records;
	const struct dsu_board_stream *stream = &cluster->streams[dsu_frame_core(head)];

	if (memcmp(&head->info, &cluster->info, sizeof(head->info)) != 0)
		return true;
	return stream->anchored && ((int32_t)(head->sequence - stream->buffer) <= 0 ||
				    (int32_t)(anchor->events - stream->events) < 0);
}

static struct dsu_error *restart(struct dsu_stream_board *self, const struct dsu__soft_info *info)
{
	struct dsu_board *board = &self->board;

	/* A reader takes every reset for a place where events may be missing. */
	self->has_damage_at_end = false;
	dsu_cluster_lose_firmware(board->clusters);
	DSU_TRY(dsu_board_admit(board, &(struct dsu_board_sighting){ .info = *info }));
	return board->clusters->is_present ? NULL : dsu_board_mismatch(board, info);
}

static void take_mark(struct dsu_stream_board *self, struct dsu_board_stream *stream)
{
	uint32_t what = stream->note.what;

	if (what >= DSU__MARK_FLUSHED && what <= DSU__MARK_ENDED_EARLY) {
		stream->has_flushed = true;
		stream->events_at_flush = stream->events;
	}
	if (what != DSU__MARK_ENDED && what != DSU__MARK_ENDED_EARLY)
		return;
	self->exit_time = self->exit_time ?: dsu_now_ns();
	self->has_sent_all = what == DSU__MARK_ENDED;
	stream->cluster->exit_status = (int32_t)stream->note.value;
	if (what == DSU__MARK_ENDED_EARLY)
		dsu_board_remark(
			&self->board,
			"a core still held events at the exit; have each call dsu_soft_flush() "
			"before dsu_soft_exit()");
}

static struct dsu_error *take_frame(struct dsu_stream_board *self,
				    const struct dsu__soft_frame *head, const uint8_t *bytes)
{
	struct dsu_board_cluster *cluster = self->board.clusters;
	size_t size = dsu_frame_records_size(head);
	uint32_t *records = self->board.scratch;
	struct dsu_board_stream *stream;

	if (size < sizeof(struct dsu__soft_anchor) ||
	    dsu_frame_core(head) >= MIN(head->info.cores, self->board.link.card.cores) ||
	    dsu_load32(bytes) != DSU__TAG_ANCHOR) {
		dsu_board_take_garbage(&self->board, sizeof(*head) + size);
		return NULL;
	}
	stream = &cluster->streams[dsu_frame_core(head)];
	if (is_accounted_for(stream, head))
		return NULL;
	memcpy(records, bytes, size);
	if (is_after_restart(cluster, head, records))
		DSU_TRY(restart(self, &head->info));
	if (stream->joins_late && head->sequence > 1)
		stream->dropped_unseen = ((struct dsu__soft_anchor *)records)->dropped;
	if (head->sequence != stream->buffer + 1) {
		stream->first_missing = stream->buffer + 1;
		stream->after_missing = head->sequence;
	}
	stream->buffer = head->sequence;
	stream->head_crc = head->head_crc;
	self->skew = MAX(self->skew, head->skew);
	self->has_damage_at_end = !dsu_board_take_records(stream, records, size / 4, false);
	self->has_sent_all &= stream->has_note;
	if (stream->has_note)
		take_mark(self, stream);
	return NULL;
}

struct dsu_error *dsu_stream_take_frames(struct dsu_stream_board *self)
{
	struct dsu_error *err = NULL;
	struct dsu__soft_frame head;
	size_t sound = 0;

	while (!err && self->board.clusters->is_present &&
	       dsu_frame_find(&self->received, &self->searched, &head)) {
		take_stray(self, sound, self->searched - sound);
		self->searched += sizeof(head);
		err = take_frame(self, &head, self->received.items + self->searched);
		sound = self->searched += dsu_frame_records_size(&head);
	}
	if (self->searched - sound > STRAY_MAX) {
		take_stray(self, sound, self->searched - sound);
		sound = self->searched;
	}
	consume(self, sound);
	return err;
}

void dsu_stream_take_end(struct dsu_stream_board *self, bool is_cut)
{
	/* When the user ends a recording, a frame may be under way. */
	take_stray(self, 0, is_cut ? self->received.count : self->searched);
	consume(self, self->received.count);
	take_unsent(self, is_cut || self->exit_time);
	if (self->text_size)
		dsu_board_remark(&self->board,
				 "%" PRIu64
				 " bytes between its frames were passed over, such as text",
				 self->text_size);
}
