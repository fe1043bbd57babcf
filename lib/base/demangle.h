/* SPDX-License-Identifier: MIT */
#ifndef DSU_BASE_DEMANGLE_H
#define DSU_BASE_DEMANGLE_H

/* A C++ symbol as it was written, and any other as it is. The caller frees it; NULL if memory is short. */
char *dsu_demangle(const char *symbol);

#endif
