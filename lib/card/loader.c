// SPDX-License-Identifier: MIT
/* Putting images on a card, and starting and stopping them. */
#include "card/device.h"

static struct dsu_error *store_catalog(struct dsu_link *link, const dsu_bytes *entries,
				       uint32_t *generation)
{
	struct dsu_command create = { .op = DSU_OP_CATALOG_CREATE, .address = entries->count };

	DSU_TRY(dsu_link_command(link, &create, NULL));
	*generation = create.object;
	for (size_t done = 0; done < entries->count; done += DSU_DATA_MAX) {
		struct dsu_command write = {
			.op = DSU_OP_CATALOG_WRITE,
			.object = *generation,
			.address = done,
			.size = MIN(entries->count - done, DSU_DATA_MAX),
		};

		DSU_TRY(dsu_link_command(link, &write, entries->items + done));
	}
	return NULL;
}

/* After the load: a recorder that sets its patterns later than this sees the image itself. */
static struct dsu_error *apply_patterns(struct dsu_link *link, uint64_t clusters,
					uint32_t generation, const struct dsu_catalog *catalog)
{
	struct dsu_command get = { .op = DSU_OP_PATTERNS_GET, .size = DSU_PATTERNS_MAX };
	__autofree char *text = calloc(1, DSU_PATTERNS_MAX + 1);
	struct dsu_error *err = NULL;
	dsu_strings globs = { 0 };

	if (!text)
		return dsu_no_memory();
	DSU_TRY(dsu_link_command(link, &get, text));
	for (const char *glob = text; !err && glob < text + get.size; glob += strlen(glob) + 1)
		err = dsu_vector_push(&globs, glob) ? NULL : dsu_no_memory();
	err = err ?: dsu_link_switch(link, clusters, generation, catalog, &globs, true);
	free(globs.items);
	return err;
}

struct dsu_error *dsu_require_loadable(const struct dsu_link *link)
{
	if (!link->is_board && !link->is_relayed)
		return NULL;
	return dsu_fail(DSU_ERROR_INVALID,
			"%s: a board is loaded by its own loader; name what it runs with --elf",
			link->path);
}

struct dsu_error *dsu_device_load_mask(struct dsu_device *dev, const struct dsu_image *image,
				       uint64_t clusters)
{
	struct dsu_command load = { .op = DSU_OP_LOAD,
				    .clusters = clusters,
				    .address = image->entry };
	uint32_t generation;

	DSU_TRY(dsu_require_loadable(dev->link));
	DSU_TRY(dsu_image_require_fit(image, &dev->link->card));
	DSU_TRY(store_catalog(dev->link, &image->catalog->entries, &generation));
	load.object = generation;
	DSU_TRY(dsu_link_command(dev->link, &load, NULL));
	dsu_vector_for_each(segment, &image->segments) {
		struct dsu_dma_args copy = {
			.flags = DSU_DMA_TO_CARD,
			.clusters = clusters,
			.address = segment->address,
			.data = (uintptr_t)segment->data,
			.size = segment->size,
		};

		DSU_TRY(dsu_link_copy(dev->link, &copy));
	}
	return apply_patterns(dev->link, clusters, generation, image->catalog);
}

struct dsu_error *dsu_device_load(struct dsu_device *dev, const struct dsu_image *image,
				  const char *clusters)
{
	uint64_t mask;

	DSU_TRY(dsu_device_mask(dev, clusters, 1, &mask));
	return dsu_device_load_mask(dev, image, mask);
}

static struct dsu_error *command_clusters(struct dsu_device *dev, enum dsu_op op,
					  const char *clusters)
{
	uint64_t mask;

	DSU_TRY(dsu_device_mask(dev, clusters, 1, &mask));
	return dsu_link_command(dev->link, &(struct dsu_command){ .op = op, .clusters = mask },
				NULL);
}

struct dsu_error *dsu_device_start(struct dsu_device *dev, const char *clusters)
{
	return command_clusters(dev, DSU_OP_START, clusters);
}

struct dsu_error *dsu_device_stop(struct dsu_device *dev, const char *clusters)
{
	return command_clusters(dev, DSU_OP_STOP, clusters);
}

struct dsu_error *dsu_device_spawn(struct dsu_device *dev, const char *path, const char *clusters)
{
	struct dsu_image *image;
	struct dsu_error *err;

	DSU_TRY(dsu_image_open(path, &image));
	err = dsu_device_load(dev, image, clusters);
	dsu_image_close(image);
	return err ?: dsu_device_start(dev, clusters);
}
