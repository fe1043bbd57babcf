/* SPDX-License-Identifier: MIT */
/* A firmware image in ELF. */
#ifndef DSU_CATALOG_IMAGE_H
#define DSU_CATALOG_IMAGE_H

#include "catalog/catalog.h"
#include "uapi/dsu_card.h"

#define DSU_IMAGE_FILE_MAX (1024 * 1024 * 1024)
#define DSU_CARD_ARCHITECTURE "RV32"

struct dsu_segment {
	uint64_t address;
	uint64_t memory_size;
	uint8_t *data; /* within the image's bytes */
	uint64_t size;
};

struct dsu_image {
	char *name; /* as the user gave it */
	bool from_file;
	uint8_t *bytes;
	size_t size;
	const char *architecture;
	uint64_t address_mask;
	bool is_position_independent;
	uint64_t entry;
	DSU_VECTOR(struct dsu_segment) segments;
	struct dsu_catalog *catalog;
};

/* Fill in the segments and the entry point from the bytes, and append the catalogue's entries. */
struct dsu_error *dsu_image_read_elf(struct dsu_image *image, dsu_bytes *entries);

__new_error struct dsu_error *dsu_image_unlinked(const struct dsu_image *image);

/* The file at @path if it is the image that @catalog belongs to; else NULL. The caller closes it. */
struct dsu_image *dsu_image_of(const struct dsu_catalog *catalog, const char *path);

/* The byte that is loaded at @address, or NULL. */
uint8_t *dsu_image_byte(const struct dsu_image *image, uint64_t address);
/* The same for @size bytes, which one segment must hold. */
uint8_t *dsu_image_bytes(const struct dsu_image *image, uint64_t address, uint64_t size);

struct dsu_error *dsu_image_require_tracepoints(const struct dsu_image *image);
struct dsu_error *dsu_image_require_fit(const struct dsu_image *image,
					const struct dsu_card_info *card);

/* DSU_ERROR_FAULT, with the source line if the image's file is still the one that ran. */
struct dsu_error *dsu_fault_error(const char *cluster, const struct dsu_cluster_status *status,
				  const struct dsu_catalog *catalog);
const char *dsu_fault_cause_name(uint32_t cause);

#endif
