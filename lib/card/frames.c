// SPDX-License-Identifier: MIT
#include "card/frames.h"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>
#include "base/file.h"

/* A saved log may begin with so much of a boot loader's text. */
#define PREVIEW_SIZE (1024 * 1024)
#define ID_OFFSET offsetof(struct dsu__soft_info, image_id)

static const uint8_t *find_word(const uint8_t *bytes, size_t size, uint32_t word)
{
	return size ? memmem(bytes, size, &word, sizeof(word)) : NULL;
}

/* Only heads that begin before @until are looked for. */
static bool find_head(const dsu_bytes *bytes, size_t *at, size_t until,
		      struct dsu__soft_frame *head)
{
	size_t fitting = bytes->count - MIN(bytes->count, sizeof(*head) - 1);

	for (until = MIN(until, fitting); *at < until; ++*at) {
		const uint8_t *magic =
			find_word(bytes->items + *at, until - *at + 3, DSU__FRAME_MAGIC);

		*at = magic ? (size_t)(magic - bytes->items) : until;
		if (!magic)
			break;
		memcpy(head, magic, sizeof(*head));
		if (head->head_crc == crc32(0, magic, offsetof(typeof(*head), head_crc)) &&
		    dsu_frame_records_size(head) <= DSU__SOFT_BUFFER_MAX &&
		    !(dsu_frame_records_size(head) % 4))
			return true;
	}
	return false;
}

bool dsu_frame_find(const dsu_bytes *bytes, size_t *at, struct dsu__soft_frame *head)
{
	while (find_head(bytes, at, SIZE_MAX, head)) {
		size_t records = *at + sizeof(*head), size = dsu_frame_records_size(head);
		struct dsu__soft_frame inner;
		size_t next = *at + 1;

		/* A frame that was cut short does not hold up those that follow it. */
		if (!find_head(bytes, &next, records + size, &inner)) {
			if (records + size > bytes->count)
				return false;
			if (head->records_crc == crc32(0, bytes->items + records, size))
				return true;
		}
		*at = next;
	}
	return false;
}

static const uint8_t *find_id(const uint8_t *bytes, size_t size, const struct dsu__soft_info *info)
{
	return memmem(bytes, size, (const uint8_t *)info + ID_OFFSET, 2 * sizeof(uint32_t));
}

/* This is the magic and the version, which no text holds. */
static const uint8_t *find_start(const uint8_t *bytes, size_t size,
				 const struct dsu__soft_info *info)
{
	return memmem(bytes, size, info, offsetof(struct dsu__soft_info, version) + 1);
}

bool dsu_frame_remains_in(const uint8_t *bytes, size_t size, const struct dsu__soft_info *info)
{
	return size && (find_start(bytes, size, info) || find_id(bytes, size, info));
}

bool dsu_frame_begins_in(const uint8_t *bytes, size_t size, const struct dsu__soft_info *info)
{
	/* A byte of the magic may be missing. */
	size_t lead = ID_OFFSET - 1;

	return (size && find_start(bytes, size, info)) ||
	       (size > lead && find_id(bytes + lead, size - lead, info));
}

bool dsu_frame_of_version_1_in(const uint8_t *bytes, size_t size)
{
	return size &&
	       memmem(bytes, size, (uint32_t[]){ DSU__FRAME_MAGIC, 1 }, 2 * sizeof(uint32_t));
}

bool dsu_file_holds_frames(const char *path)
{
	__autofree uint8_t *preview = malloc(PREVIEW_SIZE);
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	ssize_t got = fd >= 0 && preview ? dsu_read_at(fd, preview, PREVIEW_SIZE, 0) : -1;
	dsu_bytes bytes = { .items = preview, .count = MAX(got, 0) };
	struct dsu__soft_frame head;
	size_t at = 0;

	if (fd >= 0)
		close(fd);
	/* The memory of a board that sends frames holds some too, after its header. */
	if (find_head(&bytes, &at, SIZE_MAX, &head))
		return !memmem(preview, at,
			       (uint32_t[]){ DSU__SOFT_MAGIC, dsu_load32(&head.info.version) },
			       2 * sizeof(uint32_t));
	/* A console's text, unlike any memory, has lines and no NUL. */
	return dsu_frame_of_version_1_in(preview, bytes.count) ||
	       (got > 0 && memchr(preview, '\n', got) && !memchr(preview, 0, got));
}
