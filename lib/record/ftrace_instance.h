/* SPDX-License-Identifier: MIT */
/* What a recorder owns in tracefs: two instances and a group of kprobes, which never outlive it. */
#ifndef DSU_RECORD_FTRACE_INSTANCE_H
#define DSU_RECORD_FTRACE_INSTANCE_H

#include <tracefs.h>
#include "base/error.h"

/* All zeroes is one that has not been made. */
struct dsu_ftrace_instances {
	/* This names the first instance, and the group of kprobes. */
	char name[40];
	/* The first has the user's events, and the second those that give threads their names. */
	struct tracefs_instance *events, *threads;
	/* While there is a guardian, it shares a lock on @lock with us, and waits on the socket. */
	pid_t guardian;
	int lock, socket;
};

/*
 * Both instances are switched off, and have the monotonic clock. What dead recorders have left is
 * removed first. The caller removes @instances, also after a failure.
 */
struct dsu_error *dsu_ftrace_make_instances(struct dsu_ftrace_instances *instances);
/* Each file in them must have been closed. */
struct dsu_error *dsu_ftrace_remove_instances(struct dsu_ftrace_instances *instances);

/* This says why @file of @instance has failed, and what to do about it. */
struct dsu_error *dsu_ftrace_failure(struct tracefs_instance *instance, const char *file,
				     int errnum);
struct dsu_error *dsu_ftrace_set(struct tracefs_instance *instance, const char *file,
				 const char *value);
/* Opens per_cpu/cpu@cpu/@file for reading without blocking. No child inherits *@fd. */
struct dsu_error *dsu_ftrace_open_cpu_file(struct tracefs_instance *instance, unsigned int cpu,
					   const char *file, int *fd);
/*
 * There are a few files for each CPU, which could use up the usual limit, and the command must
 * inherit that limit as it is. So this moves @fd beyond it, once half is used. Gives the new number.
 */
int dsu_ftrace_make_room(int fd);

#endif
