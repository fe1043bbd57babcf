/* SPDX-License-Identifier: MIT */
/*
 * The user's cache of what readers have worked out. An entry is one file, which gets its name only
 * when it is whole. The cache is never needed, so nothing here fails.
 */
#ifndef DSU_BASE_CACHE_H
#define DSU_BASE_CACHE_H

#include "base/table.h"

/* The endings of the entries' names. All of them share one limit. */
#define DSU_CACHED_EVENTS ".events"
#define DSU_CACHED_TABLES ".tables"

/* This stands for all that an entry was made from. */
struct dsu_stamp {
	struct dsu_key key;
	uint64_t bytes;
	/* From this time on, any further change to a file alters the key. */
	int64_t settled_ns;
};

void dsu_stamp_mix(struct dsu_stamp *stamp, const void *data, size_t size);
/* @path may be NULL. */
void dsu_stamp_file(struct dsu_stamp *stamp, const char *path);

struct dsu_cache_entry {
	/* A new entry has no name, unless its file system needs a temporary one. */
	char *folder, *path, *temporary;
	/* A new entry may have the first size, and all together the second. */
	uint64_t size_max, total_max;
};

/*
 * This sets the entry's path, or gives false if such inputs are not kept. The stamp must have been
 * taken after @since_ns on CLOCK_REALTIME.
 */
bool dsu_cache_locate(struct dsu_cache_entry *entry, const struct dsu_stamp *stamp,
		      int64_t since_ns, const char *ending);
/* This gives the descriptor of a new entry, or -1. */
int dsu_cache_create(struct dsu_cache_entry *entry);
/* This gives the new entry its name, and removes as many old ones as its @size takes. */
void dsu_cache_publish(struct dsu_cache_entry *entry, int fd, uint64_t size);
/* This removes a new entry's temporary name, if it has one. */
void dsu_cache_discard(struct dsu_cache_entry *entry);
void dsu_cache_entry_free(struct dsu_cache_entry *entry);

#endif
