/* SPDX-License-Identifier: MIT */
/* Part of a file or a device, mapped. A bus may take nothing but aligned words, so no more is done. */
#ifndef DSU_CARD_WINDOW_H
#define DSU_CARD_WINDOW_H

#include "base/error.h"

struct dsu_window {
	int fd;
	/* This is 0, except in a UIO device. The offset counts from the start of the map. */
	unsigned int map;
	uint64_t offset, size;
	uint8_t *bytes;
	/* So many bytes are mapped before them. */
	size_t lead;
	/* Stores are then left out. */
	bool read_only;
};

/*
 * @path may be DEVICE:MAP for a UIO device. A @size of 0 stands for all of a regular file or of a
 * map. The caller closes @window, also after a failure.
 */
struct dsu_error *dsu_window_open(struct dsu_window *window, const char *path, uint64_t offset,
				  uint64_t size);
/* The same for PATH[@OFFSET+SIZE]. The caller frees *@absolute, which names it from any folder. */
struct dsu_error *dsu_window_open_named(struct dsu_window *window, const char *name,
					char **absolute);
/* Whether @name stands for memory that is only to be mapped: a range, a UIO device or a BAR. */
bool dsu_names_device_memory(const char *name);
/* It may be called on all zeroes. */
void dsu_window_close(struct dsu_window *window);

/**
 * dsu_window_lock() - Take, test or release an advisory lock on the window's memory.
 * @window: an open window; closing it releases its locks
 * @which: the lock's number, from 0 to 7
 * @command: F_OFD_SETLK, F_OFD_SETLKW or F_OFD_GETLK
 * @type: F_WRLCK, F_RDLCK or F_UNLCK
 *
 * A lock covers the whole window, so the place of a board's header is not needed. Windows that
 * overlap share their locks, however they were named. Separate ranges of a file do not, nor do
 * two maps of a UIO device.
 *
 * Return: 0 or an errno, which is EAGAIN if another window holds the lock.
 */
int dsu_window_lock(const struct dsu_window *window, int which, int command, short type);

/* A number as C writes it, or a size such as 64k. */
bool dsu_parse_offset(const char *text, uint64_t *number);

static inline bool dsu_window_holds(const struct dsu_window *window, uint64_t at, uint64_t size)
{
	return dsu_fits(at, size, window->size);
}

/* Pairs with the firmware's dsu__publish(). */
#define dsu_window_get(word) __atomic_load_n(word, __ATOMIC_ACQUIRE)

static inline void dsu_window_put(const struct dsu_window *window, uint32_t *word, uint32_t value)
{
	if (!window->read_only)
		__atomic_store_n(word, value, __ATOMIC_RELEASE);
}

/* @size is a multiple of 4. */
void dsu_window_read(void *to, const void *from, size_t size);

#endif
