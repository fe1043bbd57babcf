/* SPDX-License-Identifier: MIT */
/* Finding the processes that should have been traced and were not. Each becomes a dsu:untraced. */
#ifndef DSU_RECORD_UNTRACED_H
#define DSU_RECORD_UNTRACED_H

#include "record/descendants.h"
#include "record/process.h"

struct dsu_untraced {
	struct dsu_process_commons *commons;
	/* The processes report to this memory, which they get through @family_fd. */
	struct dsu_family *family;
	int family_fd;
	/* This is atomic. */
	uint64_t count;

	/* The rest is the main thread's. A suspect came between the two samples of its sighting. */
	struct dsu_sighting {
		uint64_t key;
		struct dsu_capture_sample before, after;
	} sightings[DSU_SUSPECTS];
	struct dsu_capture_sample last_look;
	/* This holds the ids of the suspects so far. */
	struct dsu_table reported;
	/* This holds how often each running program has been found without the tracer. */
	struct dsu_table strikes;
};

struct dsu_error *dsu_untraced_init(struct dsu_untraced *untraced,
				    struct dsu_process_commons *commons);
/* Any thread may call this. @program is NULL for the one that @pid runs now. */
void dsu_untraced_note(struct dsu_untraced *untraced, pid_t pid, const char *program,
		       const char *reason);
/* Notes the suspects that have had the time to turn up; with @all, the others too. */
void dsu_untraced_take_suspects(struct dsu_untraced *untraced, bool all);
/* Finds the programs that were executed behind the C library's back, as Go does it. */
void dsu_untraced_search(struct dsu_untraced *untraced, const struct dsu_descendants *descendants,
			 bool (*is_attached)(pid_t pid, void *context), void *context);
/* Whether @pid has the tracer in its memory, or may yet get it. */
bool dsu_may_be_loading_tracer(pid_t pid);
void dsu_untraced_summarise(const struct dsu_untraced *untraced);
void dsu_untraced_free(struct dsu_untraced *untraced);

#endif
