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
		uint8_t *function = map->l_ld ? dsu_find_function(map, "execve") : NULL;
		uint8_t *instruction = function ? dsu_find_system_call(function, SYS_execve) : NULL;

		if (instruction && divert(instruction))
			return;
	}
	dsu_report_untraced(
		"its code may not be changed, so the programs that it starts can escape");
}

long dsu_exec_syscall(long number, long a, long b, long c, long d, long e)
{
	if (number == SYS_execve)
		return execute_path((void *)a, (void *)b, (void *)c);
	return dsu_execute((int)a, (void *)b, (void *)c, (void *)d, (int)e);
}
