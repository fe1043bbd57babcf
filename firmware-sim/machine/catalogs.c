// SPDX-License-Identifier: MIT
/* The catalogues that loaders leave on the card. */
#include "base/topology.h"
#include "machine/alloc.h"
#include "machine/card.h"

static void remove_catalog(struct sim_card *card, struct sim_catalog *catalog)
{
	const struct sim_catalog *end = card->catalogs.items + --card->catalogs.count;

	free(catalog->bytes);
	memmove(catalog, catalog + 1, (end - catalog) * sizeof(*catalog));
}

static bool in_use(const struct sim_card *card, uint32_t generation)
{
	for (unsigned int i = 0; i < dsu_cluster_count(&card->info); i++) {
		if (card->clusters[i].status.generation == generation)
			return true;
	}
	return false;
}

/* A loader that died has left one that was never loaded. A lossy recorder holds up nobody. */
static bool evict_oldest(struct sim_card *card)
{
	dsu_vector_for_each(catalog, &card->catalogs) {
		if (!catalog->loaded || (card->dsu.lossy && !in_use(card, catalog->generation))) {
			remove_catalog(card, catalog);
			return true;
		}
	}
	return false;
}

struct sim_catalog *sim_catalog_create(struct sim_card *card, uint32_t size)
{
	struct sim_catalog *catalog;

	if (card->catalogs.count == SIM_CATALOGS_MAX && !evict_oldest(card))
		return NULL;
	catalog = sim_must(dsu_vector_extend(&card->catalogs, 1));
	*catalog = (struct sim_catalog){
		.generation = ++card->last_generation ?: ++card->last_generation,
		.size = size,
		.bytes = sim_must(calloc(size + 1, 1)),
	};
	return catalog;
}

struct sim_catalog *sim_catalog_find(const struct sim_card *card, uint32_t generation)
{
	dsu_vector_for_each(catalog, &card->catalogs) {
		if (catalog->generation == generation)
			return catalog;
	}
	return NULL;
}

void sim_catalogs_collect(struct sim_card *card)
{
	for (size_t i = card->catalogs.count; i--;) {
		struct sim_catalog *catalog = &card->catalogs.items[i];
		bool used = in_use(card, catalog->generation);

		catalog->loaded |= used;
		catalog->taken &= card->dsu.ring.port != NULL;
		catalog->owed = card->dsu.ring.port && !catalog->taken && (catalog->owed || used);
		if (catalog->loaded && !used && !catalog->owed)
			remove_catalog(card, catalog);
	}
}
