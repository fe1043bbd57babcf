// SPDX-License-Identifier: MIT
/*
 * What a board has said of its threads, objects and interrupts. The firmware keeps that in tables,
 * which the host reads or is sent. Of these, the trace gets a note for all that its events have not told.
 */
#include "card/board_private.h"

/* What is forgotten beyond this is only told once more. */
#define KNOWN_MAX 65536
#define CUT_MARK "\u2026"
#define TEXT_SIZE (4 * DSU__SOFT_NAME_WORDS)

_Static_assert(DSU__KEPT_THREAD_NAME == (int)DSU_HOOK_THREAD_NAME &&
		       DSU__KEPT_THREAD_PRIORITY == (int)DSU_HOOK_THREAD_PRIORITY &&
		       DSU__KEPT_OBJECT_NAME == (int)DSU_HOOK_OBJECT_NAME &&
		       DSU__KEPT_OBJECT_CREATE == (int)DSU_HOOK_OBJECT_CREATE &&
		       DSU__KEPT_IRQ_NAME == (int)DSU_HOOK_IRQ_NAME,
	       "the firmware numbers the hooks as the host does");

/* The trace has a name, or values, from @time on if @is_told. Otherwise it has none from then on. */
struct part {
	uint64_t time;
	bool is_told, is_in_table;
};

struct known {
	struct part name, values;
	char text[TEXT_SIZE];
	uint32_t numbers[3];
	/* Up to this time the table is known to have it. */
	uint64_t seen_until;
};

enum comparison {
	/* The part's hook is off, or the trace has a later event. */
	NOT_COMPARED,
	SAME,
	NEW,
	CHANGED,
	GONE,
};

struct destination {
	struct dsu_board_cluster *cluster;
	struct dsu_board_moment when;
	unsigned int core;
};

/* Gives NULL if memory is short. */
static struct known *known_of(struct dsu_board_cluster *cluster, struct dsu_key key)
{
	struct dsu_table *table = &cluster->names.known;
	struct known *known = dsu_table_get(table, key);

	if (known)
		return known;
	if (table->count == KNOWN_MAX)
		dsu_table_free(table, true);
	known = calloc(1, sizeof(*known));
	if (known && dsu_table_put(table, key, known))
		return known;
	free(known);
	cluster->board->out_of_memory = true;
	return NULL;
}

void dsu_board_names_reset(struct dsu_board_cluster *cluster)
{
	struct dsu_board_names *names = &cluster->names;

	dsu_table_free(&names->known, true);
	names->doubt = DSU_NAMES_AWAIT_EVENT;
	names->has_missed_events = false;
	memset(names->told_lost, 0, sizeof(names->told_lost));
}

void dsu_board_names_doubt(const struct dsu_board_stream *stream, enum dsu_names_doubt doubt)
{
	struct dsu_board_names *names = &stream->cluster->names;
	bool is_fresh = names->doubt == DSU_NAMES_TOLD || names->doubt == DSU_NAMES_AWAIT_EVENT;

	if (!stream->anchored)
		return;
	names->has_missed_events |= doubt == DSU_NAMES_DUE_SOON;
	if (is_fresh)
		names->doubt = names->doubt == DSU_NAMES_TOLD ? doubt : DSU_NAMES_DUE;
	/* At equal times a reader takes the cores' events first. */
	if (is_fresh || stream->time > names->since.time)
		names->since = (struct dsu_board_moment){ stream->epoch,
							  stream->time - MIN(stream->time, 1) };
}

void dsu_board_names_switched_on(struct dsu_board_cluster *cluster, const struct dsu_tracepoint *tp)
{
	struct dsu_board_names *names = &cluster->names;

	for (unsigned int i = 0; i < DSU_HOOKS_REPEATED; i++) {
		if (tp != names->hooks.tracepoints[i])
			continue;
		names->has_missed_events |= names->doubt != DSU_NAMES_AWAIT_EVENT;
		names->doubt = DSU_NAMES_AWAIT_EVENT;
	}
}

void dsu_board_names_learn(const struct dsu_board_stream *stream, const struct dsu_content *event)
{
	struct dsu_statement said;
	struct known *known;
	bool is_anew;

	if (!dsu_statement_read(&stream->cluster->names.hooks, event, &said))
		return;
	known = known_of(stream->cluster, dsu_subject_key(said.subject, said.id, stream->core));
	is_anew = said.begins || said.ends;
	/* The buffers of a board's cores do not come in the order of time. */
	if (known && known->name.time <= stream->time && (is_anew || said.name)) {
		known->name = (struct part){ stream->time, said.name && *said.name, false };
		memset(known->text, 0, TEXT_SIZE);
		if (said.name)
			memcpy(known->text, said.name, strnlen(said.name, TEXT_SIZE));
	}
	if (known && known->values.time <= stream->time && (is_anew || said.has_values)) {
		known->values = (struct part){ stream->time, said.has_values, false };
		memcpy(known->numbers, said.values, sizeof(said.values));
	}
}

static void put_note(void *context, const struct dsu_content *note)
{
	const struct destination *to = context;

	dsu_board_put_note(to->cluster, to->when, to->core, note);
}

/* Gives @name, which has room for the text and the mark of a cut. */
static const char *marked(char *name, const char *text)
{
	size_t length = strnlen(text, TEXT_SIZE), kept = MIN(length, TEXT_SIZE - 1);

	while (kept && kept < length && (text[kept] & 0xc0) == 0x80)
		kept--;
	stpcpy(mempcpy(name, text, kept), kept < length ? CUT_MARK : "");
	return name;
}

/* Gives false if the slot is free, or makes no sense. The name is left out. */
static bool read_slot(const struct dsu_board_cluster *cluster, const struct dsu__soft_name *slot,
		      struct dsu_statement *out)
{
	*out = (struct dsu_statement){
		.id = slot->id[0],
		.has_values = slot->state & DSU__SLOT_HAS_VALUES,
		.values = { slot->values[0], slot->values[1] },
	};
	switch (slot->state & DSU__SLOT_TAKEN) {
	case DSU__SLOT_THREAD:
		out->subject = DSU_SUBJECT_THREAD;
		out->values[2] = !!(slot->state & DSU__SLOT_LOWER_RUNS_FIRST);
		return slot->id[1] < cluster->info.cores;
	case DSU__SLOT_OBJECT:
		out->subject = DSU_SUBJECT_OBJECT;
		out->id = dsu_load64(slot->id);
		return true;
	case DSU__SLOT_IRQ:
		out->subject = DSU_SUBJECT_IRQ;
		return true;
	default:
		return false;
	}
}

/*
 * A table that has been full may lack what it never had. One in memory is also written just after
 * the event, so it may lag behind; unless events are missing, nothing can have ended unseen.
 */
static bool table_may_lack(const struct dsu_board_cluster *cluster,
			   const struct dsu_board_tables *tables, enum dsu_subject subject)
{
	return tables->lost[dsu_table_of(subject)] ||
	       (!(cluster->info.flags & DSU__SOFT_SENDS) && !cluster->names.has_missed_events);
}

static enum comparison compare(const struct part *part, bool is_in_slot, bool is_equal,
			       bool may_lack)
{
	if (is_in_slot && !part->is_told)
		return NEW;
	if (is_in_slot)
		return is_equal ? SAME : CHANGED;
	return part->is_told && (!may_lack || part->is_in_table) ? GONE : NOT_COMPARED;
}

void dsu_board_names_take(struct dsu_board_cluster *cluster, const struct dsu__soft_name *slot,
			  const struct dsu_board_tables *tables, struct dsu_board_moment when)
{
	enum comparison name = NOT_COMPARED, values = NOT_COMPARED;
	const char *text = (const char *)slot->text;
	uint64_t since = cluster->names.since.time;
	char whole[TEXT_SIZE + sizeof(CUT_MARK)];
	struct dsu_statement said;
	struct known *known;
	struct dsu_key key;
	bool may_lack;

	if (!read_slot(cluster, slot, &said))
		return;
	key = dsu_subject_key(said.subject, said.id, slot->id[1]);
	known = known_of(cluster, key);
	if (!known)
		return;
	may_lack = table_may_lack(cluster, tables, said.subject);
	if (tables->hooks_on & DSU_NAME_HOOK(said.subject) && known->name.time <= when.time)
		name = compare(&known->name, *text, !strncmp(known->text, text, TEXT_SIZE),
			       may_lack);
	if (tables->hooks_on & DSU_VALUES_HOOK(said.subject) && known->values.time <= when.time)
		values = compare(&known->values, said.has_values,
				 !memcmp(known->numbers, said.values, sizeof(said.values)),
				 may_lack);

	/* Among the events that are missing, the id may have gone to another. Only a priority changes. */
	said.ends = (name >= CHANGED && known->name.time <= since) ||
		    (values >= (said.subject == DSU_SUBJECT_THREAD ? GONE : CHANGED) &&
		     known->values.time <= since);
	if (name) {
		known->name = (struct part){ when.time + 1, name != GONE, name != GONE };
		memcpy(known->text, text, TEXT_SIZE);
	}
	if (values) {
		/* In a full table, an object that has no name gives way to others. */
		known->values =
			(struct part){ when.time + 1, values != GONE,
				       values != GONE && said.subject == DSU_SUBJECT_THREAD };
		memcpy(known->numbers, said.values, sizeof(said.values));
	}
	known->seen_until = when.time + 1;

	/* An object has one note for both parts. */
	if (said.ends || (said.subject == DSU_SUBJECT_OBJECT && MAX(name, values) > SAME)) {
		name = name == SAME ? NEW : name;
		values = values == SAME ? NEW : values;
	}
	said.name = name == NEW || name == CHANGED ? marked(whole, text) : NULL;
	said.has_values = values == NEW || values == CHANGED;
	dsu_statement_tell(&said, put_note,
			   &(struct destination){ cluster, when, dsu_key_core(key) });
}

void dsu_board_names_end_others(struct dsu_board_cluster *cluster,
				const struct dsu_board_tables *tables, struct dsu_board_moment when)
{
	const struct dsu_table *table = &cluster->names.known;

	for (size_t i = 0; i < table->capacity; i++) {
		struct dsu_key key = table->slots[i].key;
		struct dsu_statement end = { dsu_key_subject(key), key.low, .ends = true };
		bool may_lack = table_may_lack(cluster, tables, end.subject);
		struct known *known = table->slots[i].value;

		if (!known || known->seen_until > when.time ||
		    MAX(known->name.time, known->values.time) > when.time ||
		    !(compare(&known->name, false, false, may_lack) ||
		      compare(&known->values, false, false, may_lack)))
			continue;
		dsu_statement_tell(&end, put_note,
				   &(struct destination){ cluster, when, dsu_key_core(key) });
		*known = (struct known){ .name.time = when.time, .values.time = when.time };
	}
}

void dsu_board_names_announce_full(struct dsu_board_cluster *cluster,
				   const struct dsu_board_tables *tables,
				   struct dsu_board_moment when)
{
	static const char *const remarks[DSU_KEPT_TABLES] = {
		"threads was full, so a thread may have no name or priority; raise DSU_PORT_THREAD_NAMES",
		"objects was full, so an object or an interrupt may have no name; raise DSU_PORT_OBJECTS",
	};
	struct dsu_board_names *names = &cluster->names;

	/* A trace that has had every event since the start needs no table. */
	if (cluster->was_awaited && !names->has_missed_events)
		return;
	for (enum dsu_kept_table which = 0; which < DSU_KEPT_TABLES; which++) {
		uint32_t news = tables->lost[which] & ~names->told_lost[which];

		if (!news || !dsu_table_is_wanted(which, tables->hooks_on))
			continue;
		if (!names->told_lost[which])
			dsu_board_put_note(cluster, when, DSU_CORE_NONE,
					   &dsu_table_full_notes[which]);
		names->told_lost[which] |= news;
		/* Some kernels never say that an object is deleted, and so fill any table. */
		if (news & DSU__LOST_NAMED)
			dsu_board_remark(cluster->board, "its table of %s%s", remarks[which],
					 cluster->info.flags & DSU__SOFT_SENDS ?
						 "" :
						 ", or give the soft DSU more memory");
	}
}

void dsu_board_names_take_repeat(struct dsu_board_cluster *cluster,
				 const struct dsu__soft_repeat *repeat,
				 struct dsu_board_moment when)
{
	struct dsu_board_tables tables = { repeat->hooks_on, { repeat->lost[0], repeat->lost[1] } };

	dsu_board_names_announce_full(cluster, &tables, when);
	dsu_board_names_take(cluster, &repeat->slot, &tables, when);
}
