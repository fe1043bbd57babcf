// SPDX-License-Identifier: MIT
#include "machine/names.h"

#include <dsutrace/tracepoint/window.h>
#include "catalog/catalog.h"
#include "machine/alloc.h"
#include "machine/card.h"

#define NAMES_MAX 4096

_Static_assert(DSU__RECORD_THREAD_NAME >> DSU_RECORD_ID_SHIFT == DSU_ID_THREAD_NAME &&
		       DSU__RECORD_THREAD_END >> DSU_RECORD_ID_SHIFT == DSU_ID_THREAD_END,
	       "firmware uses the ids of the wire");

struct name {
	uint32_t size;
	uint8_t payload[];
};

static void find_site(struct sim_names *names, const struct sim_cluster *cluster)
{
	const struct sim_catalog *stored =
		sim_catalog_find(cluster->card, cluster->status.generation);
	const struct dsu_tracepoint *tp = NULL;
	struct dsu_catalog *catalog = NULL;

	names->has_looked = true;
	if (stored)
		dsu_error_free(
			dsu_catalog_parse(stored->bytes, stored->size, "the card", &catalog));
	if (catalog)
		tp = dsu_catalog_find_name(catalog, DSU_THREAD_NAME);
	if (tp && tp->site_count) {
		names->site.address = tp->sites->address;
		names->site.on = tp->sites->on;
	}
	dsu_catalog_free(catalog);
}

static bool is_on(const struct sim_names *names, const struct sim_cluster *cluster)
{
	const uint8_t *byte = sim_cluster_memory(cluster, names->site.address, 1);

	return byte && *byte == names->site.on;
}

bool sim_names_take(struct sim_names *names, const struct sim_core *core,
		    const struct dsu_content *record)
{
	uint32_t thread = dsu_load32(record->payload);
	/* Thread 0 is another thread on each core. */
	struct dsu_key key = { thread ? DSU_CORE_NONE : core->number, thread };
	struct name *name;

	if (!names->has_looked)
		find_site(names, core->cluster);
	free(dsu_table_get(&names->by_thread, key));
	dsu_table_remove(&names->by_thread, key);
	if (record->id == DSU_ID_THREAD_NAME && names->by_thread.count < NAMES_MAX) {
		name = sim_must(malloc(sizeof(*name) + record->size));
		name->size = record->size;
		memcpy(name->payload, record->payload, record->size);
		sim_must(dsu_table_put(&names->by_thread, key, name) ? name : NULL);
	}
	return is_on(names, core->cluster);
}

void sim_names_repeat(const struct sim_names *names, const struct sim_cluster *cluster)
{
	const struct dsu_table *table = &names->by_thread;

	if (cluster->status.state != DSU_CLUSTER_RUNNING || !is_on(names, cluster))
		return;
	for (size_t i = 0; i < table->capacity; i++) {
		const struct name *name = table->slots[i].value;

		if (name)
			sim_dsu_put_now(cluster->card, cluster->number, table->slots[i].key.high, 0,
					&(struct dsu_content){ DSU_ID_THREAD_NAME, name->size,
							       name->payload });
	}
}

void sim_names_clear(struct sim_names *names)
{
	dsu_table_free(&names->by_thread, true);
	*names = (struct sim_names){ 0 };
}
