/* SPDX-License-Identifier: MIT */
/* Arrays that grow. All zeroes is an empty one; free(vector.items) ends it. */
#ifndef DSU_BASE_VECTOR_H
#define DSU_BASE_VECTOR_H

#include "base/base.h"

#define DSU_VECTOR(type)         \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

/* Append @n items, not initialised. Gives the first, or NULL if memory is short. */
#define dsu_vector_extend(vector, n)                                                             \
	((typeof((vector)->items))dsu_vector_take(&(vector)->items, &(vector)->count,            \
						  &(vector)->capacity, sizeof(*(vector)->items), \
						  n))

/* Append one item. Gives false if memory is short. */
#define dsu_vector_push(vector, ...)                                           \
	({                                                                     \
		typeof((vector)->items) pushed = dsu_vector_extend(vector, 1); \
                                                                               \
		if (pushed)                                                    \
			*pushed = (__VA_ARGS__);                               \
		pushed != NULL;                                                \
	})

#define dsu_vector_for_each(item, vector)                                                          \
	for (__auto_type item = (vector)->items; item && item < (vector)->items + (vector)->count; \
	     item++)

#define dsu_vector_sort(vector, compare)                                                  \
	do {                                                                              \
		if ((vector)->count)                                                      \
			qsort((vector)->items, (vector)->count, sizeof(*(vector)->items), \
			      compare);                                                   \
	} while (0)

/* For a comparison function. */
#define DSU_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

void *dsu_vector_grow(void *items, size_t *count, size_t *capacity, size_t item_size, size_t more);

/* This is the same, and costs no call while there is room. */
static inline void *dsu_vector_take(void *items, size_t *count, size_t *capacity, size_t item_size,
				    size_t more)
{
	char *array;

	memcpy(&array, items, sizeof(array));
	if (unlikely(!array || more > *capacity - *count))
		return dsu_vector_grow(items, count, capacity, item_size, more);
	*count += more;
	return array + (*count - more) * item_size;
}

typedef DSU_VECTOR(uint8_t) dsu_bytes;
typedef DSU_VECTOR(const char *) dsu_strings;

/* Gives false if memory is short. */
bool dsu_bytes_append(dsu_bytes *bytes, const void *data, size_t size);

#endif
