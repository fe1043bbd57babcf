/* SPDX-License-Identifier: MIT */
/*
 * Walking a page of the kernel's ring buffer. Unlike libtraceevent's kbuffer, this stays within a
 * garbled page, and says that it is garbled.
 */
#ifndef DSU_INPUT_FTRACE_PAGE_H
#define DSU_INPUT_FTRACE_PAGE_H

#include "base/base.h"

/* The traced kernel has these. */
struct dsu_ftrace_abi {
	bool is_big_endian;
	uint8_t long_size;
};

struct dsu_ftrace_page {
	const uint8_t *at, *end;
	/* These describe the event that was found last. */
	uint64_t time;
	const uint8_t *data;
	uint32_t size;
};

/* The page's second word has its size, and these flags. A stored count follows the events. */
#define DSU_PAGE_MISSED_EVENTS BIT_ULL(31)
#define DSU_PAGE_MISSED_STORED BIT_ULL(30)

#define DSU_PAGE_DELTA_BITS 27
#define DSU_PAGE_TYPE_BITS 5
#define DSU_PAGE_STAMP_BITS 59

/* Any other type is an event's size in words. */
enum {
	DSU_PAGE_LONG_EVENT,
	DSU_PAGE_PADDING = 29,
	DSU_PAGE_TIME_EXTEND,
	DSU_PAGE_TIME_STAMP
};

/* Eight bytes can be read at @at, whatever the @size. */
static inline uint64_t dsu_ftrace_load(struct dsu_ftrace_abi abi, const uint8_t *at,
				       unsigned int size)
{
	unsigned int unused = 64 - 8 * size;

	if (unlikely(abi.is_big_endian))
		return __builtin_bswap64(dsu_load64(at)) >> unused;
	return dsu_load64(at) << unused >> unused;
}

static inline uint64_t dsu_ftrace_page_commit(struct dsu_ftrace_abi abi, const uint8_t *bytes)
{
	return dsu_ftrace_load(abi, bytes + sizeof(uint64_t), abi.long_size);
}

/* This gives false, and an empty page, if the events do not fit into @size bytes. */
static inline bool dsu_ftrace_page_open(struct dsu_ftrace_page *page, struct dsu_ftrace_abi abi,
					const uint8_t *bytes, size_t size)
{
	size_t head = sizeof(uint64_t) + abi.long_size, used;

	*page = (struct dsu_ftrace_page){ .at = bytes, .end = bytes };
	if (size < head)
		return false;
	used = dsu_ftrace_page_commit(abi, bytes) & (DSU_PAGE_MISSED_STORED - 1);
	if (used > size - head)
		return false;
	page->time = dsu_ftrace_load(abi, bytes, sizeof(uint64_t));
	page->at = bytes + head;
	page->end = page->at + used;
	return true;
}

/* This gives false after the last event. Any bytes from page->at to page->end are then garbled. */
static inline bool dsu_ftrace_page_next(struct dsu_ftrace_page *page, struct dsu_ftrace_abi abi)
{
	while (page->end - page->at >= 4) {
		uint64_t head = dsu_ftrace_load(abi, page->at, 4), size, word;
		unsigned int type = abi.is_big_endian ? head >> DSU_PAGE_DELTA_BITS :
							head & dsu_low_bits(DSU_PAGE_TYPE_BITS);
		uint64_t delta = abi.is_big_endian ? head & dsu_low_bits(DSU_PAGE_DELTA_BITS) :
						     head >> DSU_PAGE_TYPE_BITS;

		word = dsu_ftrace_load(abi, page->at + 4, 4);
		if (likely(type != DSU_PAGE_LONG_EVENT && type < DSU_PAGE_PADDING))
			size = 4 * type;
		else if (type > DSU_PAGE_PADDING)
			size = 4;
		else if (type == DSU_PAGE_PADDING && !delta)
			size = page->end - page->at - 4;
		else if (word >= 4)
			size = (word + 3) & ~3ULL;
		else
			return false;
		if (unlikely(size > (uint64_t)(page->end - page->at - 4)))
			return false;
		page->data = page->at + (type == DSU_PAGE_LONG_EVENT ? 8 : 4);
		page->at += 4 + size;
		if (unlikely(type == DSU_PAGE_TIME_STAMP))
			page->time &= ~dsu_low_bits(DSU_PAGE_STAMP_BITS);
		page->time += delta + (type > DSU_PAGE_PADDING ? word << DSU_PAGE_DELTA_BITS : 0);
		if (likely(type < DSU_PAGE_PADDING)) {
			page->size = page->at - page->data;
			return true;
		}
	}
	return false;
}

#endif
