/* SPDX-License-Identifier: MIT */
/* What the tools use of a card beyond the public calls. */
#ifndef DSU_CARD_DEVICE_H
#define DSU_CARD_DEVICE_H

#include "card/link.h"
#include "catalog/image.h"

struct dsu_device {
	struct dsu_link *link;
};

/* As dsu_device_open(), but settle for the capture-only node if the full one is denied. */
struct dsu_error *dsu_device_open_for_capture(const char *name, struct dsu_device **out);

/* NULL stands for @fallback. */
struct dsu_error *dsu_device_mask(const struct dsu_device *dev, const char *clusters,
				  uint64_t fallback, uint64_t *mask);
struct dsu_error *dsu_link_status(struct dsu_link *link,
				  struct dsu_cluster_status status[DSU_MAX_CLUSTERS]);
/* The clusters that hold @generation. */
uint64_t dsu_clusters_with(const struct dsu_card_info *card,
			   const struct dsu_cluster_status *status, uint32_t generation);
/* DSU_ERROR_FAULT, for a cluster that has faulted. */
struct dsu_error *dsu_link_fault(struct dsu_link *link, unsigned int cluster,
				 const struct dsu_cluster_status *status);

/* Untraced, unlike dsu_dma_read() and dsu_dma_write(). */
struct dsu_error *dsu_link_copy(struct dsu_link *link, const struct dsu_dma_args *args);

struct dsu_error *dsu_require_loadable(const struct dsu_link *link);
struct dsu_error *dsu_device_load_mask(struct dsu_device *dev, const struct dsu_image *image,
				       uint64_t clusters);

/* Every site comes as off. DSU_ERROR_NOT_FOUND if the card no longer has it. */
struct dsu_error *dsu_link_catalog(struct dsu_link *link, uint32_t generation, uint32_t flags,
				   struct dsu_catalog **out);
/* Fill in the state of each site from one cluster's memory. With @globs, only what matches is needed. */
struct dsu_error *dsu_link_read_sites(struct dsu_link *link, unsigned int cluster,
				      struct dsu_catalog *catalog, const dsu_strings *globs);
/* Switch what matches any of @globs, on @clusters, which hold @generation. */
struct dsu_error *dsu_link_switch(struct dsu_link *link, uint64_t clusters, uint32_t generation,
				  const struct dsu_catalog *catalog, const dsu_strings *globs,
				  bool on);

/* The images that a card holds. */
struct dsu_loaded_image {
	uint32_t generation;
	uint64_t clusters;
	struct dsu_catalog *catalog;
};

struct dsu_loaded_images {
	size_t count;
	struct dsu_loaded_image items[DSU_MAX_CLUSTERS];
};

/* Those on @clusters. The caller frees @loaded, also after a failure. */
struct dsu_error *dsu_link_loaded_images(struct dsu_link *link, uint64_t clusters,
					 struct dsu_loaded_images *loaded);
/* The same on the named @clusters, or all. An error if there are none, or a glob matches nothing. */
struct dsu_error *dsu_device_matching_images(struct dsu_device *dev, const char *clusters,
					     const dsu_strings *globs,
					     struct dsu_loaded_images *loaded);
void dsu_loaded_images_free(struct dsu_loaded_images *loaded);
/* Nothing changes unless each of @globs matches. */
struct dsu_error *dsu_device_switch_all(struct dsu_device *dev, const char *clusters,
					const dsu_strings *globs, bool on);

#endif
