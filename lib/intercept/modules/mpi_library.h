/* SPDX-License-Identifier: MIT */
/*
 * The program's MPI library. The module does not link its own: the loader might bind a program of
 * another MPI to that one.
 */
#ifndef DSU_MPI_LIBRARY_H
#define DSU_MPI_LIBRARY_H

#include <mpi.h>
#include <stdbool.h>
#include <dsutrace/module.h>

/*
 * Tells whether the library that has @function uses the handles and constants of our mpi.h, and
 * reports it once if not. Until this has given true, nothing below may be used.
 */
bool is_our_mpi(const void *function);

/* MPI's function, for the module's own calls. */
#define PMPI(name) DSU_REAL(PMPI_##name, "PMPI_" #name)

void *find_mpi_object(const char *symbol);

/* Open MPI's constants are the addresses of objects in its library. */
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global)                         \
	({                                                           \
		static void *found;                                  \
                                                                     \
		(type)(found ?: (found = find_mpi_object(#global))); \
	})

#endif
