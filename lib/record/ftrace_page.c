// SPDX-License-Identifier: MIT
#include "record/ftrace_page.h"

#include <errno.h>
#include <event-parse.h>
#include <sys/uio.h>
#include <unistd.h>
#include "capture/ftrace_format.h"

/* A page begins with its time, and then a long that has the size of its events and these flags. */
#define MISSED_EVENTS (1U << 31)
#define MISSED_STORED (1U << 30)

struct dsu_error *dsu_ftrace_page_init(struct dsu_ftrace_page *page, char *header)
{
	struct tep_handle *tep = tep_alloc();

	if (!tep)
		return dsu_no_memory();
	tep_parse_header_page(tep, header, strlen(header), sizeof(long));
	page->capacity = tep_get_sub_buffer_size(tep);
	page->long_size = tep_get_header_page_size(tep);
	tep_free(tep);
	if ((page->long_size != 4 && page->long_size != 8) ||
	    page->capacity < (unsigned int)getpagesize() || page->capacity > DSU_FTRACE_PAYLOAD_MAX)
		return dsu_fail(
			DSU_ERROR_FORMAT,
			"ftrace: events/header_page has an unknown layout; update dsutrace");
	page->bytes = malloc(page->capacity);
	page->events = kbuffer_alloc(page->long_size == 8 ? KBUFFER_LSIZE_8 : KBUFFER_LSIZE_4,
				     KBUFFER_ENDIAN_LITTLE);
	return page->bytes && page->events ? NULL : dsu_no_memory();
}

/*
 * The kernel puts the size of a gap after the page's events, but only if there is room. Asked for a
 * little less than a page, it keeps back the events that would take that room, and gives them next
 * time. The second part of the vector fetches the rest of the page.
 */
int dsu_ftrace_page_read(struct dsu_ftrace_page *page, int pipe, bool takes_huge_event)
{
	size_t room = takes_huge_event ? 0 : page->long_size, first = page->capacity - room;
	struct iovec parts[] = { { page->bytes, first }, { page->bytes + first, room } };
	ssize_t got = TEMP_FAILURE_RETRY(readv(pipe, parts, room ? 2 : 1));
	uint8_t *commit = page->bytes + sizeof(page->time);
	uint64_t length;
	uint32_t word;

	/* A CPU has no buffer until it has been online. */
	if (got <= 0)
		return !got || errno == ENODEV ? EAGAIN : errno;
	word = dsu_load32(commit);
	length = word & ~(MISSED_EVENTS | MISSED_STORED);
	page->time = (int64_t)dsu_load64(page->bytes);
	page->size = sizeof(page->time) + page->long_size + length;
	if (page->size + (word & MISSED_STORED ? page->long_size : 0) > (size_t)got)
		return EPROTO;
	page->missed = (word & MISSED_EVENTS) != 0;
	if (word & MISSED_STORED)
		memcpy(&page->missed, page->bytes + page->size, page->long_size);
	/* The count after the events is not kept, so the flags must not promise it. */
	memcpy(commit, &length, page->long_size);
	return kbuffer_load_subbuffer(page->events, page->bytes) ? EPROTO : 0;
}

void dsu_ftrace_page_free(struct dsu_ftrace_page *page)
{
	if (page->events)
		kbuffer_free(page->events);
	free(page->bytes);
}
