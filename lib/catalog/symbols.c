// SPDX-License-Identifier: MIT
#include "catalog/symbols.h"

#include <dsutrace/tracepoint/catalog.h>
#include <elfutils/libdw.h>

#define ROW_SIZE (sizeof(uint64_t) + sizeof(uint32_t))
#define ROWS_IN_ENTRY ((UINT16_MAX - 2 * PATH_MAX) / ROW_SIZE)

typedef DSU_VECTOR(struct dsu_line) dsu_lines;

/* The name of the symbol of this number; NULL past the last, and in a stripped file. */
static const char *symbol_at(Elf *elf, Elf_Scn *table, int index, GElf_Sym *symbol)
{
	GElf_Shdr header;

	if (!gelf_getshdr(table, &header) || !gelf_getsym(elf_getdata(table, NULL), index, symbol))
		return NULL;
	return elf_strptr(elf, header.sh_link, symbol->st_name) ?: "";
}

static Elf_Scn *symbol_table(Elf *elf)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(elf, section)) &&
	       !(gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB))
		;
	return section;
}

bool dsu_elf_symbol(Elf *elf, const char *name, GElf_Sym *symbol)
{
	Elf_Scn *table = symbol_table(elf);
	const char *found;

	for (int i = 0; (found = symbol_at(elf, table, i, symbol)); i++) {
		if (!strcmp(found, name))
			return true;
	}
	return false;
}

/* Of several names, the one with the fewest leading underscores is what the user wrote. */
static int compare_functions(const void *left, const void *right)
{
	const struct dsu_function *a = left, *b = right;

	return DSU_COMPARE(a->address, b->address)			       ?:
		       DSU_COMPARE(strspn(a->name, "_"), strspn(b->name, "_")) ?:
		       strcmp(a->name, b->name);
}

bool dsu_elf_functions(Elf *elf, dsu_functions *functions)
{
	Elf_Scn *table = symbol_table(elf);
	GElf_Ehdr header;
	/* On Arm, the lowest bit says that the code is Thumb. */
	uint64_t mask = gelf_getehdr(elf, &header) && header.e_machine == EM_ARM ? ~1ULL : ~0ULL;
	const char *name;
	GElf_Sym symbol;
	size_t kept = 0;

	for (int i = 0; (name = symbol_at(elf, table, i, &symbol)); i++) {
		if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size && *name &&
		    !dsu_vector_push(functions, (struct dsu_function){ symbol.st_value & mask,
								       symbol.st_size, name }))
			return false;
	}
	dsu_vector_sort(functions, compare_functions);
	dsu_vector_for_each(function, functions) {
		if (!kept || functions->items[kept - 1].address != function->address)
			functions->items[kept++] = *function;
	}
	functions->count = kept;
	return true;
}

static bool add_function(dsu_bytes *entries, const struct dsu_function *function)
{
	size_t start = entries->count;

	return dsu_entry_begin(entries, DSU__ENTRY_FUNCTION) &&
	       dsu_bytes_append(entries, function, offsetof(struct dsu_function, name)) &&
	       dsu_entry_add_text(entries, function->name) && dsu_entry_end(entries, start);
}

/* Of the rows for one address the last counts: those before it are statements without code. */
static bool gather_unit(Dwarf_Die *unit, dsu_lines *lines)
{
	Dwarf_Lines *rows;
	size_t count, first = lines->count;

	if (dwarf_getsrclines(unit, &rows, &count))
		return true;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Line *row = dwarf_onesrcline(rows, i);
		struct dsu_line line = { .file = dwarf_linesrc(row, NULL, NULL) };
		bool ends;

		if (!line.file || dwarf_lineaddr(row, &line.address) ||
		    dwarf_lineno(row, (int *)&line.number) || dwarf_lineendsequence(row, &ends) ||
		    ends)
			continue;
		if (lines->count > first && lines->items[lines->count - 1].address == line.address)
			lines->count--;
		if (!dsu_vector_push(lines, line))
			return false;
	}
	return true;
}

static int compare_files(const void *left, const void *right)
{
	const struct dsu_line *a = left, *b = right;

	return strcmp(a->file, b->file) ?: DSU_COMPARE(a->address, b->address);
}

static bool add_lines(dsu_bytes *entries, const dsu_lines *lines)
{
	bool stored = true;

	for (size_t i = 0; stored && i < lines->count;) {
		const char *file = lines->items[i].file;
		size_t start = entries->count, end = MIN(i + ROWS_IN_ENTRY, lines->count);

		stored = dsu_entry_begin(entries, DSU__ENTRY_LINES) &&
			 dsu_entry_add_text(entries, file);
		for (; stored && i < end && !strcmp(lines->items[i].file, file); i++)
			stored = dsu_bytes_append(entries, &lines->items[i], ROW_SIZE);
		stored = stored && dsu_entry_end(entries, start);
	}
	return stored;
}

static bool add_debug_lines(const struct dsu_image *image, Elf *elf, dsu_bytes *entries)
{
	Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	dsu_lines lines = { 0 };
	Dwarf_CU *unit = NULL;
	bool stored = true;
	size_t kept = 0;
	Dwarf_Die die;

	while (stored && dwarf && !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL))
		stored = gather_unit(&die, &lines);
	/* The linker leaves the lines of the code that it drops. */
	dsu_vector_for_each(line, &lines) {
		if (dsu_image_byte(image, line->address))
			lines.items[kept++] = *line;
	}
	lines.count = kept;
	dsu_vector_sort(&lines, compare_files);
	stored = stored && add_lines(entries, &lines);
	free(lines.items);
	dwarf_end(dwarf);
	return stored;
}

bool dsu_image_add_symbols(const struct dsu_image *image, dsu_bytes *entries)
{
	Elf *elf = elf_memory((char *)image->bytes, image->size);
	dsu_functions functions = { 0 };
	/* An empty one says that the image has been looked at, even if it is stripped. */
	bool stored = elf && dsu_elf_functions(elf, &functions) &&
		      add_function(entries, &(struct dsu_function){ .name = "" });

	dsu_vector_for_each(function, &functions)
		stored = stored && add_function(entries, function);
	stored = stored && add_debug_lines(image, elf, entries);
	free(functions.items);
	elf_end(elf);
	return stored;
}

/* The last of the sorted items, which begin with their addresses, that is not above @address. */
static const void *last_until(const void *items, size_t count, size_t size, uint64_t address)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = (low + count) / 2;

		if (dsu_load64((const char *)items + middle * size) <= address)
			low = middle + 1;
		else
			count = middle;
	}
	return low ? (const char *)items + (low - 1) * size : NULL;
}

const struct dsu_function *dsu_function_at(const struct dsu_catalog *catalog, uint64_t address)
{
	const struct dsu_function *function = last_until(
		catalog->functions.items, catalog->functions.count, sizeof(*function), address);

	return function && address - function->address < function->size ? function : NULL;
}

const struct dsu_line *dsu_line_at(const struct dsu_catalog *catalog, uint64_t address)
{
	const struct dsu_function *function = dsu_function_at(catalog, address);
	const struct dsu_line *line =
		last_until(catalog->lines.items, catalog->lines.count, sizeof(*line), address);

	return function && line && line->address >= function->address ? line : NULL;
}
