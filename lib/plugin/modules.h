/* SPDX-License-Identifier: MIT */
/* Finding the modules of record -t. */
#ifndef DSU_PLUGIN_MODULES_H
#define DSU_PLUGIN_MODULES_H

#include "base/error.h"
#include "base/vector.h"

#define DSU_MODULE_PREFIX "libdsutrace-module-"
#define DSU_RUNTIME_FILE "libdsutrace-intercept.so.0"

struct dsu_found_module {
	char *name, *path;
	/* Or why the build has left it out. */
	char *description;
	bool is_absent;
};

typedef DSU_VECTOR(struct dsu_found_module) dsu_found_modules;

/* Along the search path; the first of each name. The caller frees @modules, also after a failure. */
struct dsu_error *dsu_list_modules(dsu_found_modules *modules);
void dsu_free_modules(dsu_found_modules *modules);

/* @name may be a path. In both, *@path is absolute and new. */
struct dsu_error *dsu_find_module(const char *name, char **path);
struct dsu_error *dsu_find_runtime(char **path);

#endif
