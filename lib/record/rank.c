// SPDX-License-Identifier: MIT
#include "record/rank.h"

#include <dirent.h>
#include "base/file.h"
#include "base/table.h"

/* The innermost first: mpirun may run under Slurm. */
static const struct launcher {
	const char *rank, *local_rank;
	/* Slurm gives a batch script a rank too, but only what srun starts is a step. */
	const char *sign;
} launchers[] = {
	{ "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_RANK" },
	{ "PMI_RANK", "MPI_LOCALRANKID", "MPI_LOCALRANKID" },
	{ "SLURM_PROCID", "SLURM_LOCALID", "SLURM_STEP_ID" },
};

static struct dsu_error *read_number(const char *variable, long *number)
{
	const char *text = getenv(variable) ?: "0";
	char *end;

	*number = strtol(text, &end, 10);
	if (end == text || *end || *number < 0)
		return dsu_fail(DSU_ERROR_INVALID, "%s: '%s' is no rank; unset it", variable, text);
	return NULL;
}

static int is_no_rank(const struct dirent *entry)
{
	return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
	       strncmp(entry->d_name, "rank", strlen("rank")) != 0;
}

/* The other ranks may have made their folders already; each refuses its own if that is in use. */
static struct dsu_error *require_only_ranks(const char *folder)
{
	struct dirent **entries = NULL;
	int count = scandir(folder, &entries, is_no_rank, NULL);

	for (int i = 0; i < count; i++)
		free(entries[i]);
	free(entries);
	return count > 0 ? dsu_require_unused_folder(folder) : NULL;
}

struct dsu_error *dsu_rank_find(struct dsu_rank *rank, const char *job_folder)
{
	*rank = (struct dsu_rank){ 0 };
	for (const struct launcher *launcher = launchers;
	     launcher < launchers + ARRAY_SIZE(launchers); launcher++) {
		long local;

		if (!getenv(launcher->sign) || !getenv(launcher->rank))
			continue;
		DSU_TRY(read_number(launcher->rank, &rank->number));
		DSU_TRY(read_number(launcher->local_rank, &local));
		DSU_TRY(require_only_ranks(job_folder));
		rank->is_guest = local;
		rank->job_folder = job_folder;
		rank->folder = dsu_format("%s/rank%ld", job_folder, rank->number);
		return rank->folder ? NULL : dsu_no_memory();
	}
	return NULL;
}

void dsu_identify_clock(uint8_t id[16])
{
	/* "monotonic SECONDS NANOSECONDS" */
	__autofree char *offset = dsu_read_line("/proc/self", "timens_offsets");
	struct dsu_key hash;

	if (!offset || !strpbrk(offset, "123456789"))
		return;
	hash = dsu_key_of(offset, strlen(offset));
	for (int i = 0; i < 8; i++)
		id[i] ^= hash.low >> 8 * i;
}
