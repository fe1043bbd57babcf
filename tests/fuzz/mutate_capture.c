// SPDX-License-Identifier: MIT
/*
 * Mutations that keep a capture's chunks and records whole and its checksums right, so that most reach
 * the analyses. What they find is a file for the commands too.
 */
#include "fuzz.h"
#include "seal.h"

#define PIECES_MAX 4096

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned int seed);

/* A chunk's payload, a block's header or a record, and the chunk that it lies in. */
struct piece {
	uint8_t *chunk, *start;
	size_t size;
	bool is_record;
};

static size_t find_pieces(uint8_t *at, const uint8_t *end, struct piece *pieces)
{
	struct dsu_chunk chunk;
	size_t count = 0;

	for (; count < PIECES_MAX && (size_t)(end - at) >= sizeof(chunk);
	     at += sizeof(chunk) + chunk.size) {
		uint8_t *payload = at + sizeof(chunk);
		struct dsu_record_reader record = { .next = payload + sizeof(struct dsu_block) };
		bool is_block;

		memcpy(&chunk, at, sizeof(chunk));
		is_block = chunk.kind == DSU_CHUNK_BLOCK && chunk.size >= sizeof(struct dsu_block);
		if (chunk.magic != DSU_CHUNK_MAGIC || chunk.size > (size_t)(end - payload))
			break;
		pieces[count++] = (struct piece){ at, payload,
						  is_block ? sizeof(struct dsu_block) : chunk.size,
						  false };
		record.end = payload + chunk.size;
		while (is_block && count < PIECES_MAX && dsu_record_next(&record) &&
		       record.next <= record.end) {
			uint8_t *start = (uint8_t *)record.payload - sizeof(struct dsu_record);

			pieces[count++] = (struct piece){ at, start, record.next - start, true };
		}
	}
	return count;
}

/* A number next to a power of two, or to its negative. */
static void put_extreme(const struct piece *piece, unsigned int *seed)
{
	static const unsigned int bits[] = { 0, 7, 8, 16, 31, 32, 59, 60, 61, 62, 63 };
	size_t at = rand_r(seed) % piece->size & ~3U, width = 4 << rand_r(seed) % 2;
	uint64_t number = BIT_ULL(bits[rand_r(seed) % ARRAY_SIZE(bits)]) - rand_r(seed) % 2;

	number = rand_r(seed) % 4 ? number : -number;
	memcpy(piece->start + at, &number, MIN(width, piece->size - at));
}

/* Put @size bytes in the place of @old_size at the start of @piece. Gives the file's new end. */
static uint8_t *splice(const struct piece *piece, size_t old_size, const uint8_t *bytes,
		       size_t size, uint8_t *end)
{
	uint8_t *chunk_size = piece->chunk + offsetof(struct dsu_chunk, size);
	__autofree char *copy = fuzz_text(bytes, size);

	memmove(piece->start + size, piece->start + old_size, end - piece->start - old_size);
	memcpy(piece->start, copy, size);
	memcpy(chunk_size, &(uint32_t){ dsu_load32(chunk_size) + size - old_size },
	       sizeof(uint32_t));
	return end + size - old_size;
}

static size_t mutate(uint8_t *data, size_t size, size_t room, unsigned int seed)
{
	static struct piece pieces[PIECES_MAX];
	size_t count = find_pieces(data, data + size, pieces);
	const struct piece *piece = &pieces[rand_r(&seed) % MAX(count, 1)];
	const struct piece *other = &pieces[rand_r(&seed) % MAX(count, 1)];
	int choice = rand_r(&seed) % 8;

	if (!count || !piece->size || !choice)
		return LLVMFuzzerMutate(data, size, room);
	if (choice == 1 && piece->is_record)
		return splice(piece, piece->size, data, 0, data + size) - data;
	if (choice <= 3 && piece->is_record && other->is_record && size + other->size <= room)
		return splice(piece, 0, other->start, other->size, data + size) - data;
	if (choice % 2)
		put_extreme(piece, &seed);
	else
		LLVMFuzzerMutate(piece->start, piece->size, piece->size);
	return size;
}

/* Among a chunk's flags: its payload's checksum stays wrong. */
#define CHUNK_UNSEALED (1U << 15)

static void seal_chunks(uint8_t *at, const uint8_t *end)
{
	struct dsu_chunk chunk;

	while ((size_t)(end - at) >= sizeof(chunk)) {
		uint8_t *payload = at + sizeof(chunk);

		memcpy(&chunk, at, sizeof(chunk));
		if (chunk.magic != DSU_CHUNK_MAGIC || chunk.size > (size_t)(end - payload)) {
			at++;
			continue;
		}
		if (chunk.kind == DSU_CHUNK_BLOCK)
			fuzz_seal_block(payload, chunk.size);
		if (!(chunk.flags & CHUNK_UNSEALED))
			chunk.sum = dsu_chunk_sum(payload, chunk.size);
		memcpy(at, &chunk, sizeof(chunk));
		chunk.head_sum = dsu_chunk_head_sum(at);
		memcpy(at, &chunk, sizeof(chunk));
		at = payload + chunk.size;
	}
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned int seed)
{
	size = mutate(data, size, room, seed);
	seal_chunks(data, data + size);
	return size;
}
