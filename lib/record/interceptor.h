/* SPDX-License-Identifier: MIT */
/* record -t and -f: preloading the command, and answering its processes from a thread of ours. */
#ifndef DSU_RECORD_INTERCEPTOR_H
#define DSU_RECORD_INTERCEPTOR_H

#include <stdio.h>
#include "functions/patcher.h"
#include "record/plan.h"
#include "record/process.h"
#include "record/program.h"

/* All zeroes is one that has nothing to do. */
struct dsu_interceptor {
	const struct dsu_record_plan *plan;
	struct dsu_process_commons commons;
	struct dsu_patcher patcher;
	/* The runtime, and then the modules. */
	dsu_library_paths libraries;
	char *scratch;
	int listener;
	bool listens, serves;
	pthread_t server;

	/* The server's, while it runs. */
	DSU_VECTOR(struct dsu_process *) processes;
	size_t refused;
	FILE *refusals;
};

/* Check what can be checked before anything has started. */
struct dsu_error *dsu_interceptor_prepare(struct dsu_interceptor *interceptor,
					  const struct dsu_record_plan *plan);
/* Sets the environment, so the command is the next and last program to be started. */
struct dsu_error *dsu_interceptor_start(struct dsu_interceptor *interceptor,
					const struct dsu_capture_header *header);
bool dsu_interceptor_is_full(const struct dsu_interceptor *interceptor);
/* Close the captures. False if something has failed, which the user has been told. */
bool dsu_interceptor_stop(struct dsu_interceptor *interceptor);
void dsu_interceptor_summarise(const struct dsu_interceptor *interceptor);
void dsu_interceptor_free(struct dsu_interceptor *interceptor);

#endif
