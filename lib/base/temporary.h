/* SPDX-License-Identifier: MIT */
/* Temporary files and folders, which go also when a signal ends the program. */
#ifndef DSU_BASE_TEMPORARY_H
#define DSU_BASE_TEMPORARY_H

#include <signal.h>
#include "base/base.h"

/*
 * Remove what is registered when a signal ends this program, unless that signal is ignored or
 * handled already. A crash for want of memory or of room on a disk, which is how some libraries
 * report that, becomes a message and status 1, and a write beyond the size limit fails with EFBIG.
 */
void dsu_clean_up_on_signals(void);

/* Gives false if memory is short. */
bool dsu_register_temporary(const char *path);
void dsu_forget_temporary(const char *path);

/* For a library's @object that cannot be freed after a failure: it stays reachable until the exit. */
void dsu_abandon(const void *object);

/* Whether little more memory can be had, which is then the likely cause of a library's failure. */
bool dsu_memory_is_short(void);

/* Like rm -r. It also forgets @path as a temporary. */
void dsu_remove_tree(const char *path);

/* Block all signals in this thread, and give the mask for dsu_restore_signals(). */
sigset_t dsu_hold_signals(void);
void dsu_restore_signals(const sigset_t *mask);

#endif
