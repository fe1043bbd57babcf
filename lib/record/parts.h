/* SPDX-License-Identifier: MIT */
/*
 * What the program hands the recorder. The recording side knows nothing of the reading side, and a
 * small build has neither LTTng nor interception.
 */
#ifndef DSU_RECORD_PARTS_H
#define DSU_RECORD_PARTS_H

#include "base/error.h"
#include "base/vector.h"
#include "catalog/catalog.h"

/* This is one look at the events that have come lately. */
struct dsu_look {
	/* Each is a capture of a card or of a process. */
	const char *const *paths;
	size_t count;
	bool prints, as_json;
	/* The first event that matches one of these is wanted; NULL if none is. */
	const dsu_strings *triggers;
	/* Printed times count from here. The first event that is ever seen sets it. */
	struct dsu_look_origin {
		bool is_set;
		int64_t ts;
	} * origin;

	/* This says why standard output has failed, if it has. */
	int errnum;
	bool has_trigger;
	struct dsu_trigger_event {
		/* This is the index of its capture among the paths. */
		size_t capture;
		uint16_t epoch;
		uint64_t time;
		char name[2 * DSU_NAME_MAX + 2];
	} trigger;
};

struct dsu_reader_ops {
	struct dsu_error *(*look)(struct dsu_look *look);
	/* This adds the names of the events that a reader makes itself. False if memory is short. */
	bool (*add_note_names)(dsu_strings *names);
	/* This fails unless each of @globs matches an event that the traces in @folder declare. */
	struct dsu_error *(*require_events)(const char *folder, const dsu_strings *globs,
					    const char *what, const char *option);
};

struct dsu_recorder_parts {
	const struct dsu_reader_ops *reader;
	/* Without one of these, a plan that needs it is refused. */
	const struct dsu_lttng_ops *lttng;
	const struct dsu_interceptor_ops *interceptor;
	/* The program has the command view. */
	bool has_viewer;
};

#endif
