/* SPDX-License-Identifier: MIT */
/* A simulator without memory has nothing to fall back on, so these end it. */
#ifndef DSU_SIM_ALLOC_H
#define DSU_SIM_ALLOC_H

#include <err.h>
#include <sys/mman.h>
#include "base/base.h"

static inline __attribute__((returns_nonnull)) void *sim_must(void *pointer)
{
	if (!pointer || pointer == MAP_FAILED)
		errx(1, "out of memory");
	return pointer;
}

/* Zeroed, and free of charge until touched. */
static inline void *sim_pages(size_t size)
{
	return sim_must(mmap(NULL, size, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
}

static inline void sim_zero_pages(void *pages, size_t size)
{
	madvise(pages, size, MADV_DONTNEED);
}

#endif
