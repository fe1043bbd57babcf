// SPDX-License-Identifier: MIT
/* From the soft DSU's records to those of a card. Nothing in them is trusted. */
#include "card/board_private.h"

#define STRING_WHOLE_MAX 255
#define CUT_MARK "\u2026"

static uint64_t ticks_since(const struct dsu_board_stream *stream, uint32_t counter,
			    uint32_t before)
{
	return (counter - before) & dsu_low_bits(stream->cluster->info.counter_bits);
}

/* The strings and arrays come after the fields, in words of their own. */
static size_t fixed_size(const struct dsu_tracepoint *tp)
{
	size_t size = 0;

	for (unsigned int i = 0; i < tp->field_count; i++)
		size += tp->fields[i].size ?: sizeof(uint16_t);
	return size;
}

static uint16_t measure_at(const uint8_t *field)
{
	return field[0] | field[1] << 8;
}

/* Only an array's 16 bits may have the mark. */
static uint16_t extent_at(const struct dsu_field *field, const uint8_t *at)
{
	return measure_at(at) & (field->element_size ? ~DSU__ARRAY_CUT : ~0);
}

static bool tail_is_valid(const struct dsu_field *field, size_t bytes)
{
	return bytes <= DSU__STRING_BYTES_MAX && !(bytes % (field->element_size ?: 1));
}

static bool payload_fits(const struct dsu_tracepoint *tp, const uint8_t *payload, size_t size)
{
	size_t needed = tp->size < 0 ? fixed_size(tp) : (size_t)tp->size;

	for (unsigned int i = 0; tp->size < 0 && i < tp->field_count && needed <= size; i++) {
		const struct dsu_field *field = &tp->fields[i];

		if (!field->size && !tail_is_valid(field, extent_at(field, payload) / 4))
			return false;
		if (!field->size)
			needed += 4UL * DSU__STRING_WORDS(extent_at(field, payload));
		payload += field->size ?: sizeof(uint16_t);
	}
	return needed == size || tp->is_opaque;
}

static const struct dsu_tracepoint *tracepoint_of(const struct dsu_catalog *catalog, uint32_t tag)
{
	return dsu_catalog_find(catalog, (tag & ~DSU__TAG_PRESENT) >> DSU_RECORD_ID_SHIFT);
}

/* Core 0's clock is its counter, extended. */
static bool anchor_adds_up(const struct dsu_board_stream *stream, const uint32_t *record)
{
	const struct dsu__soft_anchor *anchor = (const struct dsu__soft_anchor *)record;

	return stream->core || !ticks_since(stream, anchor->time[0], anchor->counter);
}

static bool records_add_up(const struct dsu_board_stream *stream, const uint32_t *at,
			   const uint32_t *end)
{
	const struct dsu_catalog *catalog = dsu_cluster_catalog(stream->cluster);
	/* An anchor comes several times in each turn, so a longer step is one backwards. */
	uint64_t step_max = dsu_low_bits(stream->cluster->info.counter_bits) / 8 * 7;
	bool anchored = stream->anchored && !stream->has_gap;
	uint32_t counter = stream->counter;

	for (; at < end; at += dsu_soft_record_words(*at)) {
		const struct dsu_tracepoint *tp = catalog ? tracepoint_of(catalog, *at) : NULL;

		if (!(*at & DSU__TAG_PRESENT) || dsu_soft_record_words(*at) > (size_t)(end - at))
			return false;
		if (*at == DSU__TAG_ANCHOR)
			anchored = anchor_adds_up(stream, at);
		if (!anchored)
			return false;
		if (*at == DSU__TAG_THREAD || *at == DSU__TAG_NOTE)
			continue;
		if (*at != DSU__TAG_ANCHOR && ticks_since(stream, at[1], counter) > step_max)
			return false;
		if (*at != DSU__TAG_ANCHOR && *at != DSU__TAG_REPEAT &&
		    (!tp ||
		     !payload_fits(tp, (const uint8_t *)(at + 2), *at & DSU_RECORD_PAYLOAD_MAX)))
			return false;
		counter = at[1];
	}
	return true;
}

static void move_to(struct dsu_board_stream *stream, uint16_t epoch, uint64_t time)
{
	stream->time = time;
	if (stream->anchored && stream->epoch == epoch)
		return;
	stream->packed_time = dsu_cluster_card_time(stream->cluster, time);
	dsu_packer_mark(&stream->packer, stream->cluster->generation, epoch, stream->packed_time);
	stream->epoch = epoch;
	stream->anchored = true;
}

static uint64_t advance(struct dsu_board_stream *stream)
{
	uint64_t time = dsu_cluster_card_time(stream->cluster, stream->time);

	return stream->packed_time = MAX(stream->packed_time, time);
}

static void put(struct dsu_board_stream *stream, uint32_t id, uint32_t size, const void *payload)
{
	struct dsu_content record = { id, size, payload };

	if (unlikely(dsu_may_be_hook(&stream->cluster->names.hooks, id)))
		dsu_board_names_learn(stream, &record);
	dsu_packer_put(&stream->packer, advance(stream), stream->core, stream->thread, &record);
}

static struct dsu_board_stream *own_stream(struct dsu_board_cluster *cluster)
{
	return &cluster->streams[cluster->board->link.card.cores];
}

void dsu_board_put_note(struct dsu_board_cluster *cluster, struct dsu_board_moment when,
			unsigned int core, const struct dsu_content *content)
{
	struct dsu_board_stream *stream = own_stream(cluster);

	move_to(stream, when.epoch, when.time);
	dsu_packer_put(&stream->packer, advance(stream), core, 0, content);
}

/* The host knows only its own time of some things, so the latest sample tells the board's. */
static void put_at_host_time(struct dsu_board_cluster *cluster, int64_t host_ns,
			     const struct dsu_content *content)
{
	struct dsu_board_stream *stream = own_stream(cluster);
	const struct dsu_clock_sample *latest = &cluster->latest;
	double since = (double)(host_ns - (int64_t)latest->after_ns) * cluster->info.hz / 1e9;

	if (latest->after_ns)
		move_to(stream, latest->epoch,
			latest->time + (int64_t)MAX(since, -(double)latest->time / 2));
	else if (cluster->streams->anchored)
		move_to(stream, cluster->streams->epoch, cluster->streams->time);
	else
		move_to(stream, dsu_cluster_epoch(cluster, 0), 0);
	put(stream, content->id, content->size, content->payload);
}

void dsu_board_take_switch(struct dsu_board_cluster *cluster, uint32_t id, bool enabled,
			   int64_t host_ns)
{
	put_at_host_time(cluster, host_ns,
			 &(struct dsu_content){ DSU_ID_SWITCH, sizeof(struct dsu_wire_switch),
						&(struct dsu_wire_switch){ id, enabled } });
}

void dsu_board_take_loss(struct dsu_board_stream *stream, uint64_t count)
{
	const struct dsu_wire_lost lost = { count, 0 };

	stream->cluster->board->losses.has_uncounted |= !count;
	if (stream->anchored)
		put(stream, DSU_ID_LOST, sizeof(lost), &lost);
	else
		put_at_host_time(stream->cluster, dsu_now_ns(),
				 &(struct dsu_content){ DSU_ID_LOST, sizeof(lost), &lost });
}

/* A count that goes back is damage, and the next ones are told from it. */
static uint32_t growth(struct dsu_board_stream *stream, uint32_t *count, uint32_t total)
{
	uint32_t fresh = total - *count;

	*count = total;
	if (fresh <= INT32_MAX || stream->joins_late)
		return fresh;
	dsu_board_take_garbage(stream->cluster->board, sizeof(total));
	return 0;
}

static void report_missing(struct dsu_board_stream *stream, uint64_t missing, uint32_t dropped)
{
	uint32_t fresh = growth(stream, &stream->dropped, dropped);
	uint64_t skipped = MIN(fresh, stream->dropped_unseen);

	stream->cluster->board->losses.was_full |= fresh > skipped;
	stream->dropped_unseen -= skipped;
	skipped += stream->joins_late ? missing : 0;
	if (skipped && stream->anchored)
		dsu_packer_skip(&stream->packer, skipped, advance(stream));
	if (missing + fresh > skipped)
		dsu_board_take_loss(stream, missing + fresh - skipped);
}

void dsu_board_take_drops(struct dsu_board_stream *stream, uint32_t total)
{
	/* An anchor may have been newer than this total. */
	if ((int32_t)(total - stream->dropped) > 0 || stream->dropped_unseen)
		report_missing(stream, 0, total);
}

void dsu_board_take_unprivileged(struct dsu_board_stream *stream, uint32_t total)
{
	struct dsu_board_cluster *cluster = stream->cluster;

	if ((int32_t)(total - cluster->unprivileged) <= 0)
		return;
	dsu_board_take_loss(stream, total - cluster->unprivileged);
	cluster->unprivileged = total;
	dsu_board_remark(
		cluster->board,
		"the events of unprivileged threads are counted as lost, because they "
		"cannot mask interrupts; trace from privileged code, or through a system call");
}

/* One of the two times is wrong. A new epoch keeps the spacing of the events on either side. */
static void note_step_back(struct dsu_board_stream *stream, const struct dsu__soft_anchor *anchor)
{
	struct dsu_board_cluster *cluster = stream->cluster;
	int32_t epochs = (int32_t)(anchor->epoch - stream->firmware_epoch);

	if (!stream->anchored || epochs > 0 ||
	    (!epochs && dsu_load64(anchor->time) >= stream->time))
		return;
	cluster->epoch_base = cluster->last_epoch + 1 - anchor->epoch;
	dsu_board_take_garbage(cluster->board, sizeof(*anchor));
	dsu_board_remark(cluster->board,
			 "its clock went back; either its memory is damaged, or dsu_soft_poll() is "
			 "not called three times in each turn of the counter");
}

static void take_anchor(struct dsu_board_stream *stream, const struct dsu__soft_anchor *anchor,
			bool unseen)
{
	struct dsu_board_cluster *cluster = stream->cluster;
	bool counts = cluster->info.flags & DSU__SOFT_COUNTS;
	bool is_after_gap = stream->has_gap || anchor->dropped != stream->dropped ||
			    (counts && anchor->events != stream->events);

	note_step_back(stream, anchor);
	move_to(stream, dsu_cluster_epoch(cluster, anchor->epoch), dsu_load64(anchor->time));
	stream->firmware_epoch = anchor->epoch;
	stream->counter = anchor->counter;
	stream->thread = anchor->thread;
	if (unseen) {
		stream->events = anchor->events;
		if ((int32_t)(anchor->dropped - stream->dropped) > 0)
			stream->dropped = anchor->dropped;
	} else {
		if (is_after_gap)
			dsu_board_names_doubt(stream, DSU_NAMES_DUE_SOON);
		if (stream->has_gap && !counts)
			dsu_board_take_loss(stream, 0);
		report_missing(stream, counts ? growth(stream, &stream->events, anchor->events) : 0,
			       anchor->dropped);
		dsu_board_take_unprivileged(stream, anchor->unprivileged);
		if (anchor->stalled)
			put(stream, DSU_ID_STALL, sizeof(uint64_t),
			    &(uint64_t){ dsu_cluster_card_time(cluster, anchor->stalled) });
	}
	stream->joins_late = stream->has_gap = false;
}

/* A string that changed while it was copied may hold a NUL, which would end it early. */
static uint8_t *unpack_string(uint8_t *to, const uint8_t *text, size_t length)
{
	size_t kept = MIN(length, STRING_WHOLE_MAX);

	while (kept < MIN(length, DSU__STRING_BYTES_MAX - 1) && (text[kept] & 0xc0) == 0x80)
		kept++;
	for (size_t i = 0; i < kept; i++)
		*to++ = text[i] ?: '?';
	return (uint8_t *)stpcpy((char *)to, kept < length ? CUT_MARK : "") + 1;
}

static uint8_t *unpack_array(uint8_t *to, const struct dsu_field *field, const uint8_t *elements,
			     uint16_t measure)
{
	size_t bytes = (measure & ~DSU__ARRAY_CUT) / 4;
	uint16_t head = bytes / field->element_size | (measure & DSU__ARRAY_CUT);

	return mempcpy(mempcpy(to, &head, sizeof(head)), elements, bytes);
}

static size_t unpack_fields(uint8_t *out, const struct dsu_tracepoint *tp, const uint8_t *field)
{
	const uint8_t *text = field + roundup(fixed_size(tp), 4);
	uint8_t *to = out;

	for (unsigned int i = 0; i < tp->field_count; i++) {
		if (tp->fields[i].size) {
			to = mempcpy(to, field, tp->fields[i].size);
			field += tp->fields[i].size;
			continue;
		}
		if (tp->fields[i].element_size)
			to = unpack_array(to, &tp->fields[i], text + measure_at(field) % 4,
					  measure_at(field));
		else
			to = unpack_string(to, text + measure_at(field) % 4, measure_at(field) / 4);
		text += 4UL * DSU__STRING_WORDS(extent_at(&tp->fields[i], field));
		field += sizeof(uint16_t);
	}
	return to - out;
}

static void put_event(struct dsu_board_stream *stream, const struct dsu_tracepoint *tp,
		      const uint32_t *payload)
{
	uint8_t fields[DSU_FIELDS_MAX * (DSU__STRING_BYTES_MAX + sizeof(CUT_MARK))];
	bool is_sample = tp == stream->cluster->sample_tracepoint;
	size_t size;

	if (unlikely(stream->cluster->names.doubt == DSU_NAMES_AWAIT_EVENT))
		dsu_board_names_doubt(stream, DSU_NAMES_DUE);
	if (tp->size >= 0 && !is_sample) {
		put(stream, tp->id, tp->size, payload);
		return;
	}
	size = unpack_fields(fields, tp, (const uint8_t *)payload);
	/* A profile looks the address up in the ELF file. */
	if (is_sample)
		memcpy(fields, &(uint64_t){ dsu_load64(payload) - stream->cluster->bias },
		       sizeof(uint64_t));
	put(stream, tp->id, size, fields);
}

static void step_to(struct dsu_board_stream *stream, uint32_t counter)
{
	stream->time += ticks_since(stream, counter, stream->counter);
	stream->counter = counter;
}

static void take_repeat(struct dsu_board_stream *stream, const struct dsu__soft_repeat *repeat,
			bool unseen)
{
	step_to(stream, repeat->counter);
	if (!unseen)
		dsu_board_names_take_repeat(stream->cluster, repeat,
					    (struct dsu_board_moment){ stream->epoch,
								       stream->time });
}

static void take_event(struct dsu_board_stream *stream, const uint32_t *record, bool unseen)
{
	const struct dsu_tracepoint *tp =
		tracepoint_of(dsu_cluster_catalog(stream->cluster), *record);

	step_to(stream, record[1]);
	stream->events++;
	if (!unseen)
		put_event(stream, tp, record + 2);
	if (tp == stream->cluster->switch_tracepoint)
		stream->thread = record[3];
}

bool dsu_board_take_records(struct dsu_board_stream *stream, const uint32_t *words, size_t count,
			    bool unseen)
{
	const uint32_t *end = words + count;

	stream->cluster->board->progress += count;
	if (!records_add_up(stream, words, end)) {
		dsu_board_take_garbage(stream->cluster->board, 4 * count);
		stream->has_gap = true;
		stream->has_note = stream->joins_late = false;
		return false;
	}
	for (; words < end; words += dsu_soft_record_words(*words)) {
		stream->has_note = *words == DSU__TAG_NOTE;
		if (*words == DSU__TAG_ANCHOR)
			take_anchor(stream, (const struct dsu__soft_anchor *)words, unseen);
		else if (*words == DSU__TAG_THREAD)
			stream->thread = words[1];
		else if (*words == DSU__TAG_REPEAT)
			take_repeat(stream, (const struct dsu__soft_repeat *)words, unseen);
		else if (stream->has_note)
			memcpy(&stream->note, words, sizeof(stream->note));
		else
			take_event(stream, words, unseen);
	}
	return true;
}
