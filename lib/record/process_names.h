/* SPDX-License-Identifier: MIT */
/* The names that a traced process has given its threads, which a flight recorder's dump must repeat. */
#ifndef DSU_RECORD_PROCESS_NAMES_H
#define DSU_RECORD_PROCESS_NAMES_H

#include "base/table.h"
#include "intercept/protocol.h"

/* All zeroes is a process without names. */
struct dsu_process_names {
	struct dsu_table by_thread;
	/* Notes up to this time may have been left out, and no later dump reaches back before it. */
	uint64_t settled_until;
	/* After so many more threads, those that have long ended are dropped. */
	size_t until_sweep;
};

static inline uint32_t dsu_name_record_size(const struct dsu_named_thread *named)
{
	return sizeof(named->thread) + strlen(named->name) + 1;
}

/*
 * An empty name says that the thread has ended. This gives whether the capture needs a note, which
 * it does not for the end of a thread without a name.
 */
bool dsu_process_names_take(struct dsu_process_names *names, const struct dsu_named_thread *named,
			    uint64_t time);
/* This gives the name that is to be repeated before the thread's events from @time on, or NULL. */
const struct dsu_named_thread *dsu_process_names_due(struct dsu_process_names *names,
						     uint32_t thread, uint64_t time);
void dsu_process_names_free(struct dsu_process_names *names);

#endif
