// SPDX-License-Identifier: MIT
#include "machine/boot.h"

#include "base/topology.h"
#include "catalog/image.h"

static struct dsu_error *place(struct sim_card *card, const struct dsu_image *image,
			       uint64_t clusters)
{
	const dsu_bytes *entries = &image->catalog->entries;
	struct sim_catalog *catalog;

	DSU_TRY(dsu_image_require_fit(image, &card->info));
	catalog = sim_catalog_create(card, entries->count);
	memcpy(catalog->bytes, entries->items, entries->count);
	dsu_for_each_bit(i, clusters) {
		struct sim_cluster *cluster = &card->clusters[i];

		sim_cluster_load(cluster, catalog->generation, image->entry);
		dsu_vector_for_each(segment, &image->segments)
			memcpy(sim_cluster_memory(cluster, segment->address, segment->size),
			       segment->data, segment->size);
	}
	sim_catalogs_collect(card);
	return NULL;
}

struct dsu_error *sim_boot_load(struct sim_card *card, char *argument, uint64_t *loaded)
{
	struct dsu_image *image;
	struct dsu_error *err;
	uint64_t clusters;

	DSU_TRY(dsu_claim_clusters(&card->info, argument, loaded, &clusters));
	DSU_TRY(dsu_image_open(argument, &image));
	err = place(card, image, clusters);
	dsu_image_close(image);
	return err;
}

struct dsu_error *sim_cluster_fault_error(const struct sim_cluster *cluster)
{
	const struct sim_card *card = cluster->card;
	const struct sim_catalog *stored = sim_catalog_find(card, cluster->status.generation);
	struct dsu_catalog *catalog = NULL;
	struct dsu_error *fault;

	if (cluster->status.state != DSU_CLUSTER_FAULTED)
		return NULL;
	dsu_error_free(dsu_catalog_parse(stored->bytes, stored->size, "the card", &catalog));
	fault = dsu_fault_error(dsu_cluster_label(&card->info, cluster->number).text,
				&cluster->status, catalog);
	dsu_catalog_free(catalog);
	return fault;
}

int sim_exit_status(const struct sim_card *card, uint64_t clusters)
{
	dsu_for_each_bit(i, clusters) {
		const struct dsu_cluster_status *status = &card->clusters[i].status;

		if (status->state != DSU_CLUSTER_EXITED)
			return 1;
		if (status->exit_status)
			return status->exit_status & 0xff ?: 1;
	}
	return 0;
}
