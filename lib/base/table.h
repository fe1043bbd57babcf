/* SPDX-License-Identifier: MIT */
/* A hash table from pairs of numbers to pointers. All zeroes is an empty one. */
#ifndef DSU_BASE_TABLE_H
#define DSU_BASE_TABLE_H

#include "base/base.h"

struct dsu_key {
	uint64_t high, low;
};

struct dsu_table_slot {
	struct dsu_key key;
	void *value; /* NULL while the slot is free */
};

struct dsu_table {
	struct dsu_table_slot *slots;
	size_t count, capacity;
};

void *dsu_table_get(const struct dsu_table *table, struct dsu_key key);
/* Replaces what @key had. Gives false if memory is short. */
bool dsu_table_put(struct dsu_table *table, struct dsu_key key, void *value);
/* This gives what @key has, after giving it @size zeroed bytes if need be; NULL if memory is short. */
void *dsu_table_ensure(struct dsu_table *table, struct dsu_key key, size_t size);
void dsu_table_remove(struct dsu_table *table, struct dsu_key key);
/* Also frees each value, if @with_values. */
void dsu_table_free(struct dsu_table *table, bool with_values);

/* A 128-bit hash, which stands for the bytes. */
struct dsu_key dsu_key_of(const void *bytes, size_t size);

#endif
