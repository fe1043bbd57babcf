// SPDX-License-Identifier: MIT
/* What picolibc asks of a system. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/lock.h>
#include <unistd.h>
#include "runtime.h"

static int put(char character, FILE *file)
{
	(void)file;
	fw_register_write(SIM_REG_CONSOLE, character);
	return (unsigned char)character;
}

static int get(FILE *file)
{
	(void)file;
	return _FDEV_EOF;
}

/* NOLINTNEXTLINE(cert-fio38-c,misc-non-copyable-objects): picolibc wants it so */
static FILE console = FDEV_SETUP_STREAM(put, get, NULL, _FDEV_SETUP_RW);
FILE *const stdin = &console, *const stdout = &console, *const stderr = &console;

void _exit(int status)
{
	for (;;)
		fw_register_write(SIM_REG_EXIT, status);
}

/* Without a frame, so that the fault names the caller. */
__attribute__((weak, naked)) void abort(void)
{
	__asm__("ebreak");
}

extern char __heap_start[];
static char *heap_top, *heap_end;

void fw_heap_init(uintptr_t end)
{
	heap_top = __heap_start;
	heap_end = (char *)end;
	/* The linker has left room for the stacks of 17 cores, and there can be more. */
	if (heap_end < heap_top)
		__builtin_trap();
}

void *sbrk(ptrdiff_t more)
{
	if (more > heap_end - heap_top || more < __heap_start - heap_top) {
		errno = ENOMEM;
		return (void *)-1;
	}
	heap_top += more;
	return heap_top - more;
}

struct __lock {
	struct fw_mutex mutex;
	/* The address of a thread's errno stands for the thread. */
	const int *owner;
	unsigned depth;
};

struct __lock __lock___libc_recursive_mutex;

void __retarget_lock_acquire_recursive(struct __lock *lock)
{
	if (lock->owner != &errno)
		fw_lock(&lock->mutex);
	lock->owner = &errno;
	lock->depth++;
}

void __retarget_lock_release_recursive(struct __lock *lock)
{
	if (--lock->depth)
		return;
	lock->owner = NULL;
	fw_unlock(&lock->mutex);
}
