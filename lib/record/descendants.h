/* SPDX-License-Identifier: MIT */
/* The processes that the command has started, however far they have detached themselves. */
#ifndef DSU_RECORD_DESCENDANTS_H
#define DSU_RECORD_DESCENDANTS_H

#include <sys/types.h>
#include "base/error.h"
#include "base/table.h"
#include "base/vector.h"

/* This is what /proc/PID/stat says of a process. */
struct dsu_process_status {
	char name[64];
	bool has_ended;
	pid_t parent, group;
	/* Signal N has bit N - 1. */
	uint64_t ignored_signals;
	char *arguments, *arguments_end;
};

/* False if there is no such process. */
bool dsu_process_status(pid_t pid, struct dsu_process_status *status);
/* A forked helper calls this, so that whoever signals the recorder by name does not hit it. */
void dsu_process_rename(const char *name);

/* All zeroes is one that follows nobody. */
struct dsu_descendants {
	bool is_following;
	/* Every process of the last scan is here, so that only new ones have to be looked at. */
	struct dsu_table known;
	/* The command is among them, and so are those that have ended and wait to be reaped. */
	DSU_VECTOR(pid_t) pids;
};

/* From now on orphans become our children, and every new child of ours is a descendant. */
struct dsu_error *dsu_descendants_follow(struct dsu_descendants *descendants);
/* Brings the list up to date, and reaps our ended children but @command. It misses none alive. */
void dsu_descendants_scan(struct dsu_descendants *descendants, pid_t command);
void dsu_descendants_free(struct dsu_descendants *descendants);

#endif
