// SPDX-License-Identifier: MIT
/* Holding the recordings among a timeline's inputs to their manifests. */
#include "timeline/timeline.h"

#include <inttypes.h>
#include <libgen.h>
#include <sys/stat.h>
#include "base/file.h"
#include "capture/parts.h"

void dsu_timeline_add_manifest(struct dsu_timeline *timeline, const char *path, bool in_subfolder)
{
	struct dsu_found_manifest found = { dsu_timeline_own(timeline, strdup(path)),
					    in_subfolder };

	timeline->out_of_memory |= found.path && !dsu_vector_push(&timeline->manifests, found);
}

static bool list_captures(const struct dsu_timeline *timeline, struct dsu_table *captures)
{
	dsu_vector_for_each(card, &timeline->cards) {
		struct dsu_capture *capture = &(*card)->capture;
		struct stat st;

		if (!(*card)->is_merged && !stat(capture->path, &st) &&
		    !dsu_table_put(captures, (struct dsu_key){ st.st_dev, st.st_ino }, capture))
			return false;
	}
	return true;
}

/* Whoever names the folder of a job means all its ranks. @jobs has the most that each has needed. */
static void verify_job(struct dsu_timeline *timeline, uint64_t needed, char *rank_folder,
		       struct dsu_table *jobs)
{
	char *slash = strrchr(rank_folder, '/');
	struct dsu_key job;
	uint64_t found;

	if (!slash || dsu_rank_number(slash + 1) < 0)
		return;
	*slash = '\0';
	job = dsu_key_of(rank_folder, strlen(rank_folder));
	if ((uintptr_t)dsu_table_get(jobs, job) >= needed)
		return;
	found = dsu_count_ranks(rank_folder, LONG_MAX);
	if (found < needed)
		dsu_damage_report(&timeline->damage, 0,
				  "%s: has %" PRIu64 " of the job's %" PRIu64
				  " recorded ranks; fetch the others' folders, or name the ranks' "
				  "folders one by one",
				  rank_folder, found, needed);
	timeline->out_of_memory |= !dsu_table_put(jobs, job, (void *)MAX(needed, found));
}

struct dsu_error *dsu_timeline_verify_recordings(struct dsu_timeline *timeline)
{
	struct dsu_table captures = { 0 }, jobs = { 0 };

	timeline->out_of_memory |= timeline->manifests.count && !list_captures(timeline, &captures);
	dsu_vector_for_each(found, &timeline->manifests) {
		struct dsu_manifest manifest;
		struct dsu_error *err = dsu_manifest_read(&manifest, found->path);
		char *folder = dirname(found->path);

		if (err)
			dsu_damage_report(&timeline->damage, 0, "%s", dsu_error_message(err));
		else if (!manifest.is_sealed)
			dsu_damage_report(
				&timeline->damage, 0,
				"%s: unfinished: its manifest is not sealed. Its recorder still "
				"runs, was killed or found the disk full, or " DSU_MANIFEST_NAME
				" is damaged",
				folder);
		dsu_parts_verify(&manifest, folder, &captures, &timeline->damage);
		if (manifest.job_recordings && found->in_subfolder)
			verify_job(timeline, manifest.job_recordings, folder, &jobs);
		dsu_manifest_free(&manifest);
		dsu_error_free(err);
	}
	dsu_table_free(&captures, false);
	dsu_table_free(&jobs, false);
	return dsu_timeline_failure(timeline);
}
