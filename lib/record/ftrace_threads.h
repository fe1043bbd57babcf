/* SPDX-License-Identifier: MIT */
/* An event of ftrace has only its thread's id. This keeps each thread's process and name. */
#ifndef DSU_RECORD_FTRACE_THREADS_H
#define DSU_RECORD_FTRACE_THREADS_H

#include "record/ftrace_file.h"
#include "record/ftrace_instance.h"
#include "record/ftrace_page.h"

struct dsu_ftrace_threads;

/* Only there does /proc have the ids that the kernel's events have. */
bool dsu_in_first_pid_namespace(void);

/*
 * This switches the instance of threads on, and writes those that exist. It borrows @page whenever it
 * is called. The caller closes *@out, also after a failure; later failures go to @output.
 */
struct dsu_error *dsu_ftrace_threads_open(const struct dsu_ftrace_instances *instances,
					  unsigned int cpus, struct dsu_ftrace_page *page,
					  struct dsu_ftrace_output *output,
					  struct dsu_ftrace_threads **out);
/* This learns of the births, names and ends up to @until. The memory for them is bounded. */
void dsu_ftrace_threads_follow(struct dsu_ftrace_threads *threads, int64_t until);
/* This writes what has been learnt, as far as the files stay within @size_limit. */
void dsu_ftrace_threads_write(struct dsu_ftrace_threads *threads, uint64_t size_limit);
/* Gives whether some threads may have a wrong name or none, since news of them was lost. */
bool dsu_ftrace_threads_were_missed(const struct dsu_ftrace_threads *threads);
/* @threads may be NULL. */
void dsu_ftrace_threads_close(struct dsu_ftrace_threads *threads);

#endif
