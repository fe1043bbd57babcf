/* SPDX-License-Identifier: MIT */
/* An array of which only the elements in use take memory. All zeroes is an empty one. */
#ifndef DSU_BASE_SPARSE_H
#define DSU_BASE_SPARSE_H

#include "base/base.h"

struct dsu_sparse_element {
	/* This is the index plus 1, or 0 while the place is free. */
	uint32_t tag;
	union {
		uint64_t number;
		void *pointer;
	};
};

struct dsu_sparse {
	struct dsu_sparse_element *places;
	uint32_t count, capacity;
};

struct dsu_sparse_element *dsu_sparse_find(struct dsu_sparse *sparse, uint32_t index);

/* This gives the element, which at first is 0, until the next call; NULL if memory is short. */
static inline struct dsu_sparse_element *dsu_sparse_at(struct dsu_sparse *sparse, uint32_t index)
{
	uint32_t place = index & (sparse->capacity - 1);

	if (likely(sparse->capacity && sparse->places[place].tag == index + 1))
		return &sparse->places[place];
	return dsu_sparse_find(sparse, index);
}

/* This visits the elements in no particular order. */
#define dsu_sparse_for_each(element, sparse)                                        \
	for (struct dsu_sparse_element *element = (sparse)->places;                 \
	     element && element < (sparse)->places + (sparse)->capacity; element++) \
		if (element->tag)

#endif
