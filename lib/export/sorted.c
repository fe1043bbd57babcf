// SPDX-License-Identifier: MIT
#include "export/sorted.h"

#include <errno.h>
#include "base/file.h"

/* At one moment these come one after the other, so that messages lie within their calls. */
enum turn {
	ARRIVALS,
	EDGES,
	DEPARTURES
};

#define TURN_SHIFT 62

static struct dsu_sorted_export *export_of(struct dsu_writer *writer)
{
	return container_of(writer, struct dsu_sorted_export, writer);
}

static void run_out_of_memory(struct dsu_sorted_export *export)
{
	export->failure.errnum = export->sorter.errnum = ENOMEM;
}

static void add_track(struct dsu_writer *writer, struct dsu_track *track)
{
	struct dsu_sorted_export *export = export_of(writer);
	struct dsu_sorted_track entry = { .parent = (track->parent ?: track)->id,
					  .is_counter = track->kind == DSU_TRACK_COUNTER };

	if (track->id != export->tracks.count)
		return;
	if (track->parent && !track->source && !entry.is_counter)
		entry.separator = ", ";
	else if (track->kind == DSU_TRACK_CARD_THREAD)
		entry.separator = "/";
	entry.depth = track->parent ? export->tracks.items[entry.parent].depth + 1 : 0;
	if (!dsu_vector_push(&export->tracks, entry))
		run_out_of_memory(export);
}

static void end_track(struct dsu_writer *writer, struct dsu_track *track)
{
	struct dsu_sorted_export *export = export_of(writer);
	struct dsu_sorted_track *entry;

	if (track->id >= export->tracks.count)
		return;
	entry = &export->tracks.items[track->id];
	entry->label = strdup(dsu_track_label(track));
	entry->path = entry->separator ? NULL : strdup(track->name);
	if (!entry->label || !(entry->path || entry->separator))
		run_out_of_memory(export);
}

/* Each is a type, a name, and then a string or 8 bytes. */
static void take_arguments(struct dsu_writer *writer, struct dsu_output *to,
			   const struct dsu_value *first)
{
	(void)writer;
	dsu_for_each_value(value, first) {
		bool is_compound = value->type >= DSU_TYPE_ARRAY;

		if (value->type == DSU_TYPE_NONE)
			continue;
		dsu_put_char(to, (char)(is_compound ? DSU_TYPE_STRING : value->type));
		dsu_put_bytes(to, value->name, strlen(value->name) + 1);
		if (is_compound) {
			dsu_put_char(to, value->type == DSU_TYPE_ARRAY ? '[' : '{');
			dsu_put_json_members(to, dsu_value_first(value));
			dsu_put_bytes(to, value->type == DSU_TYPE_ARRAY ? "]" : "}", 2);
		} else if (value->type == DSU_TYPE_STRING) {
			dsu_put_bytes(to, value->string, strlen(value->string) + 1);
		} else {
			dsu_put_bytes(to, &value->bits, sizeof(value->bits));
		}
	}
}

bool dsu_export_record_next_argument(const struct dsu_export_record *record,
				     struct dsu_value *value)
{
	const char *at = (const char *)(record + 1);

	if (value->name)
		at = value->string ? strchr(value->string, '\0') + 1 :
				     strchr(value->name, '\0') + 1 + sizeof(value->bits);
	if (at == (const char *)record + record->sorted.size)
		return false;
	*value = (struct dsu_value){ .type = *at, .name = at + 1, .last = true };
	at = strchr(value->name, '\0') + 1;
	if (value->type == DSU_TYPE_STRING)
		value->string = at;
	else
		value->bits = dsu_load64(at);
	return true;
}

static uint32_t index_of_name(struct dsu_sorted_export *export, const char *text)
{
	struct dsu_key key = dsu_key_of(text, strlen(text));
	uintptr_t number = (uintptr_t)dsu_table_get(&export->name_indices, key);

	if (number)
		return number - 1;
	if (!dsu_vector_push(&export->names, text) ||
	    !dsu_table_put(&export->name_indices, key, (void *)export->names.count))
		run_out_of_memory(export);
	return export->names.count - 1;
}

static uint32_t index_of_slice(struct dsu_sorted_export *export, const struct dsu_slice *slice)
{
	struct dsu_sparse_element *known = dsu_sparse_at(&export->slice_names, slice->name_number);

	if (unlikely(!known))
		return index_of_name(export, slice->name);
	if (unlikely(!known->number))
		known->number = index_of_name(export, slice->name) + 1ULL;
	return known->number - 1;
}

static void add_record(struct dsu_sorted_export *export, struct dsu_export_record record,
		       enum turn turn, const struct dsu_track *track,
		       const struct dsu_slice_edge *edge)
{
	struct dsu_export_record *room;

	record.track = track->id;
	if (record.track >= export->tracks.count)
		return;
	room = dsu_sorter_add(&export->sorter, sizeof(record) + edge->size);
	export->failure.errnum = export->sorter.errnum;
	if (!room)
		return;
	record.sorted = (struct dsu_sorted){
		.size = sizeof(record) + edge->size,
		.group = export->by_track ? record.track : 0,
		.ts = MAX(edge->ts, export->origin) - export->origin,
		.order = (uint64_t)turn << TURN_SHIFT | export->records,
	};
	*room = record;
	if (edge->size)
		memcpy(room + 1, edge->arguments, edge->size);
	export->records++;
	export->length = MAX(export->length, record.sorted.ts);
	export->tracks.items[record.track].has_records = true;
	export->tracks.items[record.track].has_messages |= record.kind >= DSU_RECORD_SEND;
}

static void take_begin(struct dsu_writer *writer, const struct dsu_slice *slice)
{
	struct dsu_sorted_export *export = export_of(writer);
	struct dsu_export_record record = { .kind = slice->is_instant ? DSU_RECORD_INSTANT :
									DSU_RECORD_BEGIN,
					    .name = index_of_slice(export, slice) };

	add_record(export, record, EDGES, slice->track, &slice->begin);
}

static void take_end(struct dsu_writer *writer, const struct dsu_slice *slice)
{
	struct dsu_sorted_export *export = export_of(writer);
	struct dsu_export_record record = { .kind = DSU_RECORD_END,
					    .name = index_of_slice(export, slice) };

	add_record(export, record, EDGES, slice->track, &slice->end);
}

static void take_value(struct dsu_writer *writer, const struct dsu_track *track, int64_t ts,
		       const struct dsu_value *value)
{
	/* An argument without a name. */
	uint8_t argument[2 + sizeof(value->bits)] = { value->type };

	if (track->id < export_of(writer)->tracks.count) {
		struct dsu_sorted_track *entry = &export_of(writer)->tracks.items[track->id];

		entry->has_real |= value->type == DSU_TYPE_FLOAT;
		entry->has_signed |= value->type == DSU_TYPE_SIGNED;
		entry->has_huge |= value->type == DSU_TYPE_UNSIGNED && value->bits > INT64_MAX;
	}
	memcpy(argument + 2, &value->bits, sizeof(value->bits));
	add_record(export_of(writer),
		   (struct dsu_export_record){ .kind = DSU_RECORD_VALUE, .peer = track->id }, EDGES,
		   track->parent, &(struct dsu_slice_edge){ ts, argument, sizeof(argument), NULL });
}

static void take_arrow(struct dsu_writer *writer, const struct dsu_arrow *arrow)
{
	struct dsu_sorted_export *export = export_of(writer);
	struct dsu_export_record record = { .name = index_of_name(export, arrow->name),
					    .number = export->messages++,
					    .bytes = arrow->bytes };

	for (int side = DSU_CAUSE; side <= DSU_EFFECT; side++) {
		record.kind = side == DSU_CAUSE ? DSU_RECORD_SEND : DSU_RECORD_RECEIVE;
		record.peer = arrow->tracks[!side]->id;
		add_record(export, record, side == DSU_CAUSE ? DEPARTURES : ARRIVALS,
			   arrow->tracks[side], &(struct dsu_slice_edge){ .ts = arrow->ts[side] });
	}
}

static struct dsu_error *finish(struct dsu_writer *writer, int64_t ts)
{
	struct dsu_sorted_export *export = export_of(writer);

	export->length = MAX(export->length, MAX(ts, export->origin) - export->origin);
	dsu_vector_for_each(entry, &export->tracks) {
		if (!entry->separator || export->failure.errnum == ENOMEM)
			continue;
		entry->path = dsu_format("%s%s%s", export->tracks.items[entry->parent].path,
					 entry->separator, entry->label);
		if (!entry->path)
			run_out_of_memory(export);
	}
	writer->model->timeline->out_of_memory |= export->failure.errnum == ENOMEM;
	return NULL;
}

/* These formats have no terms of their own for the kernel, whose events become instants. */
void dsu_sorted_export_init(struct dsu_sorted_export *export, struct dsu_model *model,
			    bool by_track)
{
	static const struct dsu_writer_ops ops = { .track_added = add_track,
						   .track_ended = end_track,
						   .arguments = take_arguments,
						   .begin = take_begin,
						   .end = take_end,
						   .counter = take_value,
						   .arrow = take_arrow,
						   .finish = finish };

	*export = (struct dsu_sorted_export){
		.writer = { &ops, model, &export->failure },
		.by_track = by_track,
		.origin = model->timeline->first_ts,
	};
}

struct dsu_error *dsu_sorted_export_drain(struct dsu_sorted_export *export,
					  bool (*take)(const struct dsu_sorted *record,
						       void *context),
					  void *context)
{
	return dsu_sorter_drain(&export->sorter, take, context);
}

void dsu_sorted_export_free(struct dsu_sorted_export *export)
{
	dsu_vector_for_each(entry, &export->tracks) {
		free(entry->path);
		free(entry->label);
	}
	free(export->tracks.items);
	free(export->names.items);
	free(export->slice_names.places);
	dsu_table_free(&export->name_indices, false);
	dsu_sorter_free(&export->sorter);
}
