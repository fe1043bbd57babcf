// SPDX-License-Identifier: MIT
#include "base/table.h"

#include <xxhash.h>

#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

static size_t home_of(const struct dsu_table *table, struct dsu_key key)
{
	uint64_t mixed = (key.high * GOLDEN_RATIO + key.low) * GOLDEN_RATIO;

	return mixed >> (64 - __builtin_ctzll(table->capacity));
}

/* The slot that has @key, or the free one where it would go. */
static struct dsu_table_slot *probe(const struct dsu_table *table, struct dsu_key key)
{
	for (size_t i = home_of(table, key);; i = (i + 1) & (table->capacity - 1)) {
		struct dsu_table_slot *slot = &table->slots[i];

		if (!slot->value || (slot->key.high == key.high && slot->key.low == key.low))
			return slot;
	}
}

void *dsu_table_get(const struct dsu_table *table, struct dsu_key key)
{
	return table->capacity ? probe(table, key)->value : NULL;
}

static bool grow(struct dsu_table *table)
{
	struct dsu_table larger = { .count = table->count,
				    .capacity = MAX(2 * table->capacity, 16) };

	larger.slots = calloc(larger.capacity, sizeof(*larger.slots));
	if (!larger.slots)
		return false;
	for (size_t i = 0; i < table->capacity; i++) {
		if (table->slots[i].value)
			*probe(&larger, table->slots[i].key) = table->slots[i];
	}
	free(table->slots);
	*table = larger;
	return true;
}

bool dsu_table_put(struct dsu_table *table, struct dsu_key key, void *value)
{
	struct dsu_table_slot *slot;

	if (2 * table->count >= table->capacity && !grow(table))
		return false;
	slot = probe(table, key);
	table->count += !slot->value;
	*slot = (struct dsu_table_slot){ key, value };
	return true;
}

void *dsu_table_ensure(struct dsu_table *table, struct dsu_key key, size_t size)
{
	void *value = dsu_table_get(table, key);

	if (value)
		return value;
	value = calloc(1, size);
	if (value && dsu_table_put(table, key, value))
		return value;
	free(value);
	return NULL;
}

void dsu_table_remove(struct dsu_table *table, struct dsu_key key)
{
	size_t mask = table->capacity - 1, hole;

	if (!dsu_table_get(table, key))
		return;
	hole = probe(table, key) - table->slots;
	/* Move back what could no longer be found across the hole. */
	for (size_t i = (hole + 1) & mask; table->slots[i].value; i = (i + 1) & mask) {
		if (((i - home_of(table, table->slots[i].key)) & mask) >= ((i - hole) & mask)) {
			table->slots[hole] = table->slots[i];
			hole = i;
		}
	}
	table->slots[hole].value = NULL;
	table->count--;
}

void dsu_table_free(struct dsu_table *table, bool with_values)
{
	for (size_t i = 0; with_values && i < table->capacity; i++)
		free(table->slots[i].value);
	free(table->slots);
	*table = (struct dsu_table){ 0 };
}

struct dsu_key dsu_key_of(const void *bytes, size_t size)
{
	XXH128_hash_t hash = XXH3_128bits(bytes, size);

	return (struct dsu_key){ hash.high64, hash.low64 };
}
