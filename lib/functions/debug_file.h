/* SPDX-License-Identifier: MIT */
/* The separate file with a stripped object's symbols. It is looked for on this machine only. */
#ifndef DSU_FUNCTIONS_DEBUG_FILE_H
#define DSU_FUNCTIONS_DEBUG_FILE_H

#include <libelf.h>
#include "base/error.h"

/* This variable lists, with colons, the folders that are searched before the system's. */
#define DSU_ENV_DEBUG_PATH "DSU_DEBUG_PATH"

struct dsu_debug_file {
	/* This is NULL if none was found. */
	Elf *elf;
	/* This is the first file that was in the right place but is of another build, or NULL. */
	char *mismatch;
};

/* Looks where gdb does, for @object at @path. The caller closes @file, also after a failure. */
struct dsu_error *dsu_debug_file_find(struct dsu_debug_file *file, Elf *object, const char *path);
void dsu_debug_file_close(struct dsu_debug_file *file);

#endif
