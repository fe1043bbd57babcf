// SPDX-License-Identifier: MIT
#include "store/rows.h"

#include <errno.h>

/* They are written in this order. */
enum finished_kind {
	ROOT,
	ROW,
	NAME
};

struct lane {
	struct dsu_lane items;
	uint32_t number;
	bool has_draft;
	struct dsu_item draft;
	/* This is where its latest item ends. */
	int64_t until;
};

/* This is where rows are kept: for good if they have ended, and else for one snapshot. */
struct keeping {
	struct dsu_sorter *records;
	/* This is NULL unless it is for a snapshot. */
	struct dsu_lane_file *tails;
	int64_t now;
};

/* A track's data are one of these, from when it first has something to show. */
struct row {
	/* By depth, and by kind for the others. */
	struct lane *spans, *others[DSU_LANE_KINDS];
	uint32_t depths;
	uint32_t name;
	bool has_name, has_value;
	/* This is a counter's latest value. */
	struct dsu_value value;
	int64_t value_since;
	/* This source has set it last, and the mask has the cores or CPUs of all that ever have. */
	const struct dsu_source *setter;
	uint64_t cores;
	struct dsu_track *track;
	LIST_ENTRY(row) valued;
};

static bool keep(struct dsu_sorter *records, enum finished_kind kind, uint32_t number,
		 const void *bytes, size_t size)
{
	struct dsu_sorted *record = dsu_sorter_add(records, sizeof(*record) + size);

	if (!record)
		return false;
	*record =
		(struct dsu_sorted){ .size = sizeof(*record) + size, .group = kind, .ts = number };
	memcpy(record + 1, bytes, size);
	return true;
}

static void keep_text(struct dsu_rows *rows, struct dsu_sorter *records, enum finished_kind kind,
		      uint32_t number)
{
	keep(records, kind, number, rows->text.start, rows->text.at - rows->text.start);
	rows->tracks.sink.model->timeline->abandoned |= rows->finished.errnum != 0;
	rows->text.at = rows->text.start;
}

static void keep_name(struct dsu_rows *rows, struct dsu_sorter *records, uint32_t number,
		      const char *text)
{
	dsu_put_quoted(&rows->text, text, DSU_ESCAPE_JSON);
	keep_text(rows, records, NAME, number);
}

/* An item has room for only so many names. The last number stands for all that come later. */
static uint32_t next_name(struct dsu_rows *rows)
{
	if (rows->names == DSU_ITEM_NAME_MAX)
		keep_name(rows, &rows->finished, rows->names++, "too many names");
	return rows->names < DSU_ITEM_NAME_MAX ? rows->names++ : DSU_ITEM_NAME_MAX;
}

uint32_t dsu_rows_add_name(struct dsu_rows *rows, const char *text)
{
	uint32_t number = next_name(rows);

	if (number < DSU_ITEM_NAME_MAX)
		keep_name(rows, &rows->finished, number, text);
	return number;
}

static void *need(struct dsu_rows *rows, void *memory)
{
	if (unlikely(!memory))
		rows->file->errnum = ENOMEM;
	return memory;
}

static inline struct row *row_of(struct dsu_rows *rows, struct dsu_track *track)
{
	if (unlikely(track && !track->data))
		track->data = need(rows, calloc(1, sizeof(struct row)));
	return track ? track->data : NULL;
}

uint32_t dsu_row_name(struct dsu_rows *rows, struct dsu_track *track)
{
	struct row *row = row_of(rows, track);

	if (!row)
		return 0;
	if (!row->has_name)
		row->name = next_name(rows);
	row->has_name = true;
	return row->name;
}

static struct lane new_lane(struct dsu_rows *rows, enum dsu_lane_kind kind)
{
	return (struct lane){ .items.kind = kind, .number = rows->lanes++ };
}

static struct lane *span_lane(struct dsu_rows *rows, struct row *row, uint32_t depth)
{
	struct lane *lanes;

	if (likely(depth < row->depths))
		return &row->spans[depth];
	lanes = depth < DSU_ROW_DEPTH_MAX ?
			need(rows, realloc(row->spans, (depth + 1) * sizeof(*lanes))) :
			NULL;
	if (!lanes)
		return NULL;
	row->spans = lanes;
	while (row->depths <= depth)
		lanes[row->depths++] = new_lane(rows, DSU_LANE_SPANS);
	return &lanes[depth];
}

static struct lane *other_lane(struct dsu_rows *rows, struct row *row, enum dsu_lane_kind kind)
{
	if (unlikely(!row->others[kind])) {
		row->others[kind] = need(rows, malloc(sizeof(struct lane)));
		if (row->others[kind])
			*row->others[kind] = new_lane(rows, kind);
	}
	return row->others[kind];
}

void dsu_row_add(struct dsu_rows *rows, struct dsu_track *track, enum dsu_lane_kind kind,
		 uint32_t depth, const struct dsu_item *item)
{
	struct row *row = row_of(rows, track);
	struct lane *lane;

	if (!row)
		return;
	lane = kind == DSU_LANE_SPANS ? span_lane(rows, row, depth) : other_lane(rows, row, kind);
	if (!lane)
		return;
	if (unlikely(rows->is_drafting)) {
		lane->draft = *item;
		lane->has_draft = true;
		return;
	}
	lane->until = item->end;
	dsu_lane_append(rows->file, &lane->items, item);
}

/* A draft takes no lane, so that the index is the same with snapshots as without. */
static uint32_t lane_for_draft(const struct row *row, int64_t begin)
{
	uint32_t depth = 0;

	while (row && depth < row->depths &&
	       (row->spans[depth].has_draft || row->spans[depth].until > begin))
		depth++;
	return depth;
}

void dsu_row_add_anywhere(struct dsu_rows *rows, struct dsu_track *track,
			  const struct dsu_item *item)
{
	if (track)
		dsu_row_add(rows, track, DSU_LANE_SPANS,
			    rows->is_drafting ? lane_for_draft(track->data, item->begin) :
						dsu_take_lane(&rows->tracks, track, item->begin,
							      item->end, DSU_ROW_DEPTH_MAX),
			    item);
}

static void add_value(struct dsu_rows *rows, struct dsu_track *track, int64_t until)
{
	const struct row *row = track->data;
	struct dsu_item item;

	if (!row || !row->has_value)
		return;
	item = dsu_counter_item(row->value_since, MAX(until, row->value_since), &row->value);
	dsu_row_add(rows, track, DSU_LANE_COUNTER, 0, &item);
}

static uint64_t cores_of(const struct dsu_source *source)
{
	return source->core == DSU_NOWHERE ? UINT64_MAX : BIT_ULL(source->core % 64);
}

void dsu_row_set_value(struct dsu_rows *rows, struct dsu_track *track, int64_t at,
		       const struct dsu_value *value, const struct dsu_source *source)
{
	struct row *row = row_of(rows, track);

	if (!row)
		return;
	add_value(rows, track, at);
	if (!row->has_value)
		LIST_INSERT_HEAD(&rows->valued, row, valued);
	row->has_value = true;
	row->value = *value;
	row->value_since = at;
	row->setter = source;
	row->cores |= cores_of(source);
	row->track = track;
}

void dsu_rows_forget_values(struct dsu_rows *rows, const struct dsu_source *source, int64_t at)
{
	for (struct row *next, *row = LIST_FIRST(&rows->valued); row; row = next) {
		next = LIST_NEXT(row, valued);
		if (row->setter->clock != source->clock ||
		    row->setter->cluster != source->cluster || !(row->cores & cores_of(source)))
			continue;
		add_value(rows, row->track, at);
		row->has_value = false;
		LIST_REMOVE(row, valued);
	}
}

static void keep_lane(struct dsu_rows *rows, const struct keeping *keeping, struct lane *lane)
{
	static const char *const kinds[DSU_LANE_KINDS] = { "spans", "instants", "running",
							   "state", "stalls",	"losses",
							   "lag",   "counter",	"arrows" };
	struct dsu_output *text = &rows->text;
	bool has_items = lane->items.bottom.items || lane->has_draft;
	struct dsu_lane_root root =
		keeping->tails ? dsu_lane_snapshot(rows->file, &lane->items, keeping->tails,
						   lane->has_draft ? &lane->draft : NULL) :
				 dsu_lane_finish(rows->file, &lane->items);

	lane->has_draft = false;
	keep(keeping->records, ROOT, lane->number, &root, sizeof(root));
	if (!has_items)
		return;
	dsu_put(text, text->at > text->start && text->at[-1] == '}' ? ",{\"id\":" : "{\"id\":");
	dsu_put_unsigned(text, rows->first_lane + lane->number);
	dsu_put(text, ",\"kind\":\"");
	dsu_put(text, kinds[root.kind]);
	dsu_put(text, "\"}");
}

static const char *kind_of(const struct dsu_track *track)
{
	static const char *const kinds[DSU_TRACK_KINDS] = {
		[DSU_TRACK_HEADING] = "group",
		[DSU_TRACK_DOMAIN] = "group",
		[DSU_TRACK_CARD_THREAD] = "thread",
		[DSU_TRACK_HOST_THREAD] = "thread",
		[DSU_TRACK_COUNTER] = "counter",
		[DSU_TRACK_PROCESS] = "process",
		[DSU_TRACK_DECLARED_SPAN] = "declared",
		[DSU_TRACK_DMA] = "dma",
		[DSU_TRACK_TASK] = "task",
		[DSU_TRACK_FIRINGS] = "firings",
	};
	static const char *const on_card[] = { [DSU_SOURCE_CARD] = "card",
					       [DSU_SOURCE_CLUSTER] = "cluster",
					       [DSU_SOURCE_CORE] = "core" };

	if (track->kind == DSU_TRACK_HEADING && track->rank == DSU_HEADING_OTHER_THREADS)
		return "bystanders";
	if (track->kind != DSU_TRACK_SOURCE)
		return kinds[track->kind];
	return dsu_source_is_on_card(track->source) ? on_card[track->source->kind] : "cpu";
}

static const char *name_of(const struct dsu_track *track)
{
	if (track->kind == DSU_TRACK_DOMAIN)
		return dsu_heading_name(track->rank);
	/* The heading of these does not say which domain they are of. */
	if (track->parent && track->parent->kind == DSU_TRACK_DOMAIN &&
	    track->source->domain != DSU_DOMAIN_KERNEL)
		return track->name;
	return dsu_track_label(track);
}

/* The chart has a heading above all that is at the top of the tree, but for cards. */
static const struct dsu_track *parent_of(struct dsu_rows *rows, const struct dsu_track *track)
{
	const struct row *row = track->data;

	if (track->kind == DSU_TRACK_DECLARED_SPAN)
		return dsu_heading_track(&rows->tracks, DSU_HEADING_DECLARED_SPANS);
	if (track->kind == DSU_TRACK_PROCESS)
		return dsu_heading_track(&rows->tracks, DSU_HEADING_HOST_THREADS);
	if (track->kind != DSU_TRACK_HOST_THREAD)
		return track->parent;
	return dsu_heading_track(&rows->tracks,
				 track->thread->has_own_spans ||
						 (row && row->others[DSU_LANE_INSTANTS]) ?
					 DSU_HEADING_HOST_THREADS :
					 DSU_HEADING_OTHER_THREADS);
}

static void put_number(struct dsu_output *text, const char *start, int64_t number)
{
	dsu_put(text, start);
	dsu_put_signed(text, number);
}

static void describe(struct dsu_rows *rows, const struct dsu_track *track)
{
	const struct dsu_thread *thread = track->kind == DSU_TRACK_FIRINGS ? NULL : track->thread;
	const struct dsu_track *parent = parent_of(rows, track);
	struct dsu_output *text = &rows->text;

	dsu_put(text, "{\"name\":");
	dsu_put_quoted(text, name_of(track), DSU_ESCAPE_JSON);
	dsu_put(text, ",\"kind\":");
	dsu_put_quoted(text, kind_of(track), DSU_ESCAPE_JSON);
	put_number(text, ",\"parent\":", parent ? (int64_t)parent->id : -1);
	put_number(text, ",\"rank\":", track->rank);
	dsu_put(text, ",\"source\":");
	dsu_put_quoted(text, track->source ? track->source->name : "", DSU_ESCAPE_JSON);
	put_number(text, ",\"thread\":", thread ? thread->id : 0);
	if (thread && thread->life == DSU_ENDED)
		put_number(text, ",\"until\":",
			   thread->exited - rows->tracks.sink.model->timeline->first_ts);
}

static void keep_row(struct dsu_rows *rows, const struct keeping *keeping, struct dsu_track *track)
{
	struct row *row = track->data;

	add_value(rows, track, keeping->now - rows->tracks.sink.model->timeline->first_ts);
	if (row && row->has_name && row->name < DSU_ITEM_NAME_MAX)
		keep_name(rows, keeping->records, row->name, track->name);
	describe(rows, track);
	dsu_put(&rows->text, ",\"lanes\":[");
	for (uint32_t depth = 0; row && depth < row->depths; depth++)
		keep_lane(rows, keeping, &row->spans[depth]);
	for (int kind = 0; row && kind < DSU_LANE_KINDS; kind++) {
		if (row->others[kind])
			keep_lane(rows, keeping, row->others[kind]);
	}
	dsu_put(&rows->text, "]}");
	keep_text(rows, keeping->records, ROW, track->id);
}

static void finish_row(struct dsu_tracks *tracks, struct dsu_track *track)
{
	struct dsu_rows *rows = container_of(tracks, struct dsu_rows, tracks);
	struct row *row = track->data;

	keep_row(rows, &(struct keeping){ &rows->finished, .now = tracks->sink.model->last_ts },
		 track);
	if (!row)
		return;
	if (row->has_value)
		LIST_REMOVE(row, valued);
	for (int kind = 0; kind < DSU_LANE_KINDS; kind++)
		free(row->others[kind]);
	free(row->spans);
	free(row);
}

struct dsu_error *dsu_rows_init(struct dsu_rows *rows, struct dsu_model *model,
				struct dsu_lane_file *file)
{
	static const struct dsu_tracks_ops ops = { .ended = finish_row };

	*rows = (struct dsu_rows){ .file = file };
	DSU_TRY(dsu_output_init(&rows->text, -1, "memory"));
	return dsu_tracks_init(&rows->tracks, model, &ops);
}

struct writing {
	struct dsu_output *out;
	enum finished_kind kind;
};

static void advance(struct writing *writing, enum finished_kind kind)
{
	while (writing->kind < kind)
		dsu_put(writing->out, ++writing->kind == ROW ? "{\"rows\":[" : "],\"names\":[");
}

static bool write_record(const struct dsu_sorted *record, void *context)
{
	struct writing *writing = context;

	advance(writing, record->group);
	if (record->group != ROOT && record->ts)
		dsu_put_char(writing->out, ',');
	dsu_put_bytes(writing->out, record + 1, record->size - sizeof(*record));
	return !writing->out->errnum;
}

static struct dsu_error *write_records(struct dsu_rows *rows, struct dsu_sorter *records,
				       struct dsu_output *out)
{
	struct writing writing = { out, ROOT };

	DSU_TRY(dsu_output_flush(&rows->text));
	DSU_TRY(dsu_sorter_drain(records, write_record, &writing));
	advance(&writing, NAME);
	dsu_put_char(out, ']');
	return NULL;
}

struct dsu_error *dsu_rows_write(struct dsu_rows *rows, struct dsu_output *out)
{
	return write_records(rows, &rows->finished, out);
}

static bool copy_record(const struct dsu_sorted *record, void *records)
{
	return keep(records, record->group, record->ts, record + 1, record->size - sizeof(*record));
}

struct dsu_error *dsu_rows_snapshot(struct dsu_rows *rows, int64_t now, struct dsu_lane_file *tails,
				    struct dsu_output *out)
{
	struct dsu_sorter records = { 0 };
	const struct keeping keeping = { &records, tails, now };
	struct dsu_error *err = dsu_sorter_drain(&rows->finished, copy_record, &records);
	struct dsu_track *track;

	/* The headings go last, since a row may be the first to ask for one. */
	TAILQ_FOREACH(track, &rows->tracks.live, live)
		keep_row(rows, &keeping, track);
	TAILQ_FOREACH(track, &rows->tracks.headings, live)
		keep_row(rows, &keeping, track);
	err = err ?: write_records(rows, &records, out);
	dsu_sorter_free(&records);
	return err;
}

void dsu_rows_free(struct dsu_rows *rows)
{
	dsu_tracks_finish(&rows->tracks);
	dsu_sorter_free(&rows->finished);
	dsu_error_free(dsu_output_close(&rows->text));
}
