// SPDX-License-Identifier: MIT
/*
 * Defining close() would do only where the program itself links this library. Where it comes in
 * through another library or through dlopen(), the C library is searched first. So the slots that the
 * dynamic linker has filled are overwritten instead.
 */
#include "ust/imports.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#if __ELF_NATIVE_CLASS == 64
typedef Elf64_Rela relocation;
#define RELOCATIONS DT_RELA
#define RELOCATIONS_SIZE DT_RELASZ
#define SYMBOL_OF ELF64_R_SYM
#else
typedef Elf32_Rel relocation;
#define RELOCATIONS DT_REL
#define RELOCATIONS_SIZE DT_RELSZ
#define SYMBOL_OF ELF32_R_SYM
#endif

struct linkage {
	const struct dl_phdr_info *object;
	uintptr_t tags[DT_NUM];
};

void dsu_ust_find_originals(struct dsu_ust_import *imports)
{
	for (; imports->name; imports++)
		imports->original = dlsym(RTLD_DEFAULT, imports->name);
}

/* With a NULL @address, any segment of @type will do. */
static const ElfW(Phdr) *
	find_segment(const struct dl_phdr_info *object, uint32_t type, const void *address)
{
	for (int i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		uintptr_t offset = (uintptr_t)address - object->dlpi_addr - segment->p_vaddr;

		if (segment->p_type == type && (!address || offset < segment->p_memsz))
			return segment;
	}
	return NULL;
}

bool dsu_ust_object_holds(const struct dl_phdr_info *object, const void *address)
{
	return find_segment(object, PT_LOAD, address);
}

/* The dynamic linker relocates these addresses in place only where it can write them. */
static const void *table(const struct linkage *linkage, int tag)
{
	uintptr_t address = linkage->tags[tag], base = linkage->object->dlpi_addr;

	return (const void *)(address < base ? base + address : address);
}

static void overwrite(const struct dl_phdr_info *object, void **slot, void *value)
{
	const ElfW(Phdr) *loaded = find_segment(object, PT_LOAD, slot);
	const ElfW(Phdr) *relro = find_segment(object, PT_GNU_RELRO, slot);
	uintptr_t size = getpagesize(), page = (uintptr_t)slot & -size;
	bool sealed = relro && page + size <= object->dlpi_addr + relro->p_vaddr + relro->p_memsz;

	if (!loaded || !(loaded->p_flags & PF_W) ||
	    (sealed && mprotect((void *)page, size, PROT_READ | PROT_WRITE)))
		return;
	__atomic_store_n(slot, value, __ATOMIC_RELEASE);
	if (sealed)
		mprotect((void *)page, size, PROT_READ);
}

/* A slot of the procedure linkage table may not be bound yet. Any other holds the address. */
static void redirect_table(const struct linkage *linkage, int tag, int size_tag,
			   const struct dsu_ust_import *imports)
{
	const relocation *entries = table(linkage, tag);
	const ElfW(Sym) *symbols = table(linkage, DT_SYMTAB);
	const char *names = table(linkage, DT_STRTAB);

	for (size_t i = 0; i < linkage->tags[size_tag] / sizeof(*entries); i++) {
		const ElfW(Sym) *symbol = &symbols[SYMBOL_OF(entries[i].r_info)];
		void **slot = (void **)(linkage->object->dlpi_addr + entries[i].r_offset);

		if (!symbol->st_name || symbol->st_shndx != SHN_UNDEF ||
		    (uintptr_t)slot % sizeof(*slot))
			continue;
		for (const struct dsu_ust_import *import = imports; import->name; import++) {
			if (!strcmp(names + symbol->st_name, import->name) &&
			    *slot != import->replacement &&
			    (tag == DT_JMPREL || *slot == import->original))
				overwrite(linkage->object, slot, import->replacement);
		}
	}
}

bool dsu_ust_redirect(const struct dl_phdr_info *object, const struct dsu_ust_import *imports)
{
	const ElfW(Phdr) *segment = find_segment(object, PT_DYNAMIC, NULL);
	struct linkage linkage = { .object = object };
	struct dl_find_object found;
	ElfW(Dyn) * entry;

	if (!segment)
		return true;
	entry = (void *)(object->dlpi_addr + segment->p_vaddr);
	/* This finds an object only once it is relocated. */
	if (_dl_find_object(entry, &found))
		return false;
	for (; entry->d_tag != DT_NULL; entry++) {
		if ((size_t)entry->d_tag < DT_NUM)
			linkage.tags[entry->d_tag] = entry->d_un.d_val;
	}
	redirect_table(&linkage, DT_JMPREL, DT_PLTRELSZ, imports);
	redirect_table(&linkage, RELOCATIONS, RELOCATIONS_SIZE, imports);
	return true;
}
