/* SPDX-License-Identifier: MIT */
#ifndef DSU_FUNCTIONS_NAMES_H
#define DSU_FUNCTIONS_NAMES_H

/* A C++ function's name without its result and its parameters, as a new string; else NULL. */
char *dsu_cxx_name(const char *symbol);

#endif
