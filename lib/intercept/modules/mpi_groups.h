/* SPDX-License-Identifier: MIT */
/* What is known of communicators. All ranks give one the same id, without a word between them. */
#ifndef DSU_MPI_GROUPS_H
#define DSU_MPI_GROUPS_H

#include <sys/queue.h>
#include "base/table.h"
#include "mpi_library.h"

struct communicator {
	uint32_t id;
	bool is_inter;
	int rank, size;
	/* The ranks in MPI_COMM_WORLD of those that it sends to: of an intercommunicator, the others. */
	int peer_count, *peers;
	/* Stands for who they all are. */
	uint64_t members;
	/* Atomic. Requests may outlive its handle. */
	unsigned int references;
	uint32_t collectives;
	/* Under the lock. */
	struct dsu_table counters;
	TAILQ_HEAD(, transfer) unnumbered;
};

enum counter {
	SENT,
	RECEIVED,
	CHILDREN
};

extern int world_rank;
/* Whether several threads may be in MPI at once. */
extern bool is_multithreaded;

/* For all that the module keeps. */
void lock_module(void);
void unlock_module(void);

/* The id of MPI_COMM_WORLD, which is known before MPI is initialised. */
uint32_t job_id(void);
void start_communicators(void);

/* NULL if there is no such communicator, or memory is short. */
struct communicator *communicator_of(MPI_Comm handle);
/* A new one, that the members of @model have made from @parent. Both may be MPI_COMM_NULL. */
struct communicator *derive_communicator(MPI_Comm parent, MPI_Comm model);
/* Takes @comm, which may be NULL, over. */
void attach_communicator(struct communicator *comm, MPI_Comm handle);
struct communicator *hold_communicator(struct communicator *comm);
void release_communicator(struct communicator *comm);

/* Under the lock. Gives the counter's value before it changes by @step. */
uint32_t step_counter(struct communicator *comm, enum counter counter, uint64_t which, int step);

static inline uint32_t id_of(const struct communicator *comm)
{
	return comm ? comm->id : 0;
}

/* Negative for MPI_PROC_NULL, for a wildcard, and for a process of another job. */
static inline int world_rank_of(const struct communicator *comm, int peer)
{
	return comm && peer >= 0 && peer < comm->peer_count ? comm->peers[peer] : -1;
}

#endif
