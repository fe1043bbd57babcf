// SPDX-License-Identifier: MIT
#include "mpi_groups.h"

#include <sched.h>
#include <dsutrace/module.h>

/* Of one communicator, for a program that never uses a tag twice. The others stay at 0. */
#define COUNTERS_MAX (128 * 1024)

int world_rank;
bool is_multithreaded;

static int keyval = MPI_KEYVAL_INVALID;
static bool is_locked;

/* A mutex would show in the trace as the program's. */
void lock_module(void)
{
	while (is_multithreaded && __atomic_test_and_set(&is_locked, __ATOMIC_ACQUIRE))
		sched_yield();
}

void unlock_module(void)
{
	__atomic_clear(&is_locked, __ATOMIC_RELEASE);
}

static uint64_t mix(uint64_t a, uint64_t b)
{
	return dsu_key_of(&(struct dsu_key){ a, b }, sizeof(struct dsu_key)).low;
}

static uint64_t hash_variable(const char *name)
{
	const char *text = getenv(name) ?: "";

	return dsu_key_of(text, strlen(text)).low;
}

uint32_t job_id(void)
{
	if (getenv("PMIX_NAMESPACE"))
		return hash_variable("PMIX_NAMESPACE");
	/* Only some of the ranks that an mpirun starts under Slurm are in a step. */
	return hash_variable("SLURM_JOB_ID");
}

uint32_t step_counter(struct communicator *comm, enum counter counter, uint64_t which, int step)
{
	struct dsu_key key = { counter, which };
	uintptr_t value = (uintptr_t)dsu_table_get(&comm->counters, key);

	/* The bit keeps it from being NULL. */
	if (value || comm->counters.count < COUNTERS_MAX)
		dsu_table_put(&comm->counters, key,
			      (void *)(uintptr_t)(BIT_ULL(32) | (uint32_t)(value + step)));
	return value;
}

struct communicator *hold_communicator(struct communicator *comm)
{
	__atomic_fetch_add(&comm->references, 1, __ATOMIC_RELAXED);
	return comm;
}

void release_communicator(struct communicator *comm)
{
	if (!comm || __atomic_sub_fetch(&comm->references, 1, __ATOMIC_ACQ_REL))
		return;
	dsu_table_free(&comm->counters, false);
	free(comm->peers);
	free(comm);
}

/* Makes the group's members the peers, and frees the group. */
static bool take_group(struct communicator *comm, MPI_Group group)
{
	__autofree int *ranks = NULL;
	MPI_Group world;

	PMPI(Group_size)(group, &comm->peer_count);
	free(comm->peers);
	comm->peers = malloc(comm->peer_count * sizeof(int));
	ranks = malloc(comm->peer_count * sizeof(int));
	if (ranks && comm->peers) {
		for (int i = 0; i < comm->peer_count; i++)
			ranks[i] = i;
		PMPI(Comm_group)(MPI_COMM_WORLD, &world);
		PMPI(Group_translate_ranks)(group, comm->peer_count, ranks, world, comm->peers);
		PMPI(Group_free)(&world);
		/* A sum, since the two sides of an intercommunicator see its groups swapped. */
		comm->members += dsu_key_of(comm->peers, comm->peer_count * sizeof(int)).low;
	}
	PMPI(Group_free)(&group);
	return ranks && comm->peers;
}

static struct communicator *describe(MPI_Comm handle)
{
	struct communicator *comm = calloc(1, sizeof(*comm));
	MPI_Group group;
	int is_inter;
	bool is_whole;

	if (!comm)
		return NULL;
	comm->references = 1;
	TAILQ_INIT(&comm->unnumbered);
	PMPI(Comm_rank)(handle, &comm->rank);
	PMPI(Comm_size)(handle, &comm->size);
	PMPI(Comm_test_inter)(handle, &is_inter);
	PMPI(Comm_group)(handle, &group);
	is_whole = take_group(comm, group);
	if (is_whole && is_inter) {
		PMPI(Comm_remote_group)(handle, &group);
		is_whole = take_group(comm, group);
	}
	comm->is_inter = is_inter;
	comm->id = mix(job_id(), comm->members);
	if (is_whole)
		return comm;
	release_communicator(comm);
	return NULL;
}

static bool exists(MPI_Comm handle)
{
	return keyval != MPI_KEYVAL_INVALID && handle && handle != MPI_COMM_NULL;
}

void attach_communicator(struct communicator *communicator, MPI_Comm handle)
{
	if (!communicator)
		return;

	uint32_t comm = communicator->id;
	int rank = communicator->rank, size = communicator->size;
	int remote_size = communicator->is_inter ? communicator->peer_count : 0;

	PMPI(Comm_set_attr)(handle, keyval, communicator);
	DSU_EMIT("communicator", comm, rank, size, remote_size, world_rank);
}

struct communicator *communicator_of(MPI_Comm handle)
{
	struct communicator *comm = NULL;
	int found = 0;

	if (!exists(handle))
		return NULL;
	lock_module();
	/* It is MPI_COMM_SELF, or comes from a call that is not wrapped. */
	if (PMPI(Comm_get_attr)(handle, keyval, &comm, &found) == MPI_SUCCESS && !found) {
		comm = describe(handle);
		attach_communicator(comm, handle);
	}
	unlock_module();
	return comm;
}

/* Those with the same members come from a parent in the same order on each of them. */
struct communicator *derive_communicator(MPI_Comm parent, MPI_Comm model)
{
	struct communicator *origin = communicator_of(parent);
	struct communicator *comm = origin && exists(model) ? describe(model) : NULL;

	if (!comm)
		return NULL;
	lock_module();
	comm->id = mix(mix(origin->id, comm->members),
		       step_counter(origin, CHILDREN, comm->members, 1));
	unlock_module();
	return comm;
}

/* MPI_COMM_NULL_COPY_FN may be a function of the library, which is not linked. */
static int do_not_copy(MPI_Comm handle, int key, void *context, void *comm, void *copy, int *copies)
{
	(void)handle, (void)key, (void)context, (void)comm, (void)copy;
	*copies = false;
	return MPI_SUCCESS;
}

static int forget(MPI_Comm handle, int key, void *comm, void *context)
{
	(void)handle, (void)key, (void)context;
	release_communicator(comm);
	return MPI_SUCCESS;
}

void start_communicators(void)
{
	struct communicator *world = describe(MPI_COMM_WORLD);
	int level;

	if (!world)
		return;
	PMPI(Query_thread)(&level);
	is_multithreaded = level == MPI_THREAD_MULTIPLE;
	PMPI(Comm_create_keyval)(do_not_copy, forget, &keyval, NULL);
	world_rank = world->rank;
	world->id = job_id();
	attach_communicator(world, MPI_COMM_WORLD);
}
