/* SPDX-License-Identifier: MIT */
#ifndef DSU_PLUGIN_BUILD_H
#define DSU_PLUGIN_BUILD_H

#include "plugin/template.h"

/* Compile it into @folder, with more @arguments. *@path is the module's, and new. */
struct dsu_error *dsu_build_module(const struct dsu_template *template, const char *folder,
				   const dsu_strings *arguments, char **path);

#endif
