// SPDX-License-Identifier: MIT
/*
 * The names of a board's threads. The firmware keeps them in a table, which the host reads or is
 * sent. Of these, the trace gets a note for each that its events have not told.
 */
#include "card/board_private.h"

/* What is forgotten beyond this is only told once more. */
#define KNOWN_MAX 65536
#define CUT_MARK "\u2026"
#define TEXT_SIZE (4 * DSU__SOFT_NAME_WORDS)

/* This is what the trace says of a thread from @time on. Its name is empty once it has ended. */
struct known_name {
	uint64_t time;
	char text[TEXT_SIZE];
	bool is_in_table;
};

/* Thread 0 is another thread on each core. */
static struct dsu_key key_of(uint32_t thread, unsigned int core)
{
	return (struct dsu_key){ thread ? DSU_CORE_NONE : core, thread };
}

/* Gives NULL if the trace has something later, or if memory is short. */
static struct known_name *known_before(struct dsu_board_cluster *cluster, struct dsu_key key,
				       uint64_t time)
{
	struct dsu_table *table = &cluster->names.known;
	struct known_name *known = dsu_table_get(table, key);

	if (known)
		return known->time <= time ? known : NULL;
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
	dsu_table_free(&cluster->names.known, true);
	cluster->names.doubt = DSU_NAMES_AWAIT_EVENT;
}

void dsu_board_names_doubt(const struct dsu_board_stream *stream, enum dsu_names_doubt doubt)
{
	struct dsu_board_names *names = &stream->cluster->names;
	bool is_fresh = names->doubt == DSU_NAMES_TOLD || names->doubt == DSU_NAMES_AWAIT_EVENT;

	if (!stream->anchored)
		return;
	if (is_fresh)
		names->doubt = names->doubt == DSU_NAMES_TOLD ? doubt : DSU_NAMES_DUE;
	/* At equal times a reader takes the cores' events first. */
	if (is_fresh || stream->time > names->since.time)
		names->since = (struct dsu_board_moment){ stream->epoch,
							  stream->time - MIN(stream->time, 1) };
}

void dsu_board_names_learn(const struct dsu_board_stream *stream, uint32_t thread, const char *name)
{
	struct known_name *known =
		known_before(stream->cluster, key_of(thread, stream->core), stream->time);

	if (!known)
		return;
	*known = (struct known_name){ .time = stream->time };
	memcpy(known->text, name, strnlen(name, TEXT_SIZE));
}

static void tell_end(struct dsu_board_cluster *cluster, struct dsu_key key,
		     struct dsu_board_moment when)
{
	dsu_board_put_note(cluster, when, key.high,
			   &(struct dsu_content){ DSU_ID_THREAD_END, sizeof(uint32_t),
						  &(uint32_t){ key.low } });
}

static void tell_name(struct dsu_board_cluster *cluster, struct dsu_key key,
		      struct dsu_board_moment when, const char *text)
{
	char payload[sizeof(uint32_t) + TEXT_SIZE + sizeof(CUT_MARK)];
	char *end = mempcpy(payload, &(uint32_t){ key.low }, sizeof(uint32_t));
	size_t length = strnlen(text, TEXT_SIZE), kept = MIN(length, TEXT_SIZE - 1);

	while (kept && kept < length && (text[kept] & 0xc0) == 0x80)
		kept--;
	end = stpcpy(mempcpy(end, text, kept), kept < length ? CUT_MARK : "") + 1;
	dsu_board_put_note(cluster, when, key.high,
			   &(struct dsu_content){ DSU_ID_THREAD_NAME, end - payload, payload });
}

void dsu_board_names_take(struct dsu_board_cluster *cluster, const struct dsu__soft_name *slot,
			  unsigned int core, struct dsu_board_moment when)
{
	struct dsu_key key = key_of(slot->thread, core);
	const char *text = (const char *)slot->text;
	struct known_name *known =
		*text && core < cluster->info.cores ? known_before(cluster, key, when.time) : NULL;

	if (!known)
		return;
	if (strncmp(known->text, text, TEXT_SIZE) != 0) {
		/* Among the events that are missing, the id may have gone to another thread. */
		if (*known->text && known->time <= cluster->names.since.time)
			tell_end(cluster, key, when);
		tell_name(cluster, key, when, text);
	}
	*known = (struct known_name){ .time = when.time + 1, .is_in_table = true };
	memcpy(known->text, text, TEXT_SIZE);
}

void dsu_board_names_end_others(struct dsu_board_cluster *cluster, struct dsu_board_moment when,
				bool is_complete)
{
	const struct dsu_table *table = &cluster->names.known;

	for (size_t i = 0; i < table->capacity; i++) {
		struct known_name *known = table->slots[i].value;

		if (!known || !*known->text || known->time > when.time ||
		    !(is_complete || known->is_in_table))
			continue;
		tell_end(cluster, table->slots[i].key, when);
		*known = (struct known_name){ .time = when.time };
	}
}
