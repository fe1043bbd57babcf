/* SPDX-License-Identifier: MIT */
/* A recording's manifest, as docs/capture-format.md describes it: the parts that must be there. */
#ifndef DSU_CAPTURE_MANIFEST_H
#define DSU_CAPTURE_MANIFEST_H

#include <pthread.h>
#include "base/error.h"
#include "base/table.h"
#include "base/vector.h"

#define DSU_MANIFEST_NAME "dsutrace.manifest"
/* Every file and folder of a recording has these modes, because a trace holds others' secrets. */
#define DSU_RECORDING_FILE_MODE 0600
#define DSU_RECORDING_FOLDER_MODE 0700

struct dsu_part {
	/* The name is a path below the recording's folder. */
	char *name;
	enum {
		/* The part has begun, and nothing more is known. */
		DSU_PART_OPEN,
		/* Each file of a folder is a part of its own. */
		DSU_PART_FOLDER,
		DSU_PART_CAPTURE,
		/* A file of another tracer has no checksums inside, so the manifest has one. */
		DSU_PART_FILE,
	} kind;
	uint64_t size, events, lost, sum;
};

struct dsu_manifest {
	/* This tells the recording from all others, even while it is written. An unknown id is 0. */
	uint64_t id;
	DSU_VECTOR(struct dsu_part) parts;
	struct dsu_table index_by_name;
	/* These are the recorder's messages about what it could not record. */
	DSU_VECTOR(char *) faults;
	/* It is one rank's share of a job that has so many recordings. An unknown id is 0. */
	bool is_rank;
	uint64_t rank, job_id, job_recordings;
	bool is_sealed;
};

/* Whatever can be understood is read. The caller frees @manifest, also after a failure. */
struct dsu_error *dsu_manifest_read(struct dsu_manifest *manifest, const char *path);
void dsu_manifest_free(struct dsu_manifest *manifest);
/* Gives NULL if the manifest has no such part. */
struct dsu_part *dsu_manifest_find(const struct dsu_manifest *manifest, const char *name);
/* Fills in the size and the checksum of the file at @path. */
struct dsu_error *dsu_part_measure(struct dsu_part *part, const char *path);

/* Any thread may append. The first failure is kept, and leaves the manifest unsealed. */
struct dsu_manifest_writer {
	pthread_mutex_t lock;
	int fd, errnum;
	dsu_bytes text;
};

/* Gives 0 or an errno, which is EEXIST if the folder has a manifest already. */
int dsu_manifest_create(struct dsu_manifest_writer *writer, int folder);
void dsu_manifest_begin_part(struct dsu_manifest_writer *writer, const char *name);
void dsu_manifest_end_part(struct dsu_manifest_writer *writer, const struct dsu_part *part);
void dsu_manifest_add_fault(struct dsu_manifest_writer *writer, const char *message);
void dsu_manifest_add_rank(struct dsu_manifest_writer *writer, uint64_t rank, uint64_t job_id);
void dsu_manifest_add_job(struct dsu_manifest_writer *writer, uint64_t recordings);
/* Gives 0, or the errno of the first failure. */
int dsu_manifest_seal(struct dsu_manifest_writer *writer);
void dsu_manifest_close(struct dsu_manifest_writer *writer);

#endif
