/* SPDX-License-Identifier: MIT */
/*
 * Where a command's result goes. It is written into a hidden folder beside its place, and moved
 * there only when it is whole. It never replaces an input or a part of a trace, and nobody can read
 * it who cannot read the traces among the inputs.
 */
#ifndef DSU_REPORT_DESTINATION_H
#define DSU_REPORT_DESTINATION_H

#include <sys/types.h>
#include "base/error.h"
#include "base/vector.h"

enum dsu_destination_kind {
	/* In a folder that exists. A device, a pipe or /dev/stdout is written directly. */
	DSU_TO_FILE,
	/* A file, and whatever is written beside it. Missing folders are made. */
	DSU_TO_FILES,
	/* A new or empty folder. Missing folders are made. */
	DSU_TO_FOLDER,
};

struct dsu_destination {
	/* What the caller writes to. A folder exists already, and a file does not. */
	char *path;

	const char *name;
	/* The name, with its symbolic links followed. */
	char *target;
	/* All that lies in the staging folder, which is NULL for direct writing, moves into folder. */
	char *staging, *folder;
	/* The permissions that the result may have. */
	mode_t allowed;
};

/* @inputs are files and folders. The caller closes @self, also after a failure. */
struct dsu_error *dsu_destination_open(struct dsu_destination *self, const char *name,
				       enum dsu_destination_kind kind, const dsu_strings *inputs);
/*
 * Put the result in its place, or discard it if @err is not NULL. Takes @err over, and gives the
 * outcome in words that name the result as the user did. It may be called on all zeroes.
 */
struct dsu_error *dsu_destination_close(struct dsu_destination *self, struct dsu_error *err);

/* All of the above, for a file that holds @text and that only its owner can read. */
struct dsu_error *dsu_save_private_file(const char *name, const char *text);

/* Only refuse a @name that is one of @inputs or part of a trace, for a file that is read as it grows. */
struct dsu_error *dsu_require_harmless_output(const char *name, const dsu_strings *inputs);

/* Whether the descriptor @fd leads to one of @inputs or to a part of a trace. */
bool dsu_is_harmful_descriptor(int fd, const dsu_strings *inputs);

#endif
