// SPDX-License-Identifier: MIT
#include "input/search.h"

#include <errno.h>
#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/file.h"
#include "capture/manifest.h"
#include "input/trace_files.h"

static bool is_new(struct dsu_search *search, const struct stat *st)
{
	struct dsu_key key = { st->st_dev, st->st_ino };
	bool fresh = !dsu_table_get(&search->seen, key);

	search->found++;
	search->opening.timeline->out_of_memory |= !dsu_table_put(&search->seen, key, search);
	return fresh;
}

void dsu_search_leave_out(struct dsu_search *search, struct dsu_error *err, uint64_t bytes)
{
	struct dsu_timeline *timeline = search->opening.timeline;

	/* A format's library may not tell a want of memory from other failures. */
	if (dsu_memory_is_short())
		err = dsu_first_error(dsu_no_memory(), err);
	dsu_damage_report_error(&timeline->damage, bytes, "left out: ", err);
	search->refusal = dsu_first_error(search->refusal, err);
}

static const struct dsu_input_ops *detect_format(const FTSENT *entry)
{
	const struct dsu_input_ops *best = NULL;
	int best_score = DSU_DETECT_NO;

	for (const struct dsu_input_ops *const *ops = dsu_input_formats; *ops; ops++) {
		int score = (*ops)->detect(entry->fts_path, entry->fts_info == FTS_D,
					   entry->fts_level == FTS_ROOTLEVEL);

		if (score > best_score) {
			best = *ops;
			best_score = score;
		}
	}
	return best;
}

/* The slash after that path counts too. */
static size_t length_of_root(const FTSENT *entry)
{
	if (entry->fts_level == FTS_ROOTLEVEL)
		return entry->fts_pathlen;
	while (entry->fts_level > 1)
		entry = entry->fts_parent;
	return entry->fts_pathlen - entry->fts_namelen;
}

/* Nothing is opened before all have been found, since one may turn out to be a copy of another. */
static struct dsu_error *consider(struct dsu_search *search, const FTSENT *entry)
{
	const struct dsu_input_ops *ops = detect_format(entry);
	struct dsu_candidate *added;

	if (!ops || (search->opening.timeline->is_growing && !ops->can_grow) ||
	    !is_new(search, entry->fts_statp))
		return NULL;
	added = dsu_vector_extend(&search->opening.candidates, 1);
	if (!added)
		return dsu_no_memory();
	*added = (struct dsu_candidate){ .ops = ops,
					 .path = strdup(entry->fts_path),
					 .root_length = length_of_root(entry),
					 .root = search->root,
					 .depth = entry->fts_level };
	return added->path && ops->identify(&added->origin, added->path) ? NULL : dsu_no_memory();
}

/* It is no input. Only if it is named, as by run/ and a star, does it count as found. */
static void add_manifest(struct dsu_search *search, const FTSENT *entry)
{
	if (is_new(search, entry->fts_statp)) {
		struct dsu_found_manifest found = { strdup(entry->fts_path), entry->fts_level > 1 };

		if (!found.path || !dsu_vector_push(&search->manifests, found)) {
			free(found.path);
			search->opening.timeline->out_of_memory = true;
		}
	}
	search->found -= entry->fts_level != FTS_ROOTLEVEL;
}

static void look_for_manifest(struct dsu_search *search, const FTSENT *capture)
{
	__autofree char *path = dsu_format("%.*s" DSU_MANIFEST_NAME,
					   capture->fts_pathlen - capture->fts_namelen,
					   capture->fts_path);

	if (path && access(path, F_OK))
		search->opening.timeline->lacks_manifest = true;
}

/* LTTng keeps the indexes of a trace's streams in a folder beside the metadata. */
static void look_for_metadata(struct dsu_search *search, const FTSENT *index)
{
	__autofree char *trace = NULL;

	if (index->fts_level < 2 || strcmp(index->fts_parent->fts_name, "index") != 0 ||
	    strcmp(strrchr(index->fts_name, '.') ?: "", ".idx") != 0)
		return;
	trace = strndup(index->fts_path,
			index->fts_pathlen - index->fts_namelen - strlen("/index/"));
	if (trace && !dsu_holds_ctf(trace) && is_new(search, index->fts_parent->fts_statp))
		dsu_search_leave_out(
			search,
			dsu_fail(DSU_ERROR_FORMAT,
				 "%s: its file metadata is missing, so no event can be read",
				 trace),
			1);
}

static struct dsu_error *visit(struct dsu_search *search, const FTSENT *entry)
{
	bool named = entry->fts_level == FTS_ROOTLEVEL;

	if (!strcmp(basename(entry->fts_name), DSU_MANIFEST_NAME) && entry->fts_info != FTS_DP &&
	    entry->fts_info != FTS_NS)
		add_manifest(search, entry);
	switch (entry->fts_info) {
	case FTS_D:
		return consider(search, entry);
	case FTS_F:
		look_for_metadata(search, entry);
		if (!named && dsu_is_named_as_capture(entry->fts_name))
			look_for_manifest(search, entry);
		return consider(search, entry);
	case FTS_DNR:
	case FTS_ERR:
	case FTS_NS:
		if (named)
			return dsu_fail_errno(entry->fts_errno, "%s", entry->fts_path);
		search->found++;
		dsu_search_leave_out(search,
				     dsu_fail_errno(entry->fts_errno, "%s", entry->fts_path), 0);
		return NULL;
	default:
		return NULL;
	}
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strverscmp((*a)->fts_name, (*b)->fts_name);
}

struct dsu_error *dsu_search_under(struct dsu_search *search, const char *path)
{
	FTS *tree = fts_open((char *[]){ (char *)path, NULL },
			     FTS_LOGICAL | FTS_COMFOLLOW | FTS_NOCHDIR, by_name);
	struct dsu_error *err = NULL;
	size_t before = search->found;

	if (!tree)
		return dsu_fail_errno(errno, "'%s'", path);
	for (FTSENT *entry; !err && (entry = fts_read(tree));) {
		if (!strncmp(entry->fts_name, DSU_STAGING_PREFIX, strlen(DSU_STAGING_PREFIX)))
			fts_set(tree, entry, FTS_SKIP);
		else
			err = visit(search, entry);
	}
	fts_close(tree);
	search->root++;
	if (err || search->found > before)
		return err;
	if (access(path, R_OK))
		return dsu_fail_errno(errno, "%s", path);
	return dsu_fail(
		DSU_ERROR_FORMAT,
		"%s: no capture or trace there; name a recording, a .dsu file, a trace.dat, "
		"or a folder that holds CTF",
		path);
}

void dsu_search_free(struct dsu_search *search)
{
	dsu_vector_for_each(each, &search->opening.candidates) {
		free(each->path);
		dsu_origin_free(&each->origin);
	}
	dsu_vector_for_each(manifest, &search->manifests)
		free(manifest->path);
	free(search->opening.candidates.items);
	free(search->manifests.items);
	dsu_table_free(&search->opening.notes, false);
	dsu_table_free(&search->seen, false);
	dsu_error_free(search->refusal);
}
