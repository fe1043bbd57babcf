// SPDX-License-Identifier: MIT
#include "machine/names.h"

#include <dsutrace/tracepoint/window.h>
#include "machine/alloc.h"
#include "machine/card.h"

#define KEPT_MAX 4096
#define IS_WIRES(name) (DSU__RECORD_##name >> DSU_RECORD_ID_SHIFT == DSU_ID_##name)

_Static_assert(IS_WIRES(THREAD_NAME) && IS_WIRES(THREAD_END) && IS_WIRES(THREAD_PRIORITY) &&
		       IS_WIRES(OBJECT_CREATE) && IS_WIRES(OBJECT_NAME) &&
		       IS_WIRES(OBJECT_DELETE) && IS_WIRES(IRQ_NAME),
	       "firmware uses the ids of the wire");

struct kept {
	bool has_values;
	uint32_t values[3];
	char *name;
};

struct destination {
	const struct sim_cluster *cluster;
	unsigned int core;
};

static void find_sites(struct sim_names *names, const struct sim_cluster *cluster)
{
	const struct sim_catalog *stored =
		sim_catalog_find(cluster->card, cluster->status.generation);
	struct dsu_catalog *catalog = NULL;
	struct dsu_hooks hooks;

	names->has_looked = true;
	if (stored)
		dsu_error_free(
			dsu_catalog_parse(stored->bytes, stored->size, "the card", &catalog));
	dsu_hooks_bind(&hooks, catalog);
	for (unsigned int i = 0; i < DSU_HOOKS_REPEATED; i++) {
		const struct dsu_tracepoint *tp = hooks.tracepoints[i];

		if (tp && tp->site_count) {
			names->sites[i].address = tp->sites->address;
			names->sites[i].on = tp->sites->on;
		}
	}
	dsu_catalog_free(catalog);
}

/* Gives a bit for each. */
static unsigned int hooks_on(const struct sim_names *names, const struct sim_cluster *cluster)
{
	unsigned int on = 0;

	for (unsigned int i = 0; i < DSU_HOOKS_REPEATED; i++) {
		const uint8_t *byte = sim_cluster_memory(cluster, names->sites[i].address, 1);

		on |= (unsigned int)(byte && *byte == names->sites[i].on) << i;
	}
	return on;
}

bool sim_names_has_site(const struct sim_names *names, uint64_t address)
{
	for (unsigned int i = 0; i < DSU_HOOKS_REPEATED; i++) {
		if (names->sites[i].address == address)
			return true;
	}
	return false;
}

static void forget(struct dsu_table *table, struct dsu_key key)
{
	struct kept *kept = dsu_table_get(table, key);

	if (!kept)
		return;
	dsu_table_remove(table, key);
	free(kept->name);
	free(kept);
}

static void keep(struct sim_names *names, struct dsu_key key, const struct dsu_statement *statement)
{
	enum dsu_kept_table which = dsu_table_of(statement->subject);
	struct kept *kept = dsu_table_get(&names->tables[which], key);

	if (!kept && names->tables[which].count == KEPT_MAX) {
		names->was_full[which] = true;
		return;
	}
	if (!kept) {
		kept = sim_must(calloc(1, sizeof(*kept)));
		sim_must(dsu_table_put(&names->tables[which], key, kept) ? kept : NULL);
	}
	if (statement->name) {
		free(kept->name);
		kept->name = sim_must(strdup(statement->name));
	}
	if (statement->has_values) {
		kept->has_values = true;
		memcpy(kept->values, statement->values, sizeof(kept->values));
	}
}

bool sim_names_take(struct sim_names *names, const struct sim_core *core,
		    const struct dsu_statement *statement)
{
	enum dsu_subject subject = statement->subject;
	struct dsu_key key = dsu_subject_key(subject, statement->id, core->number);

	if (!names->has_looked)
		find_sites(names, core->cluster);
	if (statement->begins || statement->ends)
		forget(&names->tables[dsu_table_of(subject)], key);
	if (!statement->ends)
		keep(names, key, statement);
	return hooks_on(names, core->cluster) &
	       ((statement->has_values ? 0 : DSU_NAME_HOOK(subject)) |
		(statement->name ? 0 : DSU_VALUES_HOOK(subject)));
}

static void put_note(void *context, const struct dsu_content *note)
{
	const struct destination *to = context;

	sim_dsu_put_now(to->cluster->card, to->cluster->number, to->core, 0, note);
}

static void repeat(const struct dsu_table_slot *slot, unsigned int on,
		   const struct sim_cluster *cluster)
{
	const struct kept *kept = slot->value;
	enum dsu_subject subject = dsu_key_subject(slot->key);
	struct dsu_statement statement = {
		.subject = subject,
		.id = slot->key.low,
		.has_values = kept->has_values && on & DSU_VALUES_HOOK(subject),
		.name = on & DSU_NAME_HOOK(subject) ? kept->name : NULL,
	};

	memcpy(statement.values, kept->values, sizeof(kept->values));
	dsu_statement_tell(&statement, put_note,
			   &(struct destination){ cluster, dsu_key_core(slot->key) });
}

void sim_names_repeat(const struct sim_names *names, const struct sim_cluster *cluster)
{
	unsigned int on;

	if (cluster->status.state != DSU_CLUSTER_RUNNING)
		return;
	on = hooks_on(names, cluster);
	for (enum dsu_kept_table which = 0; which < DSU_KEPT_TABLES; which++) {
		const struct dsu_table *table = &names->tables[which];

		if (names->was_full[which] && dsu_table_is_wanted(which, on))
			put_note(&(struct destination){ cluster, DSU_CORE_NONE },
				 &dsu_table_full_notes[which]);
		for (size_t i = 0; i < table->capacity; i++) {
			if (table->slots[i].value)
				repeat(&table->slots[i], on, cluster);
		}
	}
}

void sim_names_clear(struct sim_names *names)
{
	for (enum dsu_kept_table which = 0; which < DSU_KEPT_TABLES; which++) {
		struct dsu_table *table = &names->tables[which];

		for (size_t i = 0; i < table->capacity; i++) {
			const struct kept *kept = table->slots[i].value;

			if (kept)
				free(kept->name);
		}
		dsu_table_free(table, true);
	}
	*names = (struct sim_names){ 0 };
}
