/* SPDX-License-Identifier: MIT */
/* The host's processes, for the formats that group threads by them. */
#ifndef DSU_EXPORT_PROCESSES_H
#define DSU_EXPORT_PROCESSES_H

#include "model/model.h"

/* Each host has so many ids: more than Linux has, and than Chrome's format needs for our own rows. */
#define DSU_HOST_IDS (1U << 24)

/* A process is a lifetime too. */
struct dsu_process {
	/* Processes are numbered from 0 as they are met. */
	uint32_t index;
	/* It is DSU_HOST_IDS higher on each further host. */
	uint32_t pid;
	/* An earlier process has had the same. */
	bool reuses_pid;
	/* This is NULL until there is one. */
	char *name;
	/* The first thread that the process has had a track for gives the name, unless its leader does. */
	bool is_named_by_leader, has_leader;
	uint32_t first_thread;
};

/* All zeroes is an empty set. */
struct dsu_processes {
	DSU_VECTOR(struct dsu_process *) all;
	struct dsu_table by_pid, by_leader;
};

/* This gives the process of a host's thread, which it adds if need be; NULL if memory is short. */
struct dsu_process *dsu_process_of(struct dsu_processes *processes, struct dsu_model *model,
				   const struct dsu_thread *thread);
/* This names @process as its @thread now suggests, and gives whether the name has changed. */
bool dsu_process_take_name(struct dsu_process *process, struct dsu_model *model,
			   const struct dsu_thread *thread);
void dsu_processes_free(struct dsu_processes *processes);

/* The id 0 is the idle thread on every host. */
static inline uint32_t dsu_id_on_host(const struct dsu_source *source, uint32_t id)
{
	return id ? id + dsu_source_host(source) * DSU_HOST_IDS : 0;
}

#endif
