// SPDX-License-Identifier: MIT
/* Leading each way in which the C library can execute a program to dsu_execute(). */
#include <fcntl.h>
#include <link.h>
#include <unistd.h>
#include "runtime.h"

static int execute_path(const char *path, char *const argv[], char *const environment[])
{
	return dsu_execute(AT_FDCWD, path, argv, environment, 0);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int execveat(int folder, const char *path, char *const argv[], char *const environment[], int flags)
{
	return dsu_execute(folder, path, argv, environment, flags);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int fexecve(int fd, char *const argv[], char *const environment[])
{
	if (fd >= 0)
		return dsu_execute(fd, "", argv, environment, AT_EMPTY_PATH);
	errno = EINVAL;
	return -1;
}

/* dlsym() would give the first wrapper instead. Gives NULL if @map does not define @name. */
static uint8_t *find_function(const struct link_map *map, const char *name)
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

static bool divert(uint8_t *instruction)
{
	uintptr_t page = (uintptr_t)instruction & -(uintptr_t)DSU_PAGE_SIZE;
	size_t size = (uintptr_t)instruction + DSU_FAR_JUMP_SIZE - page;

	if (dsu_syscall(SYS_mprotect, page, size, PROT_READ | PROT_WRITE | PROT_EXEC))
		return false;
	dsu_write_far_jump(instruction, execute_path);
	dsu_syscall(SYS_mprotect, page, size, PROT_READ | PROT_EXEC);
	return true;
}

/* system(), popen(), posix_spawn() and execvp() call execve() directly, so a wrapper is no use. */
void dsu_follow_execs(void)
{
	for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
		uint8_t *function = map->l_ld ? find_function(map, "execve") : NULL;
		uint8_t *instruction = function ? dsu_find_system_call(function, SYS_execve) : NULL;

		if (instruction && divert(instruction))
			return;
	}
	dsu_report_untraced(
		"its code may not be changed, so the programs that it starts can escape");
}

/* x86_64.S has syscall(), which jumps to one of these two, so that it adds no frame. */
#pragma GCC visibility push(hidden)
typedef long system_call(long number, long a, long b, long c, long d, long e, long f);
system_call dsu_exec_syscall;
static system_call call_after_search;
system_call *dsu_next_syscall = call_after_search;
#pragma GCC visibility pop

long dsu_exec_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	(void)f;
	if (number == SYS_execve)
		return execute_path((void *)a, (void *)b, (void *)c);
	return dsu_execute((int)a, (void *)b, (void *)c, (void *)d, (int)e);
}

void dsu_find_next_syscall(void)
{
	const struct link_map *map = _r_debug.r_map;
	uint8_t *found = NULL;

	while (map->l_ld != _DYNAMIC)
		map = map->l_next;
	while (!found && (map = map->l_next))
		found = find_function(map, "syscall");
	dsu_next_syscall = (system_call *)found;
}

static long call_after_search(long number, long a, long b, long c, long d, long e, long f)
{
	dsu_find_next_syscall();
	/* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): the C library comes after us. */
	return dsu_next_syscall(number, a, b, c, d, e, f);
}
