/* SPDX-License-Identifier: MIT */
/*
 * A nameless file that is only appended to. Where it finds no more room it moves on: from the
 * caller's file to $TMPDIR, and from there to memory, up to a limit.
 */
#ifndef DSU_BASE_SPOOL_H
#define DSU_BASE_SPOOL_H

#include "base/error.h"

/* For a spool that starts in $TMPDIR, set the descriptor to -1 and the rest to 0. */
struct dsu_spool {
	int fd;
	enum {
		DSU_SPOOL_GIVEN,
		DSU_SPOOL_TEMPORARY,
		DSU_SPOOL_MEMORY
	} place;
	/* It leaves its place before it would exceed the second. */
	uint64_t size, size_max;
	/* The first is why it has left $TMPDIR. With the second it takes nothing more. */
	int errnum;
	bool has_failed;
};

void dsu_spool_append(struct dsu_spool *spool, const void *data, size_t size);
/* This gives NULL unless an append has failed. @what says what the spool was to hold. */
struct dsu_error *dsu_spool_failure(const struct dsu_spool *spool, const char *what);
void dsu_spool_close(struct dsu_spool *spool);

#endif
