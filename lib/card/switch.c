// SPDX-License-Identifier: MIT
/* The tracepoints of a running card, from the catalogues that its loaders left on it. */
#include "card/device.h"

#include <errno.h>
#include "base/glob.h"
#include "base/topology.h"
#include "card/board.h"

static struct dsu_error *fetch_entries(struct dsu_link *link, uint32_t generation, uint32_t flags,
				       dsu_bytes *entries)
{
	struct dsu_command read;

	do {
		size_t done = entries->count;
		uint8_t *room = dsu_vector_extend(entries, DSU_DATA_MAX);

		if (!room)
			return dsu_no_memory();
		read = (struct dsu_command){ .op = DSU_OP_CATALOG_READ,
					     .flags = flags,
					     .object = generation,
					     .address = done,
					     .size = DSU_DATA_MAX };
		DSU_TRY(dsu_link_try(link, &read, room));
		if (read.result == DSU_RESULT_STALE)
			return dsu_fail(DSU_ERROR_NOT_FOUND,
					"%s: the image was replaced meanwhile; try again",
					link->path);
		entries->count = done + read.size;
		if (read.result || read.address > DSU_CATALOG_MAX ||
		    (entries->count < read.address && read.size < DSU_DATA_MAX))
			return dsu_link_error(link->path, EPROTO);
	} while (entries->count < read.address);
	return NULL;
}

struct dsu_error *dsu_link_catalog(struct dsu_link *link, uint32_t generation, uint32_t flags,
				   struct dsu_catalog **out)
{
	dsu_bytes entries = { 0 };
	struct dsu_error *err = fetch_entries(link, generation, flags, &entries);

	err = err ?: dsu_catalog_parse(entries.items, entries.count, link->path, out);
	free(entries.items);
	return err;
}

/* On a serial line each flag takes a round trip, so only those that are wanted are read. */
static struct dsu_error *read_flags(struct dsu_link *link, unsigned int cluster,
				    struct dsu_catalog *catalog, const dsu_strings *globs)
{
	dsu_vector_for_each(tp, &catalog->tracepoints) {
		struct dsu_site_change flag = { .address = tp->sites->address, .id = tp->id };
		struct dsu_command read = { .op = DSU_OP_READ_FLAGS,
					    .clusters = BIT_ULL(cluster),
					    .size = sizeof(flag) };

		if (globs && globs->count && !dsu_glob_match_any(globs, tp->name))
			continue;
		DSU_TRY(dsu_link_command(link, &read, &flag));
		for (size_t i = 0; i < tp->site_count; i++)
			tp->sites[i].enabled = flag.enable;
	}
	return NULL;
}

struct dsu_error *dsu_link_read_sites(struct dsu_link *link, unsigned int cluster,
				      struct dsu_catalog *catalog, const dsu_strings *globs)
{
	uint64_t first = UINT64_MAX, last = 0;
	__autofree uint8_t *code = NULL;

	if (link->is_board || link->is_relayed)
		return read_flags(link, cluster, catalog, globs);
	dsu_vector_for_each(site, &catalog->sites) {
		first = MIN(first, site->address);
		last = MAX(last, site->address);
	}
	if (first > last)
		return NULL;
	if (last - first >= link->card.memory_size)
		return dsu_link_error(link->path, EPROTO);
	code = malloc(last - first + 1);
	if (!code)
		return dsu_no_memory();
	DSU_TRY(dsu_link_copy(link, &(struct dsu_dma_args){ .clusters = BIT_ULL(cluster),
							    .address = first,
							    .data = (uintptr_t)code,
							    .size = last - first + 1 }));
	dsu_vector_for_each(site, &catalog->sites)
		site->enabled = code[site->address - first] == site->on;
	return NULL;
}

struct dsu_error *dsu_link_switch(struct dsu_link *link, uint64_t clusters, uint32_t generation,
				  const struct dsu_catalog *catalog, const dsu_strings *globs,
				  bool on)
{
	const size_t batch = DSU_DATA_MAX / sizeof(struct dsu_site_change);
	__autofree struct dsu_site_change *changes =
		calloc(catalog->sites.count + 1, sizeof(*changes));
	size_t count;

	if (!changes)
		return dsu_no_memory();
	count = dsu_catalog_changes(catalog, globs, on, changes);
	for (size_t done = 0; done < count; done += batch) {
		struct dsu_command command = {
			.op = DSU_OP_SWITCH,
			.clusters = clusters,
			.object = generation,
			.size = MIN(count - done, batch) * sizeof(*changes),
		};

		DSU_TRY(dsu_link_command(link, &command, changes + done));
	}
	return NULL;
}

struct dsu_error *dsu_link_loaded_images(struct dsu_link *link, uint64_t clusters,
					 struct dsu_loaded_images *loaded)
{
	struct dsu_cluster_status status[DSU_MAX_CLUSTERS];

	loaded->count = 0;
	DSU_TRY(dsu_link_status(link, status));
	clusters &= dsu_low_bits(dsu_cluster_count(&link->card));
	clusters &= ~dsu_clusters_with(&link->card, status, 0);
	while (clusters) {
		struct dsu_loaded_image *image = &loaded->items[loaded->count];

		image->generation = status[__builtin_ctzll(clusters)].generation;
		image->clusters = clusters &
				  dsu_clusters_with(&link->card, status, image->generation);
		DSU_TRY(dsu_link_catalog(link, image->generation, 0, &image->catalog));
		loaded->count++;
		clusters &= ~image->clusters;
	}
	return NULL;
}

void dsu_loaded_images_free(struct dsu_loaded_images *loaded)
{
	while (loaded->count)
		dsu_catalog_free(loaded->items[--loaded->count].catalog);
}

static struct dsu_error *load_named(struct dsu_device *dev, const char *clusters, uint64_t fallback,
				    struct dsu_loaded_images *loaded)
{
	uint64_t mask;

	loaded->count = 0;
	DSU_TRY(dsu_device_mask(dev, clusters, fallback, &mask));
	DSU_TRY(dsu_link_loaded_images(dev->link, mask, loaded));
	if (loaded->count)
		return NULL;
	return dsu_fail(DSU_ERROR_NOT_FOUND, "%s: no image is loaded on cluster %s; load one first",
			dev->link->path, dsu_clusters_label(&dev->link->card, mask).text);
}

static struct dsu_error *require_matches(const struct dsu_loaded_images *loaded,
					 const dsu_strings *globs, const char *where)
{
	struct dsu_error *err = NULL;
	dsu_strings names = { 0 };

	for (size_t i = 0; !err && i < loaded->count; i++)
		err = dsu_catalog_names(loaded->items[i].catalog, &names) ? NULL : dsu_no_memory();
	dsu_vector_for_each(glob, globs)
		err = err ?: dsu_glob_require(*glob, &names, "tracepoint", where);
	free(names.items);
	return err;
}

struct dsu_error *dsu_device_matching_images(struct dsu_device *dev, const char *clusters,
					     const dsu_strings *globs,
					     struct dsu_loaded_images *loaded)
{
	return load_named(dev, clusters, ~0ULL, loaded) ?:
		       require_matches(loaded, globs, dev->link->path);
}

struct dsu_error *dsu_device_switch_all(struct dsu_device *dev, const char *clusters,
					const dsu_strings *globs, bool on)
{
	struct dsu_loaded_images loaded;
	struct dsu_error *err = dsu_device_matching_images(dev, clusters, globs, &loaded);

	for (size_t i = 0; !err && i < loaded.count; i++) {
		const struct dsu_loaded_image *image = &loaded.items[i];

		err = dsu_link_switch(dev->link, image->clusters, image->generation, image->catalog,
				      globs, on);
	}
	dsu_loaded_images_free(&loaded);
	return err;
}

struct dsu_error *dsu_device_switch(struct dsu_device *dev, const char *clusters, const char *glob,
				    bool on)
{
	return dsu_device_switch_all(dev, clusters, &(dsu_strings){ &glob, 1, 1 }, on);
}

struct dsu_error *dsu_device_catalog(struct dsu_device *dev, const char *cluster,
				     struct dsu_catalog **out)
{
	struct dsu_loaded_images loaded;
	struct dsu_error *err = load_named(dev, cluster, 1, &loaded);

	err = err   ?:
		      dsu_link_read_sites(dev->link, __builtin_ctzll(loaded.items[0].clusters),
					  loaded.items[0].catalog, NULL);
	if (!err) {
		*out = loaded.items[0].catalog;
		loaded.items[0].catalog = NULL;
	}
	dsu_loaded_images_free(&loaded);
	return err;
}
