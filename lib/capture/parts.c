// SPDX-License-Identifier: MIT
#include "capture/parts.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/file.h"

static void verify_sum(const struct dsu_part *part, const char *path, struct dsu_damage *damage)
{
	struct dsu_part found;
	struct dsu_error *err = dsu_part_measure(&found, path);

	if (err)
		dsu_damage_report_error(damage, part->size, "", err);
	else if (found.sum != part->sum)
		dsu_damage_report(
			damage, 0,
			"%s: has changed since it was recorded, so its events may be wrong", path);
	dsu_error_free(err);
}

static void verify_counts(const struct dsu_part *part, const struct dsu_capture *capture,
			  struct dsu_damage *damage)
{
	if (capture && (capture->events != part->events || capture->lost != part->lost))
		dsu_damage_report(damage, 0,
				  "%s: holds %" PRIu64 " events and %" PRIu64
				  " losses, but was recorded with %" PRIu64 " and %" PRIu64,
				  capture->path, capture->events, capture->lost, part->events,
				  part->lost);
}

void dsu_part_verify(const struct dsu_part *part, const char *path,
		     const struct dsu_capture *capture, struct dsu_damage *damage)
{
	struct stat st;

	if (stat(path, &st))
		dsu_damage_report(
			damage, part->size,
			"%s: this part of the recording is missing (%s); the rest is read", path,
			strerror(errno));
	else if (part->kind < DSU_PART_CAPTURE)
		return;
	else if ((uint64_t)st.st_size != part->size)
		dsu_damage_report(damage, 0,
				  "%s: has %" PRIu64 " bytes, but was recorded with %" PRIu64
				  "; what is there is read",
				  path, (uint64_t)st.st_size, part->size);
	else if (part->kind == DSU_PART_FILE)
		verify_sum(part, path, damage);
	else
		verify_counts(part, capture, damage);
}

static const struct dsu_capture *find_capture(const struct dsu_table *captures, const char *path)
{
	struct stat st;

	return stat(path, &st) ? NULL :
				 dsu_table_get(captures, (struct dsu_key){ st.st_dev, st.st_ino });
}

void dsu_parts_verify(const struct dsu_manifest *manifest, const char *folder,
		      const struct dsu_table *open_captures, struct dsu_damage *damage)
{
	dsu_vector_for_each(fault, &manifest->faults)
		dsu_damage_report(damage, 0, "%s: incomplete: %s", folder, *fault);
	dsu_vector_for_each(part, &manifest->parts) {
		__autofree char *path = dsu_format("%s/%s", folder, part->name);

		if (!path)
			dsu_damage_report(damage, 0, "%s: out of memory", folder);
		else if (part->kind == DSU_PART_OPEN && manifest->is_sealed)
			dsu_damage_report(damage, 0,
					  "%s: unfinished: the recorder could not end it", path);
		else
			dsu_part_verify(part, path, find_capture(open_captures, path), damage);
	}
}

long dsu_rank_number(const char *name)
{
	return fnmatch("rank+([0-9])", name, FNM_EXTMATCH) ?
		       -1 :
		       strtol(name + strlen("rank"), NULL, 10);
}
