// SPDX-License-Identifier: MIT
/* The ELF files that a board may be running, and how to tell which one it is. */
#include "card/board_private.h"

#include <dsutrace/tracepoint/catalog.h>

static struct dsu_error *add_image(struct dsu_board *board, const char *path)
{
	struct dsu_image *image;

	DSU_TRY(dsu_image_open(path, &image));
	if (dsu_vector_push(&board->images,
			    (struct dsu_board_image){ .image = image, .id = DSU__HASH_START }))
		return NULL;
	dsu_image_close(image);
	return dsu_no_memory();
}

struct dsu_error *dsu_board_describe(struct dsu_link *link, const char *path)
{
	struct dsu_board *board = dsu_board_of(link);

	DSU_TRY(add_image(board, path));
	board->named_images = board->images.count;
	return NULL;
}

struct dsu_error *dsu_board_recall(struct dsu_board *board, const char *path)
{
	dsu_vector_for_each(known, &board->images) {
		if (!strcmp(known->image->name, path))
			return NULL;
	}
	return add_image(board, path);
}

void dsu_board_free_images(struct dsu_board *board)
{
	dsu_vector_for_each(known, &board->images) {
		dsu_image_close(known->image);
		free(known->markers);
	}
	free(board->images.items);
}

uint64_t dsu_board_code_address(const struct dsu_image *image, const struct dsu__soft_info *info)
{
	return (image->catalog->kit.origin + (int32_t)info->code) & image->address_mask;
}

/* What the firmware would have computed, had it been this image. It ends where the image does. */
static uint32_t id_of(struct dsu_board_image *known, const struct dsu__soft_info *info)
{
	uint64_t code = dsu_board_code_address(known->image, info);
	const uint8_t *byte;

	if (known->code == info->code && known->code_size == info->code_size)
		return known->id;
	known->code = info->code;
	known->code_size = info->code_size;
	known->id = DSU__HASH_START;
	for (uint32_t i = 0; i < info->code_size && (byte = dsu_image_byte(known->image, code + i));
	     i++)
		known->id = dsu__soft_hash(known->id, byte, 1);
	return known->id;
}

bool dsu_board_image_runs(struct dsu_board_image *known, const struct dsu__soft_info *info)
{
	return known->image->catalog->kit.version == DSU__SOFT_VERSION &&
	       id_of(known, info) == info->image_id;
}

struct dsu_error *dsu_board_mismatch(struct dsu_board *board, const struct dsu__soft_info *info)
{
	struct dsu_board_image *suspect = NULL;

	dsu_vector_for_each(known, &board->images) {
		if (!suspect || (suspect->has_run && !known->has_run))
			suspect = known;
	}
	if (!suspect)
		return dsu_fail(
			DSU_ERROR_NOT_FOUND,
			"%s: a board holds no catalogue; name the image that it runs with --elf",
			board->link.path);
	if (suspect->image->catalog->kit.version != DSU__SOFT_VERSION)
		return dsu_fail(DSU_ERROR_FORMAT,
				"%s: is not the image that runs on %s: it was not built with this "
				"release's dsu_soft.c; name the other with --elf",
				suspect->image->name, board->link.path);
	return dsu_fail(
		DSU_ERROR_FORMAT,
		"%s: is not the image that runs on %s: the board's code has the id %08x, and this file gives %08x; "
		"load this image, or name the other with --elf",
		suspect->image->name, board->link.path, info->image_id, id_of(suspect, info));
}

struct flag_range {
	uint64_t first, marker;
	uint32_t count;
};

static int compare_ranges(const void *a, const void *b)
{
	return DSU_COMPARE(((const struct flag_range *)a)->first,
			   ((const struct flag_range *)b)->first);
}

static int compare_with_range(const void *address, const void *range)
{
	const struct flag_range *flags = range;
	uint64_t wanted = *(const uint64_t *)address;

	return wanted < flags->first ? -1 : wanted - flags->first >= flags->count;
}

static bool find_markers(struct dsu_board_image *known)
{
	const struct dsu_image *image = known->image;
	const struct dsu_catalog *catalog = image->catalog;
	__autofree struct flag_range *ranges = calloc(catalog->markers.count + 1, sizeof(*ranges));
	size_t count = 0;

	known->markers = ranges ? calloc(catalog->tracepoints.count + 1, sizeof(*known->markers)) :
				  NULL;
	if (!known->markers)
		return false;
	dsu_vector_for_each(address, &catalog->markers) {
		struct dsu__soft_marker marker;
		const uint8_t *bytes = dsu_image_bytes(image, *address, sizeof(marker));

		if (!bytes)
			continue;
		memcpy(&marker, bytes, sizeof(marker));
		ranges[count] = (struct flag_range){
			.first = (*address + marker.flags) & image->address_mask,
			.marker = *address,
			.count = marker.check - (uint32_t)marker.flags - DSU__MARKER_MAGIC,
		};
		count += ranges[count].count <= DSU__MARKER_BYTES_MAX;
	}
	qsort(ranges, count, sizeof(*ranges), compare_ranges);
	for (size_t i = 0; i < catalog->tracepoints.count; i++) {
		const struct dsu_site *site = catalog->tracepoints.items[i].sites;
		const struct flag_range *range = site ? bsearch(&site->address, ranges, count,
								sizeof(*ranges),
								compare_with_range) :
							NULL;

		if (range)
			known->markers[i] = (struct dsu_board_marker){ range->marker,
								       site->address - range->first,
								       true };
	}
	return true;
}

struct dsu_error *dsu_board_check_image(struct dsu_board_image *known,
					const struct dsu__soft_info *info)
{
	const struct dsu_catalog *catalog = known->image->catalog;
	uint64_t code = dsu_board_code_address(known->image, info);

	if (!known->markers && !find_markers(known))
		return dsu_no_memory();
	for (size_t i = 0; i < catalog->tracepoints.count; i++) {
		const struct dsu_tracepoint *tp = &catalog->tracepoints.items[i];
		const struct dsu_board_marker *marker = &known->markers[i];

		if (!marker->exists || !dsu_fits(marker->address - code,
						 sizeof(struct dsu__soft_marker), info->code_size))
			return dsu_fail(
				DSU_ERROR_FORMAT,
				"%s: the image's id does not cover the declaration of %s, so a stale "
				"file could pass for it; link .text.dsu_declarations between .code "
				"and .code_end of struct dsu_soft_config",
				known->image->name, tp->name);
		if (tp->id >= DSU__BOARD_TRACEPOINTS_MAX && tp->sites->off != DSU__FUNCTION_OFF)
			return dsu_fail(DSU_ERROR_TOO_LARGE,
					"%s: an image for a board has at most %d tracepoints; "
					"compile some files with -DDSU_TRACE_DISABLE",
					known->image->name, DSU__BOARD_TRACEPOINTS_MAX);
	}
	return NULL;
}
