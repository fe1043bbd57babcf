/* SPDX-License-Identifier: MIT */
/* Telling the files that recordings and traces consist of from all others. */
#ifndef DSU_INPUT_TRACE_FILES_H
#define DSU_INPUT_TRACE_FILES_H

#include "base/base.h"

/* A folder whose name begins so holds a result that is not whole yet. Readers leave it out. */
#define DSU_STAGING_PREFIX ".dsutrace-unfinished-"

/* This empty file marks the top folder of a merged trace. */
#define DSU_MERGED_MARK ".dsutrace-merged"

bool dsu_is_named_as_capture(const char *path);
bool dsu_looks_like_trace_dat(const char *path);

/* Whether a file of this @name in a folder of CTF is a stream. */
static inline bool dsu_is_named_as_stream(const char *name)
{
	return name[0] != '.' && strcmp(name, "metadata") != 0;
}

/* Whether a file at @path, which need not exist, belongs to a trace by its name or by its folder. */
bool dsu_is_placed_as_trace_file(const char *path);
/* The same, or by how it begins, as a hard link from elsewhere does. */
bool dsu_is_trace_file(const char *path);

/* Whether @folder is a recording, a job, a merged trace, an LTTng session or a folder of CTF. */
bool dsu_is_trace_folder(const char *folder);
/* Whether @folder has a metadata file. */
bool dsu_holds_ctf(const char *folder);

/* Gives the last "rankN/" in @path, and its length; "" if there is none. */
const char *dsu_rank_prefix(const char *path, int *length);

#endif
