// SPDX-License-Identifier: MIT
#include "capture/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include "base/descriptors.h"
#include "base/file.h"

/* Small enough to stay in the cache between the copy, the checksum and the write. */
#define BATCH_SIZE (256 * 1024)
/* Far enough that one bad stretch of a disk is unlikely to take both copies. */
#define REPEAT_DISTANCE (64 * 1024)

void dsu_writer_init(struct dsu_writer *writer, int fd, char *path)
{
	*writer = (struct dsu_writer){ .fd = fd, .path = path };
}

void dsu_writer_spare_descriptor(struct dsu_writer *writer, int folder_fd)
{
	close(writer->fd);
	writer->fd = -1;
	writer->folder_fd = folder_fd;
}

void dsu_writer_close(struct dsu_writer *writer)
{
	if (writer->path && writer->fd >= 0)
		close(writer->fd);
	free(writer->path);
	free(writer->pending.items);
	free(writer->vital.items);
	*writer = (struct dsu_writer){ 0 };
}

static bool append_chunk(dsu_bytes *to, const struct dsu_chunk_parts *parts)
{
	struct dsu_chunk chunk = { .magic = DSU_CHUNK_MAGIC,
				   .size = parts->head_size + parts->body_size,
				   .kind = parts->kind,
				   .flags = parts->flags };
	uint8_t *at = dsu_vector_extend(to, sizeof(chunk) + chunk.size);

	if (!at)
		return false;
	memcpy(at + sizeof(chunk), parts->head, parts->head_size);
	if (parts->body_size)
		memcpy(at + sizeof(chunk) + parts->head_size, parts->body, parts->body_size);
	chunk.sum = dsu_chunk_sum(at + sizeof(chunk), chunk.size);
	memcpy(at, &chunk, sizeof(chunk));
	chunk.head_sum = dsu_chunk_head_sum(at);
	memcpy(at, &chunk, sizeof(chunk));
	return true;
}

/* Gives 0 or an errno. */
static int append_to_file(const struct dsu_writer *writer)
{
	int fd = writer->fd, errnum;

	if (fd < 0)
		fd = DSU_RETRY_FOR_DESCRIPTOR(openat(writer->folder_fd, basename(writer->path),
						     O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC));
	if (fd < 0)
		return errno;
	errnum = dsu_write_all(fd, writer->pending.items, writer->pending.count);
	if (fd != writer->fd && close(fd) && !errnum)
		errnum = errno;
	return errnum;
}

static void write_pending(struct dsu_writer *writer)
{
	if (!writer->errnum && writer->pending.count)
		writer->errnum = append_to_file(writer);
	writer->written += writer->pending.count;
	writer->pending.count = 0;
}

static void append_vital_from(struct dsu_writer *writer, size_t start)
{
	if (!dsu_bytes_append(&writer->pending, writer->vital.items + start,
			      writer->vital.count - start))
		writer->errnum = ENOMEM;
}

void dsu_writer_repeat_vital(struct dsu_writer *writer)
{
	append_vital_from(writer, 0);
	writer->vital_repeated = writer->vital.count;
}

void dsu_writer_put_parts(struct dsu_writer *writer, const struct dsu_chunk_parts *parts)
{
	bool vital = parts->kind == DSU_CHUNK_HEADER || parts->kind == DSU_CHUNK_CATALOG ||
		     parts->kind == DSU_CHUNK_ENTRIES;
	size_t start = writer->vital.count;

	if (writer->vital_repeated < start && dsu_writer_size(writer) >= writer->repeat_at) {
		append_vital_from(writer, writer->vital_repeated);
		writer->vital_repeated = start;
	}
	if (!append_chunk(vital ? &writer->vital : &writer->pending, parts)) {
		writer->errnum = ENOMEM;
	} else if (vital) {
		append_vital_from(writer, start);
		writer->repeat_at = dsu_writer_size(writer) + REPEAT_DISTANCE;
	}
	if (writer->pending.count >= BATCH_SIZE)
		write_pending(writer);
}

void dsu_writer_put(struct dsu_writer *writer, enum dsu_chunk_kind kind, const void *payload,
		    size_t size)
{
	dsu_writer_put_parts(writer, &(struct dsu_chunk_parts){ kind, payload, size, NULL, 0, 0 });
}

void dsu_writer_put_block(struct dsu_writer *writer, const struct dsu_block *block,
			  const void *records, uint16_t flags)
{
	dsu_writer_put_parts(
		writer, &(struct dsu_chunk_parts){ DSU_CHUNK_BLOCK, block, sizeof(*block), records,
						   block->size - sizeof(*block), flags });
}

void dsu_writer_put_catalog(struct dsu_writer *writer, uint32_t generation,
			    const dsu_bytes *entries)
{
	struct dsu_capture_catalog head = { .generation = generation };

	dsu_writer_put_parts(writer,
			     &(struct dsu_chunk_parts){ DSU_CHUNK_CATALOG, &head, sizeof(head),
							entries->items, entries->count, 0 });
}

struct dsu_error *dsu_writer_flush(struct dsu_writer *writer)
{
	write_pending(writer);
	if (!writer->errnum)
		return NULL;
	return dsu_fail(
		DSU_ERROR_SYSTEM,
		"%s: %s; what was written can be read. Record elsewhere, or with --max-size",
		writer->path, strerror(writer->errnum));
}
