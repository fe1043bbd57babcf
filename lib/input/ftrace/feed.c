// SPDX-License-Identifier: MIT
/* The blocks of one CPU, as events and as notes of the gaps between them. */
#include "input/ftrace/ftrace.h"

#include <inttypes.h>

#define ID_SIZE 2
#define THREAD_OFFSET 4
/* The kernel reads its clock without a lock, so time may step back by a little. */
#define STEP_BACK_MAX NSEC_PER_MSEC

ssize_t dsu_ftrace_block_size(const uint8_t *bytes, size_t size)
{
	const struct dsu_ftrace_block *block = (const void *)bytes;

	if (size < sizeof(*block))
		return -1;
	if (le32toh(block->magic) != DSU_FTRACE_MAGIC ||
	    le32toh(block->size) > DSU_FTRACE_PAYLOAD_MAX)
		return 0;
	if (size - sizeof(*block) < le32toh(block->size))
		return -1;
	if (le32toh(block->checksum) != dsu_ftrace_checksum(block))
		return 0;
	return (ssize_t)(sizeof(*block) + le32toh(block->size));
}

static void note_garbled(struct dsu_ftrace_stream *self, uint64_t bytes)
{
	self->garbled_bytes += bytes;
	self->has_uncounted_loss = true;
}

/* All that was garbled since the last event is one place. */
static void report_garbled(struct dsu_ftrace_stream *self)
{
	dsu_damage_report(&self->trace->timeline->damage, self->garbled_bytes,
			  "%s: %" PRIu64 " bytes are damaged or cut short, and left out",
			  self->name, self->garbled_bytes);
	self->garbled_bytes = 0;
}

static inline bool stamp(const struct dsu_ftrace_stream *self, uint64_t time, int64_t *ts)
{
	if (unlikely(time > (uint64_t)DSU_TS_MAX))
		return false;
	*ts = dsu_time_base_map(&self->trace->base, (int64_t)time);
	return *ts <= DSU_TS_MAX;
}

static bool read_more(struct dsu_ftrace_stream *self, int64_t not_before)
{
	const struct dsu_time_base *base = &self->trace->base;
	bool seeks = not_before > self->last_ts && !base->reference;
	dsu_bytes *blocks = &self->blocks;

	if (self->has_ended || dsu_timeline_has_failed(self->trace->timeline))
		return false;
	blocks->count -= self->taken;
	if (blocks->count)
		memmove(blocks->items, blocks->items + self->taken, blocks->count);
	self->taken = 0;
	self->has_ended = !self->trace->ops->read(
		self, seeks ? dsu_sum_ns(not_before, -base->offset) : INT64_MIN);
	if (!dsu_vector_extend(blocks, DSU_FTRACE_SLACK)) {
		self->trace->timeline->out_of_memory = true;
		blocks->count = 0;
		return false;
	}
	blocks->count -= DSU_FTRACE_SLACK;
	memset(blocks->items + blocks->count, 0, DSU_FTRACE_SLACK);
	return true;
}

/* After damage this looks for the next block, byte by byte. */
static const struct dsu_ftrace_block *take_block(struct dsu_ftrace_stream *self, int64_t not_before)
{
	for (;;) {
		size_t left = self->blocks.count - self->taken;
		const uint8_t *at = left ? self->blocks.items + self->taken : NULL;
		ssize_t size = dsu_ftrace_block_size(at, left);

		if (size > 0) {
			self->taken += size;
			return (const void *)at;
		}
		if (size < 0 && read_more(self, not_before))
			continue;
		if (self->taken == self->blocks.count ||
		    (size < 0 && self->trace->timeline->is_growing))
			return NULL;
		self->taken++;
		note_garbled(self, 1);
	}
}

static bool open_next_page(struct dsu_ftrace_stream *self, int64_t not_before)
{
	const struct dsu_ftrace_block *block;
	uint64_t sequence, *missing;
	int64_t ts;

	if (self->page.at != self->page.end)
		note_garbled(self, self->page.end - self->page.at);
	self->page = (struct dsu_ftrace_page){ 0 };
	block = take_block(self, not_before);
	if (!block)
		return false;
	sequence = le64toh(block->sequence);
	if (self->sequence != sequence && self->sequence != DSU_FTRACE_ANY_SEQUENCE &&
	    !self->garbled_bytes) {
		dsu_damage_report(&self->trace->timeline->damage, 1,
				  "%s: pages before its page %" PRIu64 " are damaged or missing",
				  self->name, sequence);
		self->has_uncounted_loss = true;
	}
	self->sequence = sequence + 1;
	if (le16toh(block->kind) != DSU_FTRACE_PAGE)
		return true;
	missing = le16toh(block->flags) & DSU_FTRACE_SKIPPED ? &self->skipped : &self->lost;
	*missing = MIN(*missing + MIN(le64toh(block->lost), INT64_MAX), INT64_MAX);
	self->has_uncounted_loss |= le16toh(block->flags) & DSU_FTRACE_LOST_UNKNOWN;
	self->has_skipped |= le16toh(block->flags) & DSU_FTRACE_SKIPPED;
	if (stamp(self, le64toh(block->time), &ts))
		self->block_ts = ts;
	if (block->size &&
	    !dsu_ftrace_page_open(&self->page, self->trace->abi, (const uint8_t *)(block + 1),
				  le32toh(block->size)))
		note_garbled(self, le32toh(block->size));
	return true;
}

/* This makes the page's event the feed's, unless it is garbled. */
static inline bool take_event(struct dsu_ftrace_stream *self)
{
	const struct dsu_ftrace *trace = self->trace;
	const struct dsu_ftrace_page *page = &self->page;
	size_t id = dsu_ftrace_load(trace->abi, page->data, ID_SIZE);
	const struct dsu_ftrace_class *class =
		id < trace->classes.count ? trace->classes.items[id] : NULL;
	struct dsu_event *event = &self->feed.event;
	int64_t ts;

	if (unlikely(!class || page->size < MAX(class->least_size, DSU_FTRACE_COMMON_SIZE) ||
		     !stamp(self, page->time, &ts) || ts + STEP_BACK_MAX < self->last_ts)) {
		note_garbled(self, page->size + 4);
		return false;
	}
	event->ts = MAX(ts, self->last_ts);
	event->class = class->class;
	event->handle = self;
	event->thread = dsu_ftrace_load(trace->abi, page->data + THREAD_OFFSET, 4);
	self->unpacked = NULL;
	return true;
}

static inline bool has_gap(const struct dsu_ftrace_stream *self)
{
	return self->lost || self->has_uncounted_loss || self->has_skipped;
}

/* A gap begins at the event before it, and ends at @until. */
static void give_note(struct dsu_ftrace_stream *self, int64_t until)
{
	bool is_loss = self->lost || self->has_uncounted_loss;
	struct dsu_event *event = &self->feed.event;

	if (self->garbled_bytes)
		report_garbled(self);
	if (self->last_ts == INT64_MIN)
		self->last_ts = until;
	event->ts = self->last_ts;
	event->class = is_loss ? self->trace->lost : self->trace->skipped;
	event->payload = (const uint8_t *)self->note;
	event->size = event->class->tracepoint->size;
	event->thread = 0;
	self->note[0] = is_loss ? self->lost : self->skipped;
	self->note[1] = MAX(until, self->last_ts) - self->last_ts;
	if (self->lost)
		self->lost = 0;
	else if (self->has_uncounted_loss)
		self->has_uncounted_loss = false;
	else
		self->skipped = self->has_skipped = false;
}

void dsu_ftrace_advance(struct dsu_feed *feed, int64_t not_before)
{
	struct dsu_ftrace_stream *self = container_of(feed, struct dsu_ftrace_stream, feed);

	for (;;) {
		if (likely(self->has_event ||
			   dsu_ftrace_page_next(&self->page, self->trace->abi))) {
			self->has_event = take_event(self);
			if (likely(self->has_event))
				break;
		} else if (!open_next_page(self, not_before)) {
			feed->event.ts = DSU_END_OF_TIME;
			if (has_gap(self))
				give_note(self, self->block_ts);
			return;
		}
	}
	if (unlikely(has_gap(self))) {
		give_note(self, feed->event.ts);
		return;
	}
	self->has_event = false;
	self->last_ts = feed->event.ts;
}
