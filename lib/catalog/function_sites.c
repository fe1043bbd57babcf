// SPDX-License-Identifier: MIT
/*
 * Tracepoints for an image that was built with -finstrument-functions. Its functions' flags and ids
 * follow from their addresses, and the names come from its symbols.
 */
#include "catalog/function_sites.h"

#include <dsutrace/tracepoint/catalog.h>
#include <inttypes.h>
#include <stdio.h>
#include "base/demangle.h"

struct table {
	uint64_t flags, slots, first_id;
	/* A function's slot follows from its 32-bit distance to this address. */
	uint64_t origin;
	/* By slot: the name of the functions that have it, or NULL. */
	char **names;
};

void dsu_function_site_name(char name[static DSU_FUNCTION_NAME_MAX + 1], const char *symbol)
{
	/* The compiler's copies of a function go by its name, and a part that it splits off does not. */
	const char *suffix = strstr(symbol, ".part.") ? "_part" : "";
	__autofree char *written = dsu_function_name(symbol);
	const char *from = written ?: symbol, *end = from + strcspn(from + !!*from, ".") + !!*from;
	size_t length = 0, room = DSU_FUNCTION_NAME_MAX - strlen(suffix);

	/* "dsp::Filter::apply(int)" becomes dsp_Filter_apply. */
	for (bool after_gap = false; from < end && length < room; from++) {
		bool is_gap = !strchr(DSU_IDENTIFIER, *from);

		if (!is_gap || !after_gap)
			name[length++] = is_gap ? '_' : *from;
		after_gap = is_gap;
	}
	strcpy(name + length, suffix);
}

static bool add_edge(dsu_bytes *entries, const char *name, const char *edge, uint64_t id,
		     uint64_t flag)
{
	const uint8_t no_line_and_values[] = { 0, 0, 0, 0, DSU__FUNCTION_OFF, DSU__FUNCTION_ON };
	uint32_t slot = id * DSU__ID_SLOT;
	size_t start = entries->count;
	char full[2 * DSU_NAME_MAX];

	snprintf(full, sizeof(full), DSU_FUNCTION_PROVIDER ":%s%s", name, edge);
	if (!dsu_entry_begin(entries, DSU__ENTRY_TRACEPOINT) ||
	    !dsu_bytes_append(entries, &slot, sizeof(slot)) || !dsu_entry_add_text(entries, full) ||
	    !dsu_bytes_append(entries, "", 1) || !dsu_entry_end(entries, start))
		return false;
	start = entries->count;
	return dsu_entry_begin(entries, DSU__ENTRY_SITE) &&
	       dsu_bytes_append(entries, &slot, sizeof(slot)) &&
	       dsu_bytes_append(entries, &flag, sizeof(flag)) &&
	       dsu_bytes_append(entries, no_line_and_values, sizeof(no_line_and_values)) &&
	       dsu_entry_add_text(entries, "-finstrument-functions") &&
	       dsu_entry_end(entries, start);
}

/* Functions in two distant memories may have one slot, and their events cannot be told apart. */
static bool name_slot(char **slot, const char *symbol)
{
	char name[DSU_FUNCTION_NAME_MAX + 1], joined[DSU_FUNCTION_NAME_MAX + 1];

	dsu_function_site_name(name, symbol);
	if (*slot && snprintf(joined, sizeof(joined), "%s_or_%s", *slot, name) > 0)
		strcpy(name, joined);
	free(*slot);
	*slot = strdup(name);
	return *slot;
}

static char **slot_of(const struct table *table, uint64_t address)
{
	uint64_t place = table->origin ? (uint32_t)(address - table->origin) : address;

	return &table->names[place / DSU__FUNCTION_STEP % table->slots];
}

static struct dsu_error *add_sites(const struct dsu_image *image, const struct table *table,
				   const dsu_functions *functions, dsu_bytes *entries)
{
	uint64_t code_size = 0;
	bool stored = true;

	dsu_vector_for_each(function, functions) {
		code_size += function->size;
		/* The hooks' calls alone take more room than this. */
		if (function->size >= DSU__FUNCTION_STEP &&
		    strncmp(function->name, "dsu_", 4) != 0 &&
		    strncmp(function->name, "__", 2) != 0)
			stored &= name_slot(slot_of(table, function->address), function->name);
	}
	if (code_size > table->slots * DSU__FUNCTION_STEP)
		return dsu_fail(DSU_ERROR_TOO_LARGE,
				"%s: has %" PRIu64
				" bytes of functions, and flags for fewer; compile "
				"dsu_functions.c with a larger -DDSU_FUNCTION_CODE_SIZE",
				image->name, code_size);
	for (uint64_t i = 0; stored && i < table->slots; i++) {
		uint64_t id = table->first_id + 2 * i;

		stored = !table->names[i] ||
			 (add_edge(entries, table->names[i], "__in", id, table->flags + i) &&
			  add_edge(entries, table->names[i], "__out", id + 1, table->flags + i));
	}
	return stored ? NULL : dsu_no_memory();
}

struct dsu_error *dsu_add_function_sites(const struct dsu_image *image, Elf *elf,
					 dsu_bytes *entries)
{
	dsu_functions functions = { 0 };
	struct dsu_error *err;
	struct table table = { .first_id = DSU__BOARD_TRACEPOINTS_MAX };
	GElf_Sym flags, symbol;

	if (!dsu_elf_symbol(elf, "dsu__function_flags", &flags) || flags.st_size - 1 >= image->size)
		return NULL;
	/* An image for a card has ids of its own. That of a board has the soft DSU's origin. */
	if (dsu_elf_symbol(elf, "dsu__function_ids", &symbol))
		table.first_id = symbol.st_value / DSU__ID_SLOT;
	else if (!dsu_elf_symbol(elf, "dsu__unprivileged", &symbol))
		return NULL;
	else if (!strcmp(image->architecture, "AArch64"))
		table.origin = symbol.st_value;
	table.flags = flags.st_value;
	table.slots = flags.st_size;
	table.names = calloc(flags.st_size, sizeof(*table.names));
	err = table.names && dsu_elf_functions(elf, &functions) ?
		      add_sites(image, &table, &functions, entries) :
		      dsu_no_memory();
	for (size_t i = 0; table.names && i < table.slots; i++)
		free(table.names[i]);
	free(table.names);
	free(functions.items);
	return err;
}
