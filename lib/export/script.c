// SPDX-License-Identifier: MIT
#include "export/script.h"

#include <errno.h>
#include "base/file.h"

/* What comes first at one moment: so slices nest, and messages lie within their calls. */
enum turn {
	ARRIVALS,
	ENDS,
	BEGINS,
	THE_REST
};

#define TURN_SHIFT 62

static struct dsu_script *script_of(struct dsu_painter *painter)
{
	return container_of(painter, struct dsu_script, painter);
}

static void run_out_of_memory(struct dsu_script *script)
{
	script->failure.errnum = script->sorter.errnum = ENOMEM;
}

static char *title_of(const struct dsu_script *script, const struct dsu_track *track)
{
	const struct dsu_track *parent = track->parent;
	const char *above = parent ? script->tracks.items[parent->id - 1].title : "";

	if (track->tid)
		return dsu_format("%s %u", *track->name ? track->name : "thread", track->tid);
	if (!parent || track->is_counter)
		return strdup(track->name);
	/* Sources and lanes repeat their parents' names. */
	if (!strncmp(track->name, parent->name, strlen(parent->name)))
		return dsu_format("%s%s", above, track->name + strlen(parent->name));
	return dsu_format("%s/%s", above, track->name);
}

static void take_track(struct dsu_painter *painter, const struct dsu_track *track)
{
	struct dsu_script *script = script_of(painter);
	struct dsu_script_track entry = { .track = track,
					  .parent = (track->parent ?: track)->id - 1 };

	if (script->failure.errnum || entry.parent > script->tracks.count)
		return;
	entry.title = title_of(script, track);
	entry.depth = track->parent ? script->tracks.items[entry.parent].depth + 1 : 0;
	if (entry.title && dsu_vector_push(&script->tracks, entry))
		return;
	free(entry.title);
	run_out_of_memory(script);
}

/* Each is a type, a name, and then a string or 8 bytes. */
static void take_arguments(struct dsu_painter *painter, struct dsu_output *to,
			   const struct dsu_value *first)
{
	(void)painter;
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

bool dsu_cue_next_argument(const struct dsu_cue *cue, struct dsu_value *value)
{
	const char *at = (const char *)(cue + 1);

	if (value->name)
		at = value->string ? strchr(value->string, '\0') + 1 :
				     strchr(value->name, '\0') + 1 + sizeof(value->bits);
	if (at == (const char *)cue + cue->sorted.size)
		return false;
	*value = (struct dsu_value){ .type = *at, .name = at + 1, .last = true };
	at = strchr(value->name, '\0') + 1;
	if (value->type == DSU_TYPE_STRING)
		value->string = at;
	else
		value->bits = dsu_load64(at);
	return true;
}

static uint32_t index_of_name(struct dsu_script *script, const char *text)
{
	struct dsu_key key = dsu_key_of(text, strlen(text));
	uintptr_t number = (uintptr_t)dsu_table_get(&script->name_indices, key);

	if (number)
		return number - 1;
	if (!dsu_vector_push(&script->names, text) ||
	    !dsu_table_put(&script->name_indices, key, (void *)script->names.count))
		run_out_of_memory(script);
	return script->names.count - 1;
}

static void add_cue(struct dsu_script *script, struct dsu_cue cue, enum turn turn,
		    const struct dsu_track *track, const struct dsu_stroke *stroke)
{
	/* Of two slices the outer comes later, and must begin first. */
	uint64_t place = turn == BEGINS ? dsu_low_bits(TURN_SHIFT) - script->cues : script->cues;
	struct dsu_cue *room;

	cue.track = track->id - 1;
	if (cue.track >= script->tracks.count)
		return;
	room = dsu_sorter_add(&script->sorter, sizeof(cue) + stroke->size);
	script->failure.errnum = script->sorter.errnum;
	if (!room)
		return;
	cue.sorted = (struct dsu_sorted){
		.size = sizeof(cue) + stroke->size,
		.group = script->by_track ? cue.track : 0,
		.ts = MAX(stroke->ts, script->origin) - script->origin,
		.order = (uint64_t)turn << TURN_SHIFT | place,
	};
	*room = cue;
	if (stroke->size)
		memcpy(room + 1, stroke->arguments, stroke->size);
	script->cues++;
	script->length = MAX(script->length, cue.sorted.ts);
	script->tracks.items[cue.track].has_cues = true;
	script->tracks.items[cue.track].has_messages |= cue.kind >= DSU_CUE_SEND;
}

static void take_slice(struct dsu_painter *painter, const struct dsu_track *track,
		       struct dsu_slice_name name, const struct dsu_stroke *begin,
		       const struct dsu_stroke *end)
{
	struct dsu_script *script = script_of(painter);
	struct dsu_cue cue = { .kind = end ? DSU_CUE_BEGIN : DSU_CUE_INSTANT,
			       .name = index_of_name(script, name.text) };
	bool lasts = end && end->ts > begin->ts;

	add_cue(script, cue, lasts ? BEGINS : THE_REST, track, begin);
	cue.kind = DSU_CUE_END;
	if (end)
		add_cue(script, cue, lasts ? ENDS : THE_REST, track, end);
}

static void take_value(struct dsu_painter *painter, const struct dsu_track *track, int64_t ts,
		       const struct dsu_value *value)
{
	/* An argument without a name. */
	uint8_t argument[2 + sizeof(value->bits)] = { value->type };

	memcpy(argument + 2, &value->bits, sizeof(value->bits));
	if (track->parent)
		add_cue(script_of(painter),
			(struct dsu_cue){ .kind = DSU_CUE_VALUE, .peer = track->id - 1 }, THE_REST,
			track->parent,
			&(struct dsu_stroke){ ts, argument, sizeof(argument), NULL });
}

static void take_arrow(struct dsu_painter *painter, const struct dsu_arrow *arrow)
{
	struct dsu_script *script = script_of(painter);
	struct dsu_cue cue = { .name = index_of_name(script, arrow->name),
			       .number = script->messages++,
			       .bytes = arrow->bytes };

	for (int side = DSU_CAUSE; side <= DSU_EFFECT; side++) {
		cue.kind = side == DSU_CAUSE ? DSU_CUE_SEND : DSU_CUE_RECEIVE;
		cue.peer = arrow->tracks[!side]->id - 1;
		add_cue(script, cue, side == DSU_CAUSE ? THE_REST : ARRIVALS, arrow->tracks[side],
			&(struct dsu_stroke){ .ts = arrow->ts[side] });
	}
}

/* These formats have no terms of their own for the kernel, whose events become instants. */
static bool take_kernel(struct dsu_painter *painter, const struct dsu_event *event)
{
	(void)painter, (void)event;
	return false;
}

static void finish(struct dsu_painter *painter, int64_t ts)
{
	struct dsu_script *script = script_of(painter);

	script->length = MAX(script->length, MAX(ts, script->origin) - script->origin);
}

void dsu_script_init(struct dsu_script *script, const struct dsu_timeline *timeline, bool by_track)
{
	*script = (struct dsu_script){
		.painter = { &script->failure, take_track, take_arguments, take_slice, take_value,
			     take_kernel, finish, take_arrow },
		.by_track = by_track,
		.origin = timeline->first_ts,
	};
}

struct dsu_error *dsu_script_play(struct dsu_script *script,
				  bool (*take)(const struct dsu_sorted *cue, void *context),
				  void *context)
{
	return dsu_sorter_drain(&script->sorter, take, context);
}

void dsu_script_free(struct dsu_script *script)
{
	dsu_vector_for_each(entry, &script->tracks)
		free(entry->title);
	free(script->tracks.items);
	free(script->names.items);
	dsu_table_free(&script->name_indices, false);
	dsu_sorter_free(&script->sorter);
}
