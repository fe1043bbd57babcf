/* SPDX-License-Identifier: MIT */
#ifndef DSU_PLUGIN_GENERATE_H
#define DSU_PLUGIN_GENERATE_H

#include <stdio.h>
#include "plugin/template.h"

/* The module's C, in which the compiler finds mistakes by the template's lines. */
void dsu_generate_module(const struct dsu_template *template, FILE *out);

#endif
