// SPDX-License-Identifier: MIT
#include "capture/ctf_index.h"

#include <endian.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include "base/file.h"

#define INDEX_MAGIC 0xc1f1dcc1
/* LTTng wrote indexes that begin so before 2.4 was released. They are sound, but are not used. */
#define EARLY_MAGIC "CTFIDX"
#define ENTRY_SIZE_MAX 512
/* Version 1.0 ends with the stream's class. */
#define ENTRY_SIZE_MIN ((2 + DSU_CTF_STREAM_CLASS) * sizeof(uint64_t))

/* All of an index is big-endian. */
struct header {
	uint32_t magic, major, minor, entry_size;
};

static bool add_entry(struct dsu_ctf_index *index, const uint64_t *words, size_t count)
{
	struct dsu_ctf_entry entry = { .offset = be64toh(words[0]) };
	uint64_t bits = be64toh(words[1 + DSU_CTF_PACKET_BITS]);

	for (size_t i = 0; i < DSU_CTF_FACTS; i++)
		entry.facts[i] = 1 + i < count ? be64toh(words[1 + i]) : DSU_CTF_UNKNOWN;
	if (entry.offset != index->size || !bits || bits % CHAR_BIT ||
	    !dsu_fits(entry.offset, bits / CHAR_BIT, INT64_MAX) ||
	    !dsu_vector_push(&index->entries, entry))
		return false;
	index->size += bits / CHAR_BIT;
	return true;
}

static bool read_entries(FILE *file, struct dsu_ctf_index *index)
{
	uint64_t words[ENTRY_SIZE_MAX / sizeof(uint64_t)];
	struct header header;
	size_t size, got;

	got = fread(&header, 1, sizeof(header), file);
	if (got >= strlen(EARLY_MAGIC) && !memcmp(&header, EARLY_MAGIC, strlen(EARLY_MAGIC))) {
		index->exists = false;
		return true;
	}
	if (got != sizeof(header) || be32toh(header.magic) != INDEX_MAGIC)
		return false;
	size = be32toh(header.entry_size);
	if (size < ENTRY_SIZE_MIN || size > ENTRY_SIZE_MAX)
		return false;
	while ((got = fread(words, 1, size, file)) == size) {
		if (!add_entry(index, words, size / sizeof(*words)))
			return false;
	}
	return !got;
}

void dsu_ctf_read_index(const char *folder, const char *name, struct dsu_ctf_index *index)
{
	__autofree char *path = dsu_format("%s/index/%s.idx", folder, name);
	struct stat st;
	bool is_there = path && !stat(path, &st);
	FILE *file = is_there && S_ISREG(st.st_mode) ? fopen(path, "re") : NULL;

	/* Babeltrace would wait for ever on a FIFO, and a damaged index is kept from it. */
	*index = (struct dsu_ctf_index){ .exists = file,
					 .damaged = is_there && !S_ISREG(st.st_mode) };
	if (!file)
		return;
	index->damaged = !read_entries(file, index);
	fclose(file);
}
