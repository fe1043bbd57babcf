// SPDX-License-Identifier: MIT
#include "record/rank.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>
#include "base/file.h"
#include "base/table.h"
#include "capture/parts.h"
#include "record/folder.h"

/* A rank looks into so many of the others' folders, since a job may have thousands. */
#define RANKS_COMPARED 4
#define OFFSET_TRIES 10
/* The ranks cannot agree on a name with the time in it. */
#define DEFAULT_JOB_FOLDER "dsutrace-job"

/* The innermost first: mpirun may run under Slurm. */
static const struct launcher {
	const char *rank, *local_rank, *count, *local_count;
	/* Slurm gives a batch script a rank too, but only what srun starts is a step. */
	const char *sign;
} launchers[] = {
	{ "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_SIZE",
	  "OMPI_COMM_WORLD_LOCAL_SIZE", "OMPI_COMM_WORLD_RANK" },
	{ "PMI_RANK", "MPI_LOCALRANKID", "PMI_SIZE", "MPI_LOCALNRANKS", "MPI_LOCALRANKID" },
	{ "SLURM_PROCID", "SLURM_LOCALID", "SLURM_STEP_NUM_TASKS", "SLURM_NTASKS_PER_NODE",
	  "SLURM_STEP_ID" },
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

static uint64_t identify_job(void)
{
	static const char *const variables[] = { "PMIX_NAMESPACE", "SLURM_JOB_ID",
						 "SLURM_STEP_ID" };
	uint64_t id = 0;

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		const char *value = getenv(variables[i]);

		if (value)
			id = 3 * id + dsu_key_of(value, strlen(value)).low;
		/* Under mpirun, the step is that of its helper, which differs from host to host. */
		if (value && !i)
			break;
	}
	return id;
}

/* A folder with no manifest or no id in it may be one that a rank of ours is just making. */
static bool is_of_another_job(const struct dsu_rank *rank, const char *name)
{
	__autofree char *path = dsu_format("%s/%s/" DSU_MANIFEST_NAME, rank->job_folder, name);
	struct dsu_manifest manifest = { 0 };
	bool is_other;

	if (path)
		dsu_error_free(dsu_manifest_read(&manifest, path));
	is_other = manifest.job_id && manifest.job_id != rank->job_id;
	dsu_manifest_free(&manifest);
	return is_other;
}

/* The other ranks may have made their folders already; each refuses its own if that is in use. */
static struct dsu_error *require_only_ranks(const struct dsu_rank *rank)
{
	DIR *folder = opendir(rank->job_folder);
	struct dsu_error *err = NULL;
	int looked_at = 0;

	if (!folder)
		return NULL;
	for (const struct dirent *entry; !err && (entry = readdir(folder));) {
		if (dsu_is_dot_entry(entry->d_name))
			continue;
		if (dsu_rank_number(entry->d_name) < 0)
			err = dsu_fail(DSU_ERROR_INVALID,
				       "%s: holds %s, which is no rank's folder; name a new folder",
				       rank->job_folder, entry->d_name);
		else if (!rank->plan.overwrite && looked_at++ < RANKS_COMPARED &&
			 is_of_another_job(rank, entry->d_name))
			err = dsu_fail(
				DSU_ERROR_INVALID,
				"%s: holds another job's recording; name a new folder, or add "
				"--overwrite",
				rank->job_folder);
	}
	closedir(folder);
	return err;
}

/* A host has one kernel and one set of cards, but a simulator is its recorder's own. */
static struct dsu_error *leave_host_to_others(struct dsu_rank *rank)
{
	struct dsu_record_plan *plan = &rank->plan;
	const struct dsu_card_choice *first = plan->cards.count ? plan->cards.items : NULL;
	__autofree char *path = NULL;

	plan->lttng = (struct dsu_lttng_plan){ 0 };
	rank->leaves_cards = !first;
	dsu_vector_for_each(card, &plan->cards)
		rank->leaves_cards |= !card->simulated;
	if (!rank->leaves_cards)
		return NULL;
	if (!dsu_plan_intercepts(plan)) {
		plan->live = false;
		plan->triggers.count = 0;
	}
	/* The command may change its folder. A number or an address is no path, and stays. */
	path = first && !first->simulated ? realpath(first->text, NULL) : NULL;
	if (first && !first->simulated && setenv("DSU_DEVICE", path ?: first->text, 1))
		return dsu_no_memory();
	return NULL;
}

/* All ranks talk on one terminal. */
static void sign_messages(long number)
{
	static char signature[48];

	snprintf(signature, sizeof(signature), "dsutrace: rank%ld", number);
	program_invocation_short_name = signature;
	setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
}

struct dsu_error *dsu_rank_find(struct dsu_rank *rank, const struct dsu_record_plan *plan)
{
	*rank = (struct dsu_rank){ .plan = *plan };
	for (const struct launcher *launcher = launchers;
	     launcher < launchers + ARRAY_SIZE(launchers); launcher++) {
		long local;

		if (!getenv(launcher->sign) || !getenv(launcher->rank))
			continue;
		DSU_TRY(read_number(launcher->rank, &rank->number));
		DSU_TRY(read_number(launcher->local_rank, &local));
		DSU_TRY(read_number(launcher->count, &rank->count));
		DSU_TRY(read_number(launcher->local_count, &rank->local_count));
		rank->is_first_of_host = !local;
		rank->job_has_lttng = dsu_plan_has_lttng(&plan->lttng);
		sign_messages(rank->number);
		if (!plan->command && local)
			return dsu_fail(
				DSU_ERROR_USAGE,
				"another rank records this host; name a command after --, or "
				"start one rank on each host");
		rank->job_folder = plan->folder ?: DEFAULT_JOB_FOLDER;
		rank->job_id = identify_job();
		DSU_TRY(require_only_ranks(rank));
		rank->plan.folder = rank->folder =
			dsu_format("%s/rank%ld", rank->job_folder, rank->number);
		if (!rank->folder)
			return dsu_no_memory();
		return local ? leave_host_to_others(rank) : NULL;
	}
	if (plan->folder)
		return NULL;
	rank->plan.folder = rank->folder = dsu_folder_default_name();
	rank->plan.folder_is_new = true;
	return rank->folder ? NULL : dsu_no_memory();
}

/* Counts the ranks below @limit that have a recording in @job_folder. */
static uint64_t count_ranks(const char *job_folder, long limit)
{
	DIR *folder = opendir(job_folder);
	uint64_t count = 0;

	if (!folder)
		return 0;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		__autofree char *manifest = dsu_format("%s/" DSU_MANIFEST_NAME, entry->d_name);
		long rank = dsu_rank_number(entry->d_name);

		count += rank >= 0 && rank < limit && manifest &&
			 !faccessat(dirfd(folder), manifest, F_OK, 0);
	}
	closedir(folder);
	return count;
}

/*
 * Some ranks may run without a recorder. But if those in sight are just as many as this host has,
 * the other hosts are taken to write theirs to disks of their own.
 */
uint64_t dsu_rank_count_recordings(const struct dsu_rank *rank)
{
	uint64_t in_sight = count_ranks(rank->job_folder, rank->count ?: LONG_MAX);

	return in_sight == (uint64_t)rank->local_count ? MAX((uint64_t)rank->count, in_sight) :
							 in_sight;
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

/* The tightest of a few readings, as LTTng does it. */
int64_t dsu_measure_epoch_offset(void)
{
	int64_t offset = 0, tightest = INT64_MAX;

	for (int i = 0; i < OFFSET_TRIES; i++) {
		int64_t before = dsu_now_ns(), wall = dsu_clock_ns(CLOCK_REALTIME);
		int64_t width = dsu_now_ns() - before;

		if (width < tightest) {
			tightest = width;
			offset = wall - before - width / 2;
		}
	}
	return offset;
}
