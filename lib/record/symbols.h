/* SPDX-License-Identifier: MIT */
/* Putting an image's functions and lines into the capture, so that its profile needs no ELF file. */
#ifndef DSU_RECORD_SYMBOLS_H
#define DSU_RECORD_SYMBOLS_H

#include "catalog/catalog.h"
#include "record/plan.h"

/*
 * Fill @entries, which is empty, with the catalogue's and then the symbols. False if the image will
 * not be sampled, or if they cannot be had, which is said. The caller frees @entries in any case.
 */
bool dsu_catalog_with_symbols(const struct dsu_catalog *catalog, const struct dsu_record_plan *plan,
			      dsu_bytes *entries);

#endif
