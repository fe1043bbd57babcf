// SPDX-License-Identifier: MIT
#include "base/vector.h"

/* @items points to a pointer of any type, so that pointer is read and written as bytes. */
void *dsu_vector_grow(void *items, size_t *count, size_t *capacity, size_t item_size, size_t more)
{
	size_t first = *count;
	char *array;

	memcpy(&array, items, sizeof(array));
	if (!array || more > *capacity - first) {
		size_t wanted = MAX(MAX(first + more, *capacity * 2), 8);

		array = reallocarray(array, wanted, item_size);
		if (!array)
			return NULL;
		memcpy(items, &array, sizeof(array));
		*capacity = wanted;
	}
	*count += more;
	return array + first * item_size;
}

bool dsu_bytes_append(dsu_bytes *bytes, const void *data, size_t size)
{
	uint8_t *room = dsu_vector_extend(bytes, size);

	if (room && size)
		memcpy(room, data, size);
	return room != NULL;
}
