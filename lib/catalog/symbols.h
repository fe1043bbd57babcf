/* SPDX-License-Identifier: MIT */
/* An image's functions and source lines, as entries of its catalogue. */
#ifndef DSU_CATALOG_SYMBOLS_H
#define DSU_CATALOG_SYMBOLS_H

#include <gelf.h>
#include "catalog/image.h"

/* By address, with one name for each. The names last as long as @elf. False if memory is short. */
bool dsu_elf_functions(Elf *elf, dsu_functions *functions);
/* Gives whether there is such a symbol. */
bool dsu_elf_symbol(Elf *elf, const char *name, GElf_Sym *symbol);

/* Append the entries. Gives false if memory is short. */
bool dsu_image_add_symbols(const struct dsu_image *image, dsu_bytes *entries);

/* Each is NULL if the catalogue does not say. A line is given only within a function. */
const struct dsu_function *dsu_function_at(const struct dsu_catalog *catalog, uint64_t address);
const struct dsu_line *dsu_line_at(const struct dsu_catalog *catalog, uint64_t address);

#endif
