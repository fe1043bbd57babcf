// SPDX-License-Identifier: MIT
#include "capture/chunks.h"

#include "base/file.h"

void dsu_walk_init(struct dsu_chunk_walk *walk, int fd, uint64_t start, uint64_t end)
{
	walk->fd = fd;
	walk->end = end;
	walk->offset = walk->next = start;
	walk->window_offset = walk->window_size = 0;
	walk->head.chunk.size = 0;
}

static bool window_holds(const struct dsu_chunk_walk *walk, uint64_t offset, size_t size)
{
	return dsu_fits(offset - walk->window_offset, size, walk->window_size);
}

/* The bytes at walk->next: a whole head, unless the file ends first. An I/O error gives none. */
static const uint8_t *look(struct dsu_chunk_walk *walk, size_t ahead, size_t *size)
{
	if (!window_holds(walk, walk->next, sizeof(walk->head))) {
		ssize_t got = dsu_read_at(walk->fd, walk->window,
					  MIN(ahead, walk->end - walk->next), walk->next);

		walk->window_offset = walk->next;
		walk->window_size = MAX(got, 0);
	}
	*size = walk->window_offset + walk->window_size - walk->next;
	return walk->window + (walk->next - walk->window_offset);
}

static bool take_head(struct dsu_chunk_walk *walk, const uint8_t *bytes, size_t size)
{
	const struct dsu_chunk *chunk = &walk->head.chunk;

	memset(&walk->head, 0, sizeof(walk->head));
	memcpy(&walk->head, bytes, MIN(size, sizeof(walk->head)));
	if (chunk->magic != DSU_CHUNK_MAGIC || chunk->size > DSU_CHUNK_MAX ||
	    !dsu_fits(walk->next, sizeof(*chunk) + chunk->size, walk->end) ||
	    chunk->head_sum != dsu_chunk_head_sum(&walk->head))
		return false;
	/* What a shorter, older struct lacks reads as zero. */
	if (chunk->size < DSU_CHUNK_PREVIEW)
		memset(walk->head.preview + chunk->size, 0, DSU_CHUNK_PREVIEW - chunk->size);
	return true;
}

bool dsu_walk_next(struct dsu_chunk_walk *walk)
{
	/* A large chunk is usually followed by another. */
	size_t ahead = walk->head.chunk.size > sizeof(walk->window) ? sizeof(walk->head) :
								      sizeof(walk->window);
	const uint32_t magic = DSU_CHUNK_MAGIC;

	for (; walk->next + sizeof(struct dsu_chunk) <= walk->end; ahead = sizeof(walk->window)) {
		size_t size;
		const uint8_t *bytes = look(walk, ahead, &size), *candidate;

		if (size < sizeof(struct dsu_chunk)) {
			walk->next += sizeof(walk->window);
			continue;
		}
		if (take_head(walk, bytes, size)) {
			walk->offset = walk->next;
			walk->next += sizeof(struct dsu_chunk) + walk->head.chunk.size;
			return true;
		}
		candidate = memmem(bytes + 1, size - 1, &magic, sizeof(magic));
		walk->next += candidate ? (size_t)(candidate - bytes) : size - sizeof(magic) + 1;
	}
	return false;
}

bool dsu_walk_payload(const struct dsu_chunk_walk *walk, void *payload)
{
	uint64_t offset = walk->offset + sizeof(struct dsu_chunk);
	uint32_t size = walk->head.chunk.size;

	if (window_holds(walk, offset, size))
		memcpy(payload, walk->window + (offset - walk->window_offset), size);
	else if (dsu_read_at(walk->fd, payload, size, offset) != (ssize_t)size)
		return false;
	return dsu_chunk_sum(payload, size) == walk->head.chunk.sum;
}
