// SPDX-License-Identifier: MIT
#include "mpi_library.h"

#include <errno.h>
#include <stdio.h>
#include "base/base.h"

enum family {
	FAMILY_OPEN_MPI,
	FAMILY_MPICH,
	FAMILY_OTHER,
	FAMILY_STUB,
};

/* The members of a family share an ABI. A library is of the first whose symbol it has. */
static const struct {
	const char *name, *symbol;
} families[] = {
	[FAMILY_OPEN_MPI] = { "Open MPI", "ompi_mpi_comm_world" },
	[FAMILY_MPICH] = { "MPICH", "MPIR_Dup_fn" },
	[FAMILY_OTHER] = { "an unknown MPI", "PMPI_Init" },
	[FAMILY_STUB] = { "a stand-in for MPI", NULL },
};

#if defined(OPEN_MPI)
#define OUR_FAMILY FAMILY_OPEN_MPI
#elif defined(MPICH)
#define OUR_FAMILY FAMILY_MPICH
#else
#define OUR_FAMILY FAMILY_OTHER
#endif

/* It stays open. A program may have loaded it with RTLD_LOCAL, as Python does. */
static void *library;

static enum family family_in(void *scope)
{
	enum family family = 0;

	while (family != FAMILY_STUB && !dlsym(scope, families[family].symbol))
		family++;
	return family;
}

static bool examine(const void *function)
{
	static bool has_reported;
	int errnum = errno;
	enum family family;
	char reason[DSU_PROBE_STRING_SIZE];
	Dl_info file;

	dladdr(function, &file);
	library = dlopen(file.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
	family = family_in(library);
	/* Another tool's wrapper may come between us and MPI. */
	if (family > FAMILY_MPICH && family_in(RTLD_DEFAULT) <= FAMILY_MPICH)
		family = family_in(RTLD_DEFAULT);
	dlerror(); /* NOLINT(bugprone-unused-return-value): it clears the error. */
	if (family != OUR_FAMILY && !__atomic_test_and_set(&has_reported, __ATOMIC_RELAXED)) {
		snprintf(
			reason, sizeof(reason),
			"it uses %s (%s), but the mpi module is for %s; rebuild with 'make clean' and 'make MPI_PACKAGE=NAME'",
			families[family].name, basename(file.dli_fname), families[OUR_FAMILY].name);
		dsu_report_untraced(reason);
	}
	errno = errnum;
	return family == OUR_FAMILY;
}

bool is_our_mpi(const void *function)
{
	static enum {
		UNKNOWN,
		OURS,
		FOREIGN
	} verdict;

	if (unlikely(__atomic_load_n(&verdict, __ATOMIC_ACQUIRE) == UNKNOWN))
		__atomic_store_n(&verdict, examine(function) ? OURS : FOREIGN, __ATOMIC_RELEASE);
	return verdict == OURS;
}

/* The program may have its own copy of the object, which the library then uses too. */
void *find_mpi_object(const char *symbol)
{
	return dlsym(RTLD_DEFAULT, symbol) ?: dlsym(library, symbol);
}
