// SPDX-License-Identifier: MIT
/* Saying where and why firmware crashed. */
#include "catalog/image.h"

#include <elfutils/libdw.h>
#include "base/file.h"

const char *dsu_fault_cause_name(uint32_t cause)
{
	static const char *const names[] = {
		"misaligned jump",
		"jump outside memory",
		"illegal instruction",
		"breakpoint or abort",
		"misaligned load",
		"load outside memory",
		"misaligned store",
		"store outside memory",
		[11] = "environment call without a handler",
	};

	return cause < ARRAY_SIZE(names) && names[cause] ? names[cause] : "unknown exception";
}

/* Not by dwarf_addrdie(): --gc-sections leaves false end marks in the table that it uses. */
static Dwarf_Line *line_at(Dwarf *dwarf, uint64_t address)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	while (!dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL)) {
		if (dwarf_haspc(&die, address) > 0)
			return dwarf_getsrc_die(&die, address);
	}
	return NULL;
}

/* @prefix and "file:line", or NULL. */
static char *source_line(Dwarf *dwarf, uint64_t address, const char *prefix)
{
	Dwarf_Line *line = line_at(dwarf, address);
	const char *file = line ? dwarf_linesrc(line, NULL, NULL) : NULL;
	int number;

	if (!file || dwarf_lineno(line, &number))
		return NULL;
	return dsu_format("%s%s:%d", prefix, file, number);
}

static char *locate_in(const struct dsu_image *image, const struct dsu_cluster_status *status)
{
	Elf *elf = elf_memory((char *)image->bytes, image->size);
	Dwarf *dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
	char *place = NULL;

	/* The C library has no line numbers, nor has the target of a wild jump. */
	if (dwarf)
		place = source_line(dwarf, status->pc, " at ") ?:
				source_line(dwarf, status->caller - 1, " in a call from ");
	dwarf_end(dwarf);
	elf_end(elf);
	return place;
}

static char *locate(const struct dsu_catalog *catalog, const struct dsu_cluster_status *status)
{
	struct dsu_image *image = dsu_image_of(catalog, catalog->path);
	char *place = image ? locate_in(image, status) : NULL;

	dsu_image_close(image);
	return place;
}

struct dsu_error *dsu_fault_error(const char *cluster, const struct dsu_cluster_status *status,
				  const struct dsu_catalog *catalog)
{
	__autofree char *place = catalog ? locate(catalog, status) : NULL;

	return dsu_fail(DSU_ERROR_FAULT,
			"firmware fault on %s/core%u: %s%s (pc %#llx, address %#llx)", cluster,
			status->core, dsu_fault_cause_name(status->cause), place ?: "", status->pc,
			status->address);
}
