/* SPDX-License-Identifier: MIT */
/* record -t and -f: preloading the command, and answering its processes. */
#ifndef DSU_RECORD_INTERCEPTOR_H
#define DSU_RECORD_INTERCEPTOR_H

#include <stdio.h>
#include "functions/patcher.h"
#include "record/command.h"
#include "record/program.h"
#include "record/server.h"
#include "record/untraced.h"

struct dsu_interceptor {
	const struct dsu_record_plan *plan;
	struct dsu_process_commons commons;
	struct dsu_untraced untraced;
	/* The runtime, and then the modules. */
	dsu_library_paths libraries;
	/* This holds a struct dsu_inheritance. */
	dsu_bytes inheritance;
	char *scratch;
	struct dsu_request_server server;

	pthread_mutex_t processes_lock;
	DSU_VECTOR(struct dsu_process *) processes;
	pid_t first_pid;

	/* These are the slow thread's, while the server runs. */
	struct dsu_patcher patcher;
	size_t refused;
	FILE *refusals;
	bool missed_functions;
};

/* The recorder calls only these, so that it can be built without interception. */
struct dsu_interceptor_ops {
	/* Check what can be checked before anything has started. */
	struct dsu_error *(*prepare)(struct dsu_interceptor *interceptor,
				     const struct dsu_record_plan *plan);
	/* Sets the environment, so the command is the next and last program to be started. */
	struct dsu_error *(*start)(struct dsu_interceptor *interceptor,
				   const struct dsu_capture_header *header,
				   struct dsu_folder *folder, struct dsu_watcher *watcher,
				   uint64_t size_limit);
	/* Looks for processes that run untraced. */
	void (*tend)(struct dsu_interceptor *interceptor,
		     const struct dsu_descendants *descendants);
	/* Writes the flight recorder's blocks up to now, or else up to the last trigger of a process. */
	void (*dump)(struct dsu_interceptor *interceptor, bool up_to_now);
	bool (*is_full)(const struct dsu_interceptor *interceptor);
	/* Takes what the processes' rings hold. Those that still run go on untraced. */
	void (*detach)(struct dsu_interceptor *interceptor,
		       const struct dsu_recorded_command *command);
	/*
	 * Ends the captures. False if something has failed, which the user has been told.
	 * With @is_early a pattern that has matched nothing is no failure.
	 */
	bool (*finish)(struct dsu_interceptor *interceptor, bool is_early);
	/* Adds the names of all events that a process could have had. */
	bool (*add_names)(const struct dsu_interceptor *interceptor, dsu_strings *names);
	void (*summarise)(const struct dsu_interceptor *interceptor);
	void (*release)(struct dsu_interceptor *interceptor);
};

extern const struct dsu_interceptor_ops dsu_interceptor_ops;

/* These are the server's three functions, and the patcher's one, in answers.c. */
bool dsu_interceptor_answer_quickly(struct dsu_request_server *server,
				    const struct dsu_client *client);
void dsu_interceptor_answer_slowly(struct dsu_request_server *server,
				   const struct dsu_client *client);
void dsu_interceptor_beat(struct dsu_request_server *server);
void dsu_interceptor_refuse(struct dsu_patcher *patcher, const char *object, const char *function,
			    const char *reason);

#define DSU_REFUSALS_SAID 10

#endif
