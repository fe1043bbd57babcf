// SPDX-License-Identifier: MIT
#include "base/sparse.h"

/* Neighbouring indices have neighbouring places, so after a collision the search leaps. */
static struct dsu_sparse_element *place_for(const struct dsu_sparse *sparse, uint32_t index)
{
	uint32_t mask = sparse->capacity - 1, place = index & mask;
	uint32_t leap = (index * 0x9e3779b1U) >> 8 | 1;

	while (sparse->places[place].tag && sparse->places[place].tag != index + 1)
		place = (place + leap) & mask;
	return &sparse->places[place];
}

static bool grow(struct dsu_sparse *sparse)
{
	struct dsu_sparse larger = { .count = sparse->count,
				     .capacity = MAX(2 * sparse->capacity, 8) };

	larger.places = calloc(larger.capacity, sizeof(*larger.places));
	if (!larger.places)
		return false;
	dsu_sparse_for_each(element, sparse) * place_for(&larger, element->tag - 1) = *element;
	free(sparse->places);
	*sparse = larger;
	return true;
}

struct dsu_sparse_element *dsu_sparse_find(struct dsu_sparse *sparse, uint32_t index)
{
	struct dsu_sparse_element *element = sparse->capacity ? place_for(sparse, index) : NULL;

	if (element && element->tag)
		return element;
	if (2 * sparse->count >= sparse->capacity && !grow(sparse))
		return NULL;
	element = place_for(sparse, index);
	element->tag = index + 1;
	sparse->count++;
	return element;
}
