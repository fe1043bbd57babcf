/* SPDX-License-Identifier: MIT */
/* A program or a shared library of the host: its functions and its code. */
#ifndef DSU_FUNCTIONS_OBJECT_H
#define DSU_FUNCTIONS_OBJECT_H

#include <elfutils/libdw.h>
#include "base/error.h"
#include "base/vector.h"
#include "functions/debug_file.h"

/* Aliases are several symbols of one address. */
struct dsu_symbol {
	uint64_t address, size;
	const char *name;
	/* This is the name as people write it, or NULL if that is the symbol's. */
	char *written;
	/* This is the longer name, with template arguments, or NULL if that is no longer. */
	char *instance;
	bool is_indirect, is_exported, is_from_debug_file;
};

struct dsu_object {
	int fd;
	Elf *elf;
	struct dsu_debug_file debug;
	Dwarf_CFI *frames;
	bool is_static, is_foreign, is_go, uses_musl;
	/* All that is loaded, and the largest segment of code. */
	uint64_t start, end, text_start, text_size;
	const uint8_t *text;
	/* By address, and the most presentable of aliases first. */
	DSU_VECTOR(struct dsu_symbol) symbols;
};

/* Without its symbols. The caller closes @object, also after a failure. */
struct dsu_error *dsu_object_open(struct dsu_object *object, const char *path);
/* If it is stripped, this lets dsu_object_read_symbols() also read its separate debug file. */
struct dsu_error *dsu_object_add_debug_file(struct dsu_object *object, const char *path);
struct dsu_error *dsu_object_read_symbols(struct dsu_object *object);
void dsu_object_close(struct dsu_object *object);

/* The contents of a section, or NULL. */
const Elf_Data *dsu_object_section(const struct dsu_object *object, const char *name);
/* Whether it has the code with which Go starts other programs, past the C library. */
bool dsu_object_starts_programs_in_go(const struct dsu_object *object);
/* False if the unwinding tables say that the top of the stack is no return address there. */
bool dsu_object_is_called_at(const struct dsu_object *object, uint64_t address);

static inline const char *dsu_symbol_label(const struct dsu_symbol *symbol)
{
	return symbol->written ?: symbol->name;
}

#endif
