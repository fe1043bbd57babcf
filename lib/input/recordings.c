// SPDX-License-Identifier: MIT
/* Holding the recordings among a timeline's inputs to their manifests. */
#include "input/search.h"

#include <inttypes.h>
#include <libgen.h>
#include <sys/stat.h>
#include "base/file.h"
#include "capture/parts.h"
#include "input/card.h"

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

/* This is what has been found of the job whose ranks lie in one folder. */
struct job {
	const char *folder;
	uint64_t id, needed;
	struct dsu_table ranks;
	bool is_mixed;
};

/* Whoever names the folder of a job means all its ranks. This cuts @rank_folder to that folder. */
static bool add_to_job(struct dsu_table *jobs, const struct dsu_manifest *manifest,
		       char *rank_folder)
{
	char *slash = strrchr(rank_folder, '/');
	struct dsu_key key;
	struct job *job;

	if (!slash || dsu_rank_number(slash + 1) < 0)
		return true;
	*slash = '\0';
	key = dsu_key_of(rank_folder, strlen(rank_folder));
	job = dsu_table_get(jobs, key);
	if (!job) {
		job = malloc(sizeof(*job));
		if (!job || !dsu_table_put(jobs, key, job)) {
			free(job);
			return false;
		}
		*job = (struct job){ .folder = rank_folder, .id = manifest->job_id };
	}
	job->needed = MAX(job->needed, manifest->job_recordings);
	job->is_mixed |= job->id != manifest->job_id;
	return dsu_table_put(&job->ranks, (struct dsu_key){ 0, manifest->rank }, job);
}

static void verify_and_free_jobs(struct dsu_table *jobs, struct dsu_damage *damage)
{
	for (size_t i = 0; i < jobs->capacity; i++) {
		struct job *job = jobs->slots[i].value;

		if (!job)
			continue;
		if (job->ranks.count < job->needed)
			dsu_damage_report(damage, 0,
					  "%s: has %zu of the job's %" PRIu64
					  " recorded ranks; fetch the others' folders, or name the "
					  "ranks' folders one by one",
					  job->folder, job->ranks.count, job->needed);
		if (job->is_mixed)
			dsu_damage_report(damage, 0,
					  "%s: holds ranks of different jobs; move each job's to a "
					  "folder of its own",
					  job->folder);
		dsu_table_free(&job->ranks, false);
	}
	dsu_table_free(jobs, true);
}

struct dsu_error *dsu_verify_recordings(struct dsu_search *search)
{
	struct dsu_timeline *timeline = search->opening.timeline;
	struct dsu_table captures = { 0 }, jobs = { 0 };

	timeline->out_of_memory |= search->manifests.count && !list_captures(timeline, &captures);
	dsu_vector_for_each(found, &search->manifests) {
		struct dsu_manifest manifest;
		struct dsu_error *err = dsu_manifest_read(&manifest, found->path);
		char *folder = dirname(found->path);

		if (err)
			dsu_damage_report_error(&timeline->damage, 0, "", err);
		else if (!manifest.is_sealed)
			dsu_damage_report(
				&timeline->damage, 0,
				"%s: unfinished: its manifest is not sealed. Its recorder still "
				"runs, was killed or found the disk full, or " DSU_MANIFEST_NAME
				" is damaged",
				folder);
		dsu_parts_verify(&manifest, folder, &captures, &timeline->damage);
		if (manifest.is_rank && found->in_subfolder)
			timeline->out_of_memory |= !add_to_job(&jobs, &manifest, folder);
		dsu_manifest_free(&manifest);
		dsu_error_free(err);
	}
	dsu_table_free(&captures, false);
	verify_and_free_jobs(&jobs, &timeline->damage);
	return dsu_timeline_failure(timeline);
}
