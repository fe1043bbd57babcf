/* SPDX-License-Identifier: MIT */
/* Reading the kernel's sub-buffers, here called pages, one at a time. */
#ifndef DSU_RECORD_FTRACE_PAGE_H
#define DSU_RECORD_FTRACE_PAGE_H

#include <kbuffer.h>
#include "base/error.h"

struct dsu_ftrace_page {
	/* These describe all pages. A 32-bit recorder may run on a kernel whose long has 8 bytes. */
	unsigned int capacity, long_size;
	uint8_t *bytes;
	/* This walks the events of the page that was read last. */
	struct kbuffer *events;

	/* The events end after so many bytes. */
	uint32_t size;
	int64_t time;
	/* So many were overwritten before it. A huge event leaves no room for the count, and gives 1. */
	uint64_t missed;
};

/* @header is the text of events/header_page. The caller frees @page, also after a failure. */
struct dsu_error *dsu_ftrace_page_init(struct dsu_ftrace_page *page, char *header);
/*
 * Reads from a trace_pipe_raw. Gives 0, EAGAIN if there is nothing, or another errno. An event that
 * fills a page by itself also gives EAGAIN, unless @takes_huge_event is set.
 */
int dsu_ftrace_page_read(struct dsu_ftrace_page *page, int pipe, bool takes_huge_event);
void dsu_ftrace_page_free(struct dsu_ftrace_page *page);

#endif
