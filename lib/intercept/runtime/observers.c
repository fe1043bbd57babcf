// SPDX-License-Identifier: MIT
/* Noticing the calls with which a program puts itself out of the tracer's reach. */
#include <link.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include "runtime.h"

/* x86_64.S calls each observer with its function's arguments, and then jumps through this table. */
#pragma GCC visibility push(hidden)
void *dsu_next_functions[DSU_NEXT_DLMOPEN + 1];
void dsu_observe_syscall(long number, long a, long b, long c);
void dsu_observe_prctl(int option, long a, long b);
void dsu_observe_dlopen(const char *path, int flags);
void dsu_observe_dlmopen(Lmid_t space, const char *path, int flags);
#pragma GCC visibility pop

uint8_t *dsu_find_function(const struct link_map *map, const char *name)
{
	const uint32_t *table = NULL, *buckets, *hashes;
	const Elf64_Sym *symbols = NULL;
	const char *names = NULL;
	uint32_t hash = 5381;

	for (const Elf64_Dyn *entry = map->l_ld; entry->d_tag != DT_NULL; entry++) {
		/* The loader relocates these only where it may write them. */
		const void *at = (const char *)entry->d_un.d_ptr +
				 (entry->d_un.d_ptr < map->l_addr ? map->l_addr : 0);

		table = entry->d_tag == DT_GNU_HASH ? at : table;
		symbols = entry->d_tag == DT_SYMTAB ? at : symbols;
		names = entry->d_tag == DT_STRTAB ? at : names;
	}
	if (!table || !table[0] || !symbols || !names)
		return NULL;
	for (const char *c = name; *c; c++)
		hash = hash * 33 + (uint8_t)*c;
	buckets = table + 4 + 2 * (size_t)table[2];
	hashes = buckets + table[0] - table[1];
	for (uint32_t i = buckets[hash % table[0]]; i; i = hashes[i] & 1 ? 0 : i + 1) {
		const char *rest = dsu_after(names + symbols[i].st_name, name);

		if (rest && !*rest && symbols[i].st_shndx != SHN_UNDEF)
			return (uint8_t *)(map->l_addr + symbols[i].st_value);
	}
	return NULL;
}

static void *find_next(const char *name)
{
	const struct link_map *map = _r_debug.r_map;
	void *found = NULL;

	while (map->l_ld != _DYNAMIC)
		map = map->l_next;
	while (!found && (map = map->l_next))
		found = dsu_find_function(map, name);
	return found;
}

void dsu_find_next_functions(void)
{
	if (dsu_next_functions[DSU_NEXT_SYSCALL])
		return;
	dsu_next_functions[DSU_NEXT_PRCTL] = find_next("prctl");
	dsu_next_functions[DSU_NEXT_DLOPEN] = find_next("dlopen");
	dsu_next_functions[DSU_NEXT_DLMOPEN] = find_next("dlmopen");
	dsu_next_functions[DSU_NEXT_SYSCALL] = find_next("syscall");
}

void dsu_observe_prctl(int option, long a, long b)
{
	dsu_find_next_functions();
	if (option == PR_SET_SECCOMP && a == SECCOMP_MODE_FILTER)
		dsu_heed_filter((const void *)b);
	else if (option == PR_SET_SECCOMP && a == SECCOMP_MODE_STRICT)
		dsu_stop_tracing("it has entered seccomp's strict mode");
	else if (option == PR_SET_TSC && a == PR_TSC_SIGSEGV)
		dsu_stop_tracing("it has forbidden reading the cycle counter");
}

void dsu_observe_syscall(long number, long a, long b, long c)
{
	dsu_find_next_functions();
	if (number == SYS_prctl)
		dsu_observe_prctl((int)a, b, c);
	else if (number == SYS_seccomp && (int)a == SECCOMP_SET_MODE_FILTER)
		dsu_observe_prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, c);
	/* libseccomp finds out whether there is such a call by giving it flags that it refuses. */
	else if (number == SYS_seccomp && (int)a == SECCOMP_SET_MODE_STRICT && !(int)b)
		dsu_observe_prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT, 0);
}

static void report_once(bool *reported, const char *reason)
{
	if (dsu_attach() && !__atomic_exchange_n(reported, true, __ATOMIC_RELAXED))
		dsu_report_untraced(reason);
}

void dsu_observe_dlopen(const char *path, int flags)
{
	static bool reported;

	dsu_find_next_functions();
	if (path && flags & RTLD_DEEPBIND && dsu_attach() && dsu_attach()->has_modules)
		report_once(
			&reported,
			"it loads a library with RTLD_DEEPBIND, whose calls go past the modules of -t");
}

void dsu_observe_dlmopen(Lmid_t space, const char *path, int flags)
{
	static bool reported;

	dsu_observe_dlopen(path, flags);
	if (space != LM_ID_BASE)
		report_once(&reported,
			    "it loads a library with dlmopen(), out of the tracer's reach");
}
