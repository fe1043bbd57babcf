// SPDX-License-Identifier: MIT
/* Taking an ELF file apart. */
#include "catalog/image.h"

#include <dsutrace/tracepoint/catalog.h>
#include "catalog/function_sites.h"

static struct dsu_error *cut_short(const struct dsu_image *image)
{
	return dsu_fail(
		DSU_ERROR_FORMAT,
		"%s: this ELF file is cut short or damaged (it has %zu bytes); copy or build it again",
		image->name, image->size);
}

struct dsu_error *dsu_image_unlinked(const struct dsu_image *image)
{
	return dsu_fail(DSU_ERROR_FORMAT,
			"%s: is an object file or a library; link it, and name the image",
			image->name);
}

static const char *architecture_name(const GElf_Ehdr *header)
{
	if (header->e_ident[EI_DATA] != ELFDATA2LSB)
		return "big-endian";
	switch (header->e_machine) {
	case EM_RISCV:
		return header->e_ident[EI_CLASS] == ELFCLASS32 ? DSU_CARD_ARCHITECTURE : "RV64";
	case EM_X86_64:
		return "x86-64";
	case EM_386:
		return "x86";
	case EM_ARM:
		return "Arm";
	case EM_AARCH64:
		return "AArch64";
	default:
		return "unknown";
	}
}

static struct dsu_error *check_header(const struct dsu_image *image, const GElf_Ehdr *header)
{
	/* A board's firmware may be for any core that the soft DSU is ported to. */
	if (header->e_machine == EM_X86_64 || header->e_ident[EI_DATA] != ELFDATA2LSB)
		return dsu_fail(DSU_ERROR_FORMAT,
				"%s: built for another architecture (%s); name a firmware image. A "
				"host program's tracepoints are switched with record -u",
				image->name, architecture_name(header));
	if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
		return dsu_image_unlinked(image);
	/* libelf takes a table that is cut off for an empty one. */
	if (!dsu_fits(header->e_shoff, (uint64_t)header->e_shnum * header->e_shentsize,
		      image->size) ||
	    !dsu_fits(header->e_phoff, (uint64_t)header->e_phnum * header->e_phentsize,
		      image->size))
		return cut_short(image);
	return NULL;
}

static struct dsu_error *read_segments(struct dsu_image *image, Elf *elf)
{
	size_t count;

	if (elf_getphdrnum(elf, &count))
		return cut_short(image);
	for (size_t i = 0; i < count; i++) {
		GElf_Phdr header;

		if (!gelf_getphdr(elf, (int)i, &header))
			return cut_short(image);
		if (header.p_type != PT_LOAD || !header.p_memsz)
			continue;
		if (!dsu_fits(header.p_offset, header.p_filesz, image->size) ||
		    header.p_filesz > header.p_memsz)
			return cut_short(image);

		struct dsu_segment segment = {
			.address = header.p_vaddr,
			.memory_size = header.p_memsz,
			.data = image->bytes + header.p_offset,
			.size = header.p_filesz,
		};

		if (!dsu_vector_push(&image->segments, segment))
			return dsu_no_memory();
	}
	return NULL;
}

static struct dsu_error *read_entries(const struct dsu_image *image, Elf *elf, dsu_bytes *entries)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return cut_short(image);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		const char *name = gelf_getshdr(section, &header) ?
					   elf_strptr(elf, names, header.sh_name) :
					   NULL;

		if (!name)
			return cut_short(image);
		if (strcmp(name, DSU__SECTION_TRACEPOINTS) != 0 &&
		    strcmp(name, DSU__SECTION_SITES) != 0)
			continue;
		if (!dsu_fits(header.sh_offset, header.sh_size, image->size) ||
		    entries->count > image->size)
			return cut_short(image);
		if (!dsu_bytes_append(entries, image->bytes + header.sh_offset, header.sh_size))
			return dsu_no_memory();
	}
	return NULL;
}

static struct dsu_error *read_parts(struct dsu_image *image, Elf *elf, dsu_bytes *entries)
{
	GElf_Ehdr header;

	if (!elf || !gelf_getehdr(elf, &header))
		return cut_short(image);
	DSU_TRY(check_header(image, &header));
	image->entry = header.e_entry;
	image->architecture = architecture_name(&header);
	image->address_mask = header.e_ident[EI_CLASS] == ELFCLASS32 ? UINT32_MAX : UINT64_MAX;
	image->is_position_independent = header.e_type == ET_DYN;
	DSU_TRY(read_segments(image, elf));
	DSU_TRY(read_entries(image, elf, entries));
	return dsu_add_function_sites(image, elf, entries);
}

struct dsu_error *dsu_image_read_elf(struct dsu_image *image, dsu_bytes *entries)
{
	struct dsu_error *err;
	Elf *elf;

	if (image->size < SELFMAG || memcmp(image->bytes, ELFMAG, SELFMAG) != 0)
		return dsu_fail(DSU_ERROR_FORMAT,
				"%s: not an ELF file; name the image that the linker wrote",
				image->name);
	elf_version(EV_CURRENT);
	elf = elf_memory((char *)image->bytes, image->size);
	err = read_parts(image, elf, entries);
	elf_end(elf);
	return err;
}
