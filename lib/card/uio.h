/* SPDX-License-Identifier: MIT */
/* Devices of Linux's UIO and their maps, as sysfs describes them. */
#ifndef DSU_CARD_UIO_H
#define DSU_CARD_UIO_H

#include "base/error.h"

struct dsu_uio_map {
	/* mmap() takes this as its offset, in pages. It always maps from the map's first page. */
	unsigned int index;
	/* The memory begins so many bytes into that page. */
	uint64_t start;
	uint64_t size;
};

/* If @name is DEVICE or DEVICE:MAP for a UIO device, gives the length of DEVICE, and otherwise 0. */
size_t dsu_uio_device_length(const char *name);

/**
 * dsu_uio_find_map() - Find the map that holds a range.
 * @device: the path of a UIO device
 * @wanted: "mapN" or a map's name. NULL is map0, but all of a device with several maps is refused.
 * @offset: where the range begins, counted from the start of the map's memory
 * @size: the range's size, or 0 for all of the map
 * @map: receives the map
 *
 * Return: NULL, or an error that lists the device's maps.
 */
struct dsu_error *dsu_uio_find_map(const char *device, const char *wanted, uint64_t offset,
				   uint64_t size, struct dsu_uio_map *map);

/* Refuses a device whose DMA would stop when it is closed again. This comes before open(). */
struct dsu_error *dsu_uio_check_use(const char *device);

/* Explains why open() or mmap() of @device failed with @errnum. */
struct dsu_error *dsu_uio_refusal(const char *device, int errnum);

#endif
