// SPDX-License-Identifier: MIT
/* Which of the ELF files that it has been told of a board is running. */
#include "card/board_private.h"

#define PATH_ROOM sizeof(((struct dsu__soft_header *)NULL)->note.elf_path)

struct dsu_error *dsu_board_describe(struct dsu_link *link, const char *path)
{
	struct dsu_image *image;

	DSU_TRY(dsu_image_open(path, &image));
	if (dsu_vector_push(&dsu_board_of(link)->images, image))
		return NULL;
	dsu_image_close(image);
	return dsu_no_memory();
}

/* What the firmware would have computed, had it been @image. It ends where the image does. */
static uint32_t id_of(const struct dsu_image *image, const struct dsu__soft_info *info)
{
	uint64_t code = dsu_load64(info->code);
	uint32_t id = DSU__HASH_START;
	const uint8_t *byte;

	for (uint32_t i = 0; i < info->code_size && (byte = dsu_image_byte(image, code + i)); i++)
		id = dsu__soft_hash(id, *byte);
	return id;
}

static struct dsu_error *recall_image(struct dsu_board *board)
{
	char path[PATH_ROOM + 1] = "";

	if (board->header)
		dsu_window_read(path, board->header->note.elf_path, PATH_ROOM);
	if (*path == '/')
		return dsu_board_describe(&board->link, path);
	return dsu_fail(DSU_ERROR_NOT_FOUND,
			"%s: a board holds no catalogue; name the image that it runs with --elf",
			board->link.path);
}

/* So that other programs need not be told. */
static void leave_path(struct dsu_board *board, const char *path)
{
	uint32_t words[PATH_ROOM / 4] = { 0 };

	if (!board->header || !memccpy(words, path, 0, sizeof(words)))
		return;
	for (size_t i = ARRAY_SIZE(words); i--;)
		dsu_window_put(&board->window, board->header->note_room + i, words[i]);
}

struct dsu_error *dsu_board_identify(struct dsu_board *board, const struct dsu__soft_info *info)
{
	const struct dsu_image *first;

	board->generation = 0;
	if (!info->buffer_size)
		return NULL;
	if (!board->images.count)
		DSU_TRY(recall_image(board));
	dsu_vector_for_each(image, &board->images) {
		if (id_of(*image, info) != info->image_id)
			continue;
		board->generation = image - board->images.items + 1;
		leave_path(board, (*image)->catalog->path);
		return NULL;
	}
	first = board->images.items[0];
	return dsu_fail(
		DSU_ERROR_FORMAT,
		"%s: is not the image that runs on %s: its id is %08x, and the board's is %08x; "
		"load this image, or name the other with --elf",
		first->name, board->link.path, id_of(first, info), info->image_id);
}
