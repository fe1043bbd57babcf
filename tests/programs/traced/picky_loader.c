// SPDX-License-Identifier: MIT
/* This stands for a dynamic loader that cannot load glibc's libraries. It runs no program. */
#include <sys/syscall.h>

void look_at(char **stack);

__asm__(".globl _start\n"
	"_start: mov %rsp, %rdi\n"
	"call look_at");

void look_at(char **stack)
{
	long status = 0;

	for (char **variable = stack + (long)stack[0] + 2; *variable; variable++) {
		const char *wanted = "LD_PRELOAD=", *at = *variable;

		while (*wanted && *wanted == *at)
			wanted++, at++;
		if (!*wanted)
			status = 127;
	}
	__asm__ volatile("syscall" : : "a"(SYS_exit), "D"(status));
}
