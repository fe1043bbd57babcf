// SPDX-License-Identifier: MIT
#include "functions/object.h"

#include <dwarf.h>
#include <gelf.h>
#include <unistd.h>
#include "base/demangle.h"
#include "base/file.h"
#include "functions/x86_64.h"

const Elf_Data *dsu_object_section(const struct dsu_object *object, const char *name)
{
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(object->elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(object->elf, section));) {
		if (gelf_getshdr(section, &header) &&
		    !strcmp(elf_strptr(object->elf, names, header.sh_name) ?: "", name))
			return elf_getdata(section, NULL);
	}
	return NULL;
}

static bool holds_text(const char *bytes, size_t size, const char *text)
{
	return memmem(bytes, size, text, strlen(text));
}

/* Go keeps the names of the functions that it has linked, also in a stripped file. */
bool dsu_object_starts_programs_in_go(const struct dsu_object *object)
{
	size_t size = 0;
	const char *file = object->is_go ? elf_rawfile(object->elf, &size) : NULL;

	return file && (holds_text(file, size, "syscall.forkExec") ||
			holds_text(file, size, "syscall.Exec"));
}

static void read_segments(struct dsu_object *object)
{
	size_t file_size = 0;
	const char *file = elf_rawfile(object->elf, &file_size);
	GElf_Phdr segment;

	object->is_static = true;
	object->start = UINT64_MAX;
	for (int i = 0; gelf_getphdr(object->elf, i, &segment); i++) {
		object->is_static &= segment.p_type != PT_INTERP;
		object->uses_musl |=
			segment.p_type == PT_INTERP &&
			dsu_fits(segment.p_offset, segment.p_filesz, file_size) &&
			holds_text(file + segment.p_offset, segment.p_filesz, "/ld-musl");
		if (segment.p_type != PT_LOAD)
			continue;
		object->start = MIN(object->start, segment.p_vaddr);
		object->end = MAX(object->end, segment.p_vaddr + segment.p_memsz);
		if ((segment.p_flags & (PF_X | PF_W)) == PF_X &&
		    segment.p_filesz > object->text_size &&
		    dsu_fits(segment.p_offset, segment.p_filesz, file_size)) {
			object->text = (const uint8_t *)file + segment.p_offset;
			object->text_start = segment.p_vaddr;
			object->text_size = segment.p_filesz;
		}
	}
}

struct dsu_error *dsu_object_open(struct dsu_object *object, const char *path)
{
	GElf_Ehdr header;
	uint64_t size;

	*object = (struct dsu_object){ .fd = -1 };
	DSU_TRY(dsu_open_regular(path, &object->fd, &size));
	elf_version(EV_CURRENT);
	object->elf = elf_begin(object->fd, ELF_C_READ_MMAP, NULL);
	if (!object->elf || !gelf_getehdr(object->elf, &header))
		return dsu_fail(DSU_ERROR_FORMAT, "%s: is no ELF file", path);
	object->is_foreign = header.e_machine != DSU_HOST_MACHINE ||
			     gelf_getclass(object->elf) != ELFCLASS64;
	object->is_go = dsu_object_section(object, ".go.buildinfo");
	read_segments(object);
	return NULL;
}

static int by_address(const void *left, const void *right)
{
	const struct dsu_symbol *a = left, *b = right;
	int order = DSU_COMPARE(a->address, b->address);

	order = order ?: DSU_COMPARE(strspn(a->name, "_"), strspn(b->name, "_"));
	order = order ?: DSU_COMPARE(strlen(a->name), strlen(b->name));
	return order ?: strcmp(a->name, b->name);
}

static bool name_symbol(struct dsu_symbol *symbol)
{
	symbol->written = dsu_function_and_instance_name(symbol->name, &symbol->instance);
	if (!symbol->written)
		return false;
	if (!strcmp(symbol->instance, symbol->written)) {
		free(symbol->instance);
		symbol->instance = NULL;
	}
	if (!strcmp(symbol->written, symbol->name)) {
		free(symbol->written);
		symbol->written = NULL;
	}
	return true;
}

static bool read_table(struct dsu_object *object, Elf *elf, Elf_Scn *section,
		       const GElf_Shdr *header)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Sym entry;

	for (int i = 0; data && gelf_getsym(data, i, &entry); i++) {
		struct dsu_symbol symbol = {
			.address = entry.st_value,
			.size = entry.st_size,
			.name = elf_strptr(elf, header->sh_link, entry.st_name),
			.is_indirect = GELF_ST_TYPE(entry.st_info) == STT_GNU_IFUNC,
			.is_exported = header->sh_type == SHT_DYNSYM,
			.is_from_debug_file = elf != object->elf,
		};

		/* A cold part is reached by a jump from the rest of its function. */
		if ((GELF_ST_TYPE(entry.st_info) != STT_FUNC && !symbol.is_indirect) ||
		    entry.st_shndx == SHN_UNDEF || !symbol.name || !*symbol.name ||
		    strstr(symbol.name, ".cold"))
			continue;
		if (!dsu_vector_push(&object->symbols, symbol) ||
		    !name_symbol(&object->symbols.items[object->symbols.count - 1]))
			return false;
	}
	return true;
}

static bool read_tables(struct dsu_object *object, Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header) &&
		    (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM) &&
		    !read_table(object, elf, section, &header))
			return false;
	}
	return true;
}

struct dsu_error *dsu_object_add_debug_file(struct dsu_object *object, const char *path)
{
	/* A file that "strip -x" has left only its global symbols still names its debug file. */
	if (dsu_object_section(object, ".symtab") && !dsu_object_section(object, ".gnu_debuglink"))
		return NULL;
	return dsu_debug_file_find(&object->debug, object->elf, path);
}

struct dsu_error *dsu_object_read_symbols(struct dsu_object *object)
{
	if (!read_tables(object, object->elf) ||
	    (object->debug.elf && !read_tables(object, object->debug.elf)))
		return dsu_no_memory();
	dsu_vector_sort(&object->symbols, by_address);
	object->frames = dwarf_getcfi_elf(object->elf);
	return NULL;
}

bool dsu_object_is_called_at(const struct dsu_object *object, uint64_t address)
{
	__autofree Dwarf_Frame *frame = NULL;
	Dwarf_Op room[3], *cfa, *rule;
	size_t cfa_size, rule_size;
	bool is_signal = false;
	int column;

	if (!object->frames || dwarf_cfi_addrframe(object->frames, address, &frame))
		return true;
	column = dwarf_frame_info(frame, NULL, NULL, &is_signal);
	return !is_signal && !dwarf_frame_cfa(frame, &cfa, &cfa_size) && cfa_size == 1 &&
	       cfa->atom == DW_OP_bregx && cfa->number == DSU_DWARF_STACK_POINTER &&
	       cfa->number2 == sizeof(uint64_t) &&
	       !dwarf_frame_register(frame, column, room, &rule, &rule_size) && rule_size;
}

void dsu_object_close(struct dsu_object *object)
{
	dsu_vector_for_each(symbol, &object->symbols) {
		free(symbol->written);
		free(symbol->instance);
	}
	free(object->symbols.items);
	if (object->frames)
		dwarf_cfi_end(object->frames);
	dsu_debug_file_close(&object->debug);
	elf_end(object->elf);
	if (object->fd >= 0)
		close(object->fd);
}
