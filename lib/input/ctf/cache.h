/* SPDX-License-Identifier: MIT */
/*
 * The user's cache has an entry for each set of CTF traces that was read to its end. An entry is one
 * file: the blocks, a directory, and a footer. It is never needed, so nothing here fails.
 */
#ifndef DSU_INPUT_CTF_CACHE_H
#define DSU_INPUT_CTF_CACHE_H

#include "base/cache.h"
#include "input/ctf/ctf.h"

/* A block holds records of one stream, and can be read without those before it. */
struct dsu_ctf_block {
	/* This is its place in the cache's entry, and a hash of its bytes. */
	uint64_t offset, sum;
	uint64_t size, last_time;
	/* This counts all but the records of packets. */
	uint64_t records;
	bool has_damage;
	/* It is in memory, or else in the reading's spill at this offset plus one, or else in the cache. */
	uint8_t *data;
	uint64_t spilled;
};

struct dsu_ctf_cache {
	/* The entry is being read, or being written, or there is none. */
	enum {
		DSU_CTF_NO_ENTRY,
		DSU_CTF_OLD_ENTRY,
		DSU_CTF_NEW_ENTRY
	} state;
	int fd;
	struct dsu_cache_entry entry;
	struct dsu_key key;
	uint64_t size;
	/* This is what is left of an old entry's directory. */
	uint8_t *directory;
	struct dsu_ctf_cursor cursor;
};

/* This opens the entry for the reading's traces, or begins one. They must not be older than @since. */
void dsu_ctf_cache_open(struct dsu_ctf_reading *reading, int64_t since_ns);
/* This gives @trace, which is the next of the reading, its streams from an old entry. */
void dsu_ctf_cache_load(struct dsu_ctf_trace *trace);
/* This reads a block of an old entry. If that fails, the entry is removed. */
bool dsu_ctf_cache_read(struct dsu_ctf_cache *cache, const struct dsu_ctf_block *block, void *data);
/* This adds a block that is in memory to a new entry. */
void dsu_ctf_cache_write(struct dsu_ctf_cache *cache, struct dsu_ctf_block *block);
/* This gives a new entry its name, once all streams have ended. */
void dsu_ctf_cache_commit(struct dsu_ctf_reading *reading);
/* This drops a new entry, as when a second reading might give something else. */
void dsu_ctf_cache_abandon(struct dsu_ctf_cache *cache);
void dsu_ctf_cache_close(struct dsu_ctf_cache *cache);

#endif
