// SPDX-License-Identifier: MIT
/* Noticing the calls with which a program names a thread, or puts itself out of the tracer's reach. */
#include <link.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include "runtime.h"

/* x86_64.S calls each observer with its function's arguments, and then jumps through this table. */
#pragma GCC visibility push(hidden)
void *dsu_next_functions[DSU_NEXT_SETNAME + 1];
void dsu_observe_syscall(long number, long a, long b, long c);
void dsu_observe_prctl(int option, long a, long b);
void dsu_observe_dlopen(const char *path, int flags);
void dsu_observe_dlmopen(Lmid_t space, const char *path, int flags);
void dsu_observe_pthread_setname_np(pthread_t thread, const char *name);
#pragma GCC visibility pop

static int (*get_thread_clock)(pthread_t thread, clockid_t *clock);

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
	dsu_next_functions[DSU_NEXT_SETNAME] = find_next("pthread_setname_np");
	get_thread_clock = find_next("pthread_getcpuclockid");
	dsu_next_functions[DSU_NEXT_SYSCALL] = find_next("syscall");
}

/* The kernel cuts a name that is too long, whereas the C library refuses it. */
static void note_name(uint32_t thread, const char *name, bool may_cut)
{
	struct dsu_named_thread named = { .thread = thread };

	for (size_t length = 0;; length++) {
		bool is_full = length == sizeof(named.name) - 1;

		if (is_full && may_cut)
			break;
		if ((!length || !((uintptr_t)&name[length] % DSU_PAGE_SIZE)) &&
		    !dsu_probe_is_readable(&name[length]))
			return;
		if (!name[length])
			break;
		if (is_full)
			return;
		named.name[length] = name[length];
	}
	if (*named.name)
		dsu_emit_slowly(DSU_ID_THREAD_NAME, &named, sizeof(named));
}

void dsu_observe_pthread_setname_np(pthread_t thread, const char *name)
{
	clockid_t clock;

	dsu_find_next_functions();
	/* The kernel's number for a thread's clock is made from its id. */
	if (dsu_attach() && get_thread_clock && !get_thread_clock(thread, &clock))
		note_name(~(clock >> 3), name, false);
}

void dsu_observe_prctl(int option, long a, long b)
{
	dsu_find_next_functions();
	if (option == PR_SET_NAME && dsu_attach())
		note_name(dsu_syscall(SYS_gettid), (const char *)a, true);
	else if (option == PR_SET_SECCOMP && a == SECCOMP_MODE_FILTER)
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
