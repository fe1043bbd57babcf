// SPDX-License-Identifier: MIT
/* libdwfl has such a search too, but goes on to ask the servers of $DEBUGINFOD_URLS. */
#include "functions/debug_file.h"

#include <elfutils/libdwelf.h>
#include <stdio.h>
#include <unistd.h>
#include <zlib.h>
#include "base/file.h"

#define SYSTEM_FOLDER "/usr/lib/debug"
#define BUILD_ID_MAX 64

struct search {
	struct dsu_debug_file *file;
	const uint8_t *id;
	ssize_t id_size;
	/* These are from the section .gnu_debuglink. */
	const char *link;
	GElf_Word checksum;
	/* These are the object's, with symbolic links resolved. */
	const char *path, *folder;
};

/* The symbols of another build would put patches into the middle of instructions. */
static bool is_of_this_build(const struct search *search, Elf *candidate)
{
	const void *id;
	const char *bytes;
	size_t size;

	if (search->id_size > 0)
		return dwelf_elf_gnu_build_id(candidate, &id) == search->id_size &&
		       !memcmp(id, search->id, search->id_size);
	bytes = elf_rawfile(candidate, &size);
	return bytes && crc32_z(0, (const Bytef *)bytes, size) == search->checksum;
}

/* It takes @path over. */
static struct dsu_error *try_file(const struct search *search, char *path)
{
	struct dsu_debug_file *file = search->file;
	__autofree char *candidate = path;
	struct dsu_error *absent;
	uint64_t size;
	Elf *elf;
	int fd;

	if (!candidate)
		return dsu_no_memory();
	if (file->elf || !strcmp(candidate, search->path))
		return NULL;
	absent = dsu_open_regular(candidate, &fd, &size);
	if (absent) {
		dsu_error_free(absent);
		return NULL;
	}
	elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (elf && is_of_this_build(search, elf) && !elf_cntl(elf, ELF_C_FDREAD)) {
		file->elf = elf;
	} else {
		elf_end(elf);
		file->mismatch = file->mismatch ?: strdup(candidate);
	}
	close(fd);
	return NULL;
}

static struct dsu_error *search_under(const struct search *search, const char *root)
{
	char hex[2 * BUILD_ID_MAX + 1];

	if (search->id_size > 0 && search->id_size <= BUILD_ID_MAX) {
		for (ssize_t i = 0; i < search->id_size; i++)
			sprintf(hex + 2 * i, "%02x", search->id[i]);
		DSU_TRY(try_file(search,
				 dsu_format("%s/.build-id/%.2s/%s.debug", root, hex, hex + 2)));
	}
	if (!search->link)
		return NULL;
	return try_file(search, dsu_format("%s%s/%s", root, search->folder, search->link));
}

struct dsu_error *dsu_debug_file_find(struct dsu_debug_file *file, Elf *object, const char *path)
{
	__autofree char *real = realpath(path, NULL) ?: strdup(path);
	__autofree char *folder = real ? dsu_folder_of(real) : NULL;
	__autofree char *roots = dsu_format("%s:" SYSTEM_FOLDER, getenv(DSU_ENV_DEBUG_PATH) ?: "");
	struct search search = { .file = file, .path = real, .folder = folder };
	const void *id = NULL;
	char *rest = roots;

	*file = (struct dsu_debug_file){ 0 };
	if (!folder || !roots)
		return dsu_no_memory();
	search.id_size = dwelf_elf_gnu_build_id(object, &id);
	search.id = id;
	search.link = dwelf_elf_gnu_debuglink(object, &search.checksum);
	if (search.link) {
		DSU_TRY(try_file(&search, dsu_format("%s/%s", folder, search.link)));
		DSU_TRY(try_file(&search, dsu_format("%s/.debug/%s", folder, search.link)));
	}
	for (const char *root; (root = strsep(&rest, ":"));) {
		if (*root)
			DSU_TRY(search_under(&search, root));
	}
	return NULL;
}

void dsu_debug_file_close(struct dsu_debug_file *file)
{
	elf_end(file->elf);
	free(file->mismatch);
}
