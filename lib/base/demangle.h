/* SPDX-License-Identifier: MIT */
/* The names of functions, from their symbols. The caller frees each; NULL means that memory is short. */
#ifndef DSU_BASE_DEMANGLE_H
#define DSU_BASE_DEMANGLE_H

/* Gives all that a symbol of C++ or Rust says, such as "int twice<int>(int)", and any other as it is. */
char *dsu_demangle(const char *symbol);

/*
 * Gives the name as people write it, which all instances, overloads and the compiler's copies of a
 * function share: "twice", "Wheel::fmt".
 */
char *dsu_function_name(const char *symbol);

/*
 * Gives the same, and puts the name of this one instance into *@instance, which the caller frees in
 * any case. That lacks only the result and the parameters: "twice<int>", "<Wheel as Debug>::fmt".
 */
char *dsu_function_and_instance_name(const char *symbol, char **instance);

#endif
