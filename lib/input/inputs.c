// SPDX-License-Identifier: MIT
/* Finding the captures and the CTF traces under the paths that a user names. */
#include "timeline/timeline.h"

#include <errno.h>
#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/file.h"
#include "capture/manifest.h"
#include "input/copies.h"
#include "input/ctf/entry.h"
#include "input/trace_files.h"

struct search {
	struct dsu_timeline *timeline;
	/* By device and inode, so that what is named twice is read once. */
	struct dsu_table seen;
	dsu_candidates candidates;
	/* The index of the path that is being searched. */
	size_t root;
	size_t found, opened;
	/* Why the first input that could not be read at all was left out. */
	struct dsu_error *refusal;
};

static bool is_first_sight(struct search *search, struct dsu_key key)
{
	bool fresh = !dsu_table_get(&search->seen, key);

	search->timeline->out_of_memory |= !dsu_table_put(&search->seen, key, search);
	return fresh;
}

static bool is_new(struct search *search, const struct stat *st)
{
	search->found++;
	return is_first_sight(search, (struct dsu_key){ st->st_dev, st->st_ino });
}

/* Babeltrace does not tell a want of memory from other failures. Takes @err over. */
static struct dsu_error *blame_memory(struct dsu_error *err)
{
	return err && dsu_memory_is_short() ? dsu_first_error(dsu_no_memory(), err) : err;
}

/* One input that cannot be read does not take the others with it. */
static void note_outcome(struct search *search, struct dsu_error *err, uint64_t bytes)
{
	search->opened += !err;
	if (!err)
		return;
	err = blame_memory(err);
	search->timeline->out_of_memory |= dsu_error_code(err) == DSU_ERROR_NO_MEMORY;
	dsu_damage_report(&search->timeline->damage, bytes, "left out: %s", dsu_error_message(err));
	search->refusal = dsu_first_error(search->refusal, err);
}

/* The folders between the path that was named and @entry. */
static char *folder_below_root(const FTSENT *entry)
{
	const FTSENT *top = entry;
	size_t start;

	if (entry->fts_level <= 1)
		return strdup("");
	while (top->fts_level > 1)
		top = top->fts_parent;
	start = top->fts_pathlen - top->fts_namelen;
	return strndup(entry->fts_path + start,
		       entry->fts_pathlen - entry->fts_namelen - 1 - start);
}

const char *dsu_rank_prefix(const char *path, int *length)
{
	const char *found = "";

	*length = 0;
	for (const char *slash; (slash = strchr(path, '/')); path = slash + 1) {
		const char *digits = path + strlen("rank");

		if (!strncmp(path, "rank", strlen("rank")) && digits < slash &&
		    digits + strspn(digits, "0123456789") == slash) {
			found = path;
			*length = (int)(slash + 1 - path);
		}
	}
	return found;
}

/* The ranks' folders need not be under one path: each may have been fetched from its host. */
static char *folder_of_capture(const FTSENT *entry)
{
	char *folder = folder_below_root(entry);
	int length;
	const char *rank = dsu_rank_prefix(entry->fts_path, &length);

	if (!folder || *folder || !length ||
	    strchr(rank + length + strspn(rank + length, "/"), '/'))
		return folder;
	free(folder);
	return strndup(rank, length - 1);
}

/* Nothing is opened before all have been found, since one may turn out to be a copy of another. */
static struct dsu_error *add_candidate(struct search *search, const FTSENT *entry)
{
	bool is_capture = entry->fts_info == FTS_F;
	struct dsu_candidate *added;

	if (!is_new(search, entry->fts_statp))
		return NULL;
	added = dsu_vector_extend(&search->candidates, 1);
	if (!added)
		return dsu_no_memory();
	*added = (struct dsu_candidate){ .path = strdup(entry->fts_path),
					 .folder = is_capture ? folder_of_capture(entry) : NULL,
					 .root = search->root,
					 .depth = entry->fts_level };
	if (!added->path || (is_capture && !added->folder) ||
	    !(is_capture ? dsu_origin_of_capture : dsu_origin_of_folder)(&added->origin,
									 added->path))
		return dsu_no_memory();
	return NULL;
}

/* Each trace of a merge names the damage of all its inputs, which is reported once. */
static void report_damage(struct search *search, struct dsu_candidate *folder)
{
	struct dsu_damage *damage = &search->timeline->damage;

	dsu_damage_move(damage, &folder->origin.own_damage);
	dsu_vector_for_each(warning, &folder->origin.inherited.warnings) {
		if (is_first_sight(search, dsu_key_of(*warning, strlen(*warning))))
			dsu_damage_report(damage, folder->origin.inherited.bytes,
					  "%s: was merged from damaged or unfinished input: %s",
					  folder->path, *warning);
	}
}

static struct dsu_error *add_originals(struct search *search)
{
	struct dsu_timeline *timeline = search->timeline;

	DSU_TRY(dsu_mark_copies(&search->candidates));
	timeline->out_of_memory |= !dsu_verify_merges(&search->candidates, &timeline->damage);
	dsu_vector_for_each(each, &search->candidates) {
		if (each->folder && !each->is_copy)
			note_outcome(search,
				     dsu_timeline_add_capture(timeline, each->path, each->folder),
				     each->origin.bytes);
	}
	dsu_vector_for_each(each, &search->candidates) {
		if (each->folder || each->is_copy ||
		    dsu_is_old_merge(each, &search->candidates, timeline))
			continue;
		report_damage(search, each);
		DSU_TRY(blame_memory(dsu_ctf_add_folder(timeline, each->path)));
	}
	return NULL;
}

static void free_candidates(dsu_candidates *candidates)
{
	dsu_vector_for_each(each, candidates) {
		free(each->path);
		free(each->folder);
		dsu_origin_free(&each->origin);
	}
	free(candidates->items);
}

/* It is no input. Only if it is named, as by run/ and a star, does it count as found. */
static void add_manifest(struct search *search, const FTSENT *entry)
{
	if (is_new(search, entry->fts_statp))
		dsu_timeline_add_manifest(search->timeline, entry->fts_path, entry->fts_level > 1);
	search->found -= entry->fts_level != FTS_ROOTLEVEL;
}

static void look_for_manifest(struct search *search, const FTSENT *capture)
{
	__autofree char *path = dsu_format("%.*s" DSU_MANIFEST_NAME,
					   capture->fts_pathlen - capture->fts_namelen,
					   capture->fts_path);

	if (path && access(path, F_OK))
		search->timeline->lacks_manifest = true;
}

bool dsu_holds_ctf(const char *folder)
{
	__autofree char *path = dsu_format("%s/metadata", folder);
	struct stat st;

	return path && !stat(path, &st) && S_ISREG(st.st_mode);
}

/* LTTng keeps the indexes of a trace's streams in a folder beside the metadata. */
static void look_for_metadata(struct search *search, const FTSENT *index)
{
	__autofree char *trace = NULL;

	if (index->fts_level < 2 || strcmp(index->fts_parent->fts_name, "index") != 0 ||
	    strcmp(strrchr(index->fts_name, '.') ?: "", ".idx") != 0)
		return;
	trace = strndup(index->fts_path,
			index->fts_pathlen - index->fts_namelen - strlen("/index/"));
	if (trace && !dsu_holds_ctf(trace) && is_new(search, index->fts_parent->fts_statp))
		note_outcome(search,
			     dsu_fail(DSU_ERROR_FORMAT,
				      "%s: its file metadata is missing, so no event can be read",
				      trace),
			     1);
}

static struct dsu_error *visit(struct search *search, const FTSENT *entry)
{
	bool named = entry->fts_level == FTS_ROOTLEVEL;

	if (!strcmp(basename(entry->fts_name), DSU_MANIFEST_NAME) && entry->fts_info != FTS_DP &&
	    entry->fts_info != FTS_NS)
		add_manifest(search, entry);
	switch (entry->fts_info) {
	case FTS_D:
		return dsu_holds_ctf(entry->fts_path) ? add_candidate(search, entry) : NULL;
	case FTS_F:
		look_for_metadata(search, entry);
		if (!named && dsu_is_named_as_capture(entry->fts_name))
			look_for_manifest(search, entry);
		if (dsu_is_named_as_capture(entry->fts_name) ||
		    (named && dsu_looks_like_capture(entry->fts_path)))
			return add_candidate(search, entry);
		return NULL;
	case FTS_DNR:
	case FTS_ERR:
	case FTS_NS:
		if (named)
			return dsu_fail_errno(entry->fts_errno, "%s", entry->fts_path);
		search->found++;
		note_outcome(search, dsu_fail_errno(entry->fts_errno, "%s", entry->fts_path), 0);
		return NULL;
	default:
		return NULL;
	}
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strverscmp((*a)->fts_name, (*b)->fts_name);
}

static struct dsu_error *search_under(struct search *search, const char *path)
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
	if (err || search->found > before)
		return err;
	if (access(path, R_OK))
		return dsu_fail_errno(errno, "%s", path);
	return dsu_fail(DSU_ERROR_FORMAT,
			"%s: no capture or trace there; name a recording, a .dsu file, or a folder "
			"that holds CTF",
			path);
}

struct dsu_error *dsu_timeline_add_inputs(struct dsu_timeline *timeline, const char *const *paths,
					  size_t count)
{
	struct search search = { .timeline = timeline };
	struct dsu_error *err = NULL;

	for (; !err && search.root < count; search.root++)
		err = search_under(&search, paths[search.root]);
	err = err ?: add_originals(&search);
	free_candidates(&search.candidates);
	for (size_t i = 0; !err && i < timeline->traces.count; i++) {
		struct dsu_ctf_trace *trace = timeline->traces.items[i];

		note_outcome(&search, dsu_ctf_trace_open(trace), dsu_ctf_trace_size(trace));
	}
	dsu_table_free(&search.seen, false);
	if (!err && !search.opened && !search.refusal && timeline->manifests.count)
		return dsu_fail(DSU_ERROR_FORMAT, "%s: holds no events; name its folder",
				timeline->manifests.items[0].path);
	if (!err && !search.opened)
		return search.refusal;
	dsu_error_free(search.refusal);
	return err;
}
