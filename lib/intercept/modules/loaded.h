/* SPDX-License-Identifier: MIT */
/* For modules that must notice a library whose work passes them by. */
#ifndef DSU_MODULES_LOADED_H
#define DSU_MODULES_LOADED_H

#include <link.h>
#include <stdbool.h>
#include <string.h>

static inline int dsu_has_prefix(struct dl_phdr_info *object, size_t size, void *prefix)
{
	(void)size;
	return !strncmp(basename(object->dlpi_name), prefix, strlen(prefix));
}

/* Tells whether the process has loaded a library whose file name begins with @prefix. */
static inline bool dsu_is_loaded(const char *prefix)
{
	return dl_iterate_phdr(dsu_has_prefix, (void *)prefix);
}

#endif
