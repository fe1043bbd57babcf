// SPDX-License-Identifier: MIT
#include "view/identity.h"

#include <fts.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>
#include "base/file.h"
#include "capture/manifest.h"
#include "input/trace_files.h"

#define SAMPLE_SIZE 4096

/* This gives 0 unless @folder is a recording whose manifest has an id. */
static uint64_t id_of_recording(const char *folder, bool *is_unfinished)
{
	__autofree char *path = dsu_format("%s/" DSU_MANIFEST_NAME, folder);
	struct dsu_manifest manifest = { 0 };
	uint64_t id;

	if (path && !access(path, F_OK))
		dsu_error_free(dsu_manifest_read(&manifest, path));
	id = manifest.id;
	*is_unfinished |= id && !manifest.is_sealed;
	dsu_manifest_free(&manifest);
	return id;
}

/* Each format has timestamps near both ends of its files, so their middles need not be read. */
static struct dsu_key sample_file(const char *path)
{
	struct {
		uint64_t size;
		char head[SAMPLE_SIZE], tail[SAMPLE_SIZE];
	} sample = { 0 };
	int fd = -1;

	dsu_error_free(dsu_open_regular(path, &fd, &sample.size));
	if (fd >= 0) {
		dsu_read_at(fd, sample.head, SAMPLE_SIZE, 0);
		dsu_read_at(fd, sample.tail, SAMPLE_SIZE,
			    sample.size - MIN(sample.size, SAMPLE_SIZE));
		close(fd);
	}
	return dsu_key_of(&sample, sizeof(sample));
}

/* It is a sum, because a folder's entries come in any order. */
static struct dsu_key key_of_input(const char *path, bool *is_unfinished)
{
	FTS *tree = fts_open((char *[]){ (char *)path, NULL }, FTS_LOGICAL | FTS_NOCHDIR, NULL);
	struct dsu_key sum = { 0 };

	for (FTSENT *entry; tree && (entry = fts_read(tree));) {
		struct dsu_key part = { 0 };

		if (entry->fts_info == FTS_D) {
			part.low = id_of_recording(entry->fts_path, is_unfinished);
			if (part.low)
				fts_set(tree, entry, FTS_SKIP);
		} else if (entry->fts_info == FTS_F && (entry->fts_level == FTS_ROOTLEVEL ||
							dsu_is_trace_file(entry->fts_path))) {
			part = sample_file(entry->fts_path);
		}
		sum.high += part.high;
		sum.low += part.low;
	}
	if (tree)
		fts_close(tree);
	return sum;
}

struct dsu_identity dsu_identify(const dsu_strings *paths)
{
	struct dsu_identity identity = { 0 };
	struct dsu_key key = { 0 };

	dsu_vector_for_each(path, paths) {
		const struct dsu_key pair[] = { key, key_of_input(*path, &identity.is_unfinished) };

		key = dsu_key_of(pair, sizeof(pair));
	}
	sprintf(identity.name, "%016" PRIx64 "%016" PRIx64, key.high, key.low);
	return identity;
}
