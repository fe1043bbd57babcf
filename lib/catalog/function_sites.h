/* SPDX-License-Identifier: MIT */
/* The tracepoints at the entries and exits of a firmware's functions. */
#ifndef DSU_CATALOG_FUNCTION_SITES_H
#define DSU_CATALOG_FUNCTION_SITES_H

#include "catalog/symbols.h"

#define DSU_FUNCTION_PROVIDER "func"
/* Leaves room for "__out". */
#define DSU_FUNCTION_NAME_MAX (DSU_NAME_MAX - 5)

/* What the span of the function @symbol, which is not empty, is called after its provider. */
void dsu_function_site_name(char name[static DSU_FUNCTION_NAME_MAX + 1], const char *symbol);

/* Append the entries, if dsu_functions.c is linked into the image. */
struct dsu_error *dsu_add_function_sites(const struct dsu_image *image, Elf *elf,
					 dsu_bytes *entries);

#endif
