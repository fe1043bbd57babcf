/* SPDX-License-Identifier: MIT */
/* Whether -t and -f can trace a command, and what else its environment needs for that. */
#ifndef DSU_RECORD_PROGRAM_H
#define DSU_RECORD_PROGRAM_H

#include "base/error.h"
#include "base/vector.h"

typedef DSU_VECTOR(char *) dsu_library_paths;

/* @libraries are those that will be loaded into it. This changes our environment. */
struct dsu_error *dsu_program_prepare(const char *name, const dsu_library_paths *libraries);

#endif
