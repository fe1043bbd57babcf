// SPDX-License-Identifier: MIT
/* Opening an image and switching its sites. */
#include "catalog/image.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>
#include <xxhash.h>
#include "base/file.h"
#include "base/glob.h"
#include "base/units.h"

uint8_t *dsu_image_bytes(const struct dsu_image *image, uint64_t address, uint64_t size)
{
	dsu_vector_for_each(segment, &image->segments) {
		if (dsu_fits(address - segment->address, size, segment->size))
			return segment->data + (address - segment->address);
	}
	return NULL;
}

uint8_t *dsu_image_byte(const struct dsu_image *image, uint64_t address)
{
	return dsu_image_bytes(image, address, 1);
}

/* After this every site has its byte, and that is one of its two values. */
static struct dsu_error *read_sites(const struct dsu_image *image, struct dsu_catalog *catalog)
{
	dsu_vector_for_each(site, &catalog->sites) {
		const uint8_t *byte = dsu_image_byte(image, site->address);

		if (!byte || (*byte != site->off && *byte != site->on))
			return dsu_fail(
				DSU_ERROR_FORMAT,
				"%s: the code at %#" PRIx64
				" is not the site of %s that the catalogue describes; was the file changed after linking? Rebuild it",
				image->name, site->address,
				dsu_catalog_find(catalog, site->id)->name);
		site->enabled = *byte == site->on;
	}
	return NULL;
}

/* A hash of what is loaded, with every site off. */
static struct dsu_error *identify(const struct dsu_image *image, const struct dsu_catalog *catalog,
				  uint64_t *identity)
{
	*identity = image->entry;
	dsu_vector_for_each(segment, &image->segments) {
		__autofree uint8_t *copy = malloc(segment->size + 1);

		if (!copy)
			return dsu_no_memory();
		memcpy(copy, segment->data, segment->size);
		dsu_vector_for_each(site, &catalog->sites) {
			if (site->address - segment->address < segment->size)
				copy[site->address - segment->address] = site->off;
		}
		*identity = XXH3_64bits_withSeed(copy, segment->size, *identity ^ segment->address);
	}
	return NULL;
}

/* The identity depends on the sites, so the entries are parsed before and after it joins them. */
static struct dsu_error *read_catalog(struct dsu_image *image, dsu_bytes *entries)
{
	__autofree char *path = image->from_file ? realpath(image->name, NULL) : NULL;
	struct dsu_catalog *bare;
	struct dsu_error *err;
	uint64_t identity = 0;

	DSU_TRY(dsu_image_read_elf(image, entries));
	DSU_TRY(dsu_catalog_parse(entries->items, entries->count, image->name, &bare));
	/* Only the soft DSU can tell where a position-independent image was loaded. */
	err = image->is_position_independent && !bare->kit.version ?
		      dsu_image_unlinked(image) :
		      identify(image, bare, &identity);
	dsu_catalog_free(bare);
	if (err)
		return err;
	if (!dsu_catalog_add_image(entries, path ?: "", identity))
		return dsu_no_memory();
	DSU_TRY(dsu_catalog_parse(entries->items, entries->count, image->name, &image->catalog));
	return read_sites(image, image->catalog);
}

/* Takes @bytes over if @path is set. */
static struct dsu_error *create(const char *path, void *bytes, size_t size, struct dsu_image **out)
{
	struct dsu_image *image = calloc(1, sizeof(*image));
	dsu_bytes entries = { 0 };
	struct dsu_error *err;

	if (!image) {
		free(path ? bytes : NULL);
		return dsu_no_memory();
	}
	image->name = strdup(path ?: "the image in memory");
	image->from_file = path != NULL;
	image->bytes = bytes;
	image->size = size;
	err = image->name ? read_catalog(image, &entries) : dsu_no_memory();
	free(entries.items);
	if (err)
		dsu_image_close(image);
	else
		*out = image;
	return err;
}

static struct dsu_error *open_from(const char *path, int fd, uint64_t size, struct dsu_image **out)
{
	ssize_t got;
	void *bytes;

	if (size > DSU_IMAGE_FILE_MAX)
		return dsu_fail(
			DSU_ERROR_TOO_LARGE,
			"%s: an image file has at most 1 GiB; strip its debugging information",
			path);
	bytes = malloc(size + 1);
	if (!bytes)
		return dsu_no_memory();
	got = dsu_read_at(fd, bytes, size, 0);
	if (got >= 0)
		return create(path, bytes, got, out);
	free(bytes);
	return dsu_fail_errno(errno, "%s", path);
}

struct dsu_error *dsu_image_open(const char *path, struct dsu_image **out)
{
	struct dsu_error *err;
	uint64_t size;
	int fd;

	DSU_TRY(dsu_open_regular(path, &fd, &size));
	err = open_from(path, fd, size, out);
	close(fd);
	return err;
}

struct dsu_error *dsu_image_wrap(void *elf, size_t size, struct dsu_image **out)
{
	return create(NULL, elf, size, out);
}

const struct dsu_catalog *dsu_image_catalog(const struct dsu_image *image)
{
	return image->catalog;
}

struct dsu_error *dsu_image_require_tracepoints(const struct dsu_image *image)
{
	if (image->catalog->tracepoints.count)
		return NULL;
	return dsu_fail(
		DSU_ERROR_NOT_FOUND,
		"%s: has no tracepoints; call dsu_tracepoint() in it, and build it without DSU_TRACE_DISABLE",
		image->name);
}

struct dsu_error *dsu_image_require_fit(const struct dsu_image *image,
					const struct dsu_card_info *card)
{
	bool placed = image->entry - card->memory_base < card->memory_size && !(image->entry % 2);
	uint64_t needed = 0;

	if (strcmp(image->architecture, DSU_CARD_ARCHITECTURE) != 0)
		return dsu_fail(
			DSU_ERROR_FORMAT,
			"%s: built for another architecture (%s), not RV32; build it with dsu-cc",
			image->name, image->architecture);
	dsu_vector_for_each(segment, &image->segments) {
		placed &= segment->address >= card->memory_base;
		needed = MAX(needed, segment->address - card->memory_base + segment->memory_size);
	}
	if (!placed)
		return dsu_fail(
			DSU_ERROR_FORMAT,
			"%s: not linked for this card, whose clusters have their memory at %#llx; link it with dsu-cc",
			image->name, card->memory_base);
	if (needed > card->memory_size)
		return dsu_fail(
			DSU_ERROR_TOO_LARGE,
			"%s: too large for its cluster: it needs %s with its stacks, and a cluster has %s; make its data smaller",
			image->name, dsu_size_label(needed).text,
			dsu_size_label(card->memory_size).text);
	return NULL;
}

struct dsu_error *dsu_image_switch(struct dsu_image *image, const char *glob, bool on)
{
	DSU_TRY(dsu_image_require_tracepoints(image));
	DSU_TRY(dsu_catalog_require(image->catalog, glob, image->name));
	/* The bytes of a wrapped image are the caller's, and may have changed. */
	DSU_TRY(read_sites(image, image->catalog));
	dsu_vector_for_each(tp, &image->catalog->tracepoints) {
		if (!dsu_glob_match(glob, tp->name))
			continue;
		for (struct dsu_site *site = tp->sites; site < tp->sites + tp->site_count; site++) {
			*dsu_image_byte(image, site->address) = on ? site->on : site->off;
			site->enabled = on;
		}
	}
	return NULL;
}

struct dsu_error *dsu_image_save(struct dsu_image *image)
{
	if (!image->from_file)
		return dsu_fail(DSU_ERROR_INVALID, "an image in memory has no file to be saved to");
	return dsu_replace_file(image->name, image->bytes, image->size);
}

void dsu_image_close(struct dsu_image *image)
{
	if (!image)
		return;
	dsu_catalog_free(image->catalog);
	free(image->segments.items);
	if (image->from_file)
		free(image->bytes);
	free(image->name);
	free(image);
}

struct dsu_image *dsu_image_of(const struct dsu_catalog *catalog, const char *path)
{
	struct dsu_image *image = NULL;

	dsu_error_free(dsu_image_open(path, &image));
	if (image && image->catalog->identity == catalog->identity)
		return image;
	dsu_image_close(image);
	return NULL;
}
