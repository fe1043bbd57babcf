/* SPDX-License-Identifier: MIT */
/* Keeping a shell's redirection from writing into a trace. */
#ifndef DSU_TOOLS_STREAMS_H
#define DSU_TOOLS_STREAMS_H

#include "base/vector.h"

/* Exits with a failure if standard output or error is one of @inputs or a part of any trace. */
void dsu_require_harmless_streams(const dsu_strings *inputs);

#endif
