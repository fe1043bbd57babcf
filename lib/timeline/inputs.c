// SPDX-License-Identifier: MIT
/* Finding the captures and the CTF traces under the paths that a user names. */
#include "timeline/timeline.h"

#include <errno.h>
#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/file.h"
#include "capture/manifest.h"
#include "timeline/ctf_entry.h"

struct search {
	struct dsu_timeline *timeline;
	/* By device and inode, so that what is named twice is read once. */
	struct dsu_table seen;
	size_t found, opened;
	/* Why the first input that could not be read at all was left out. */
	struct dsu_error *refusal;
};

static bool is_new(struct search *search, const struct stat *st)
{
	struct dsu_key key = { st->st_dev, st->st_ino };
	bool fresh = !dsu_table_get(&search->seen, key);

	search->found++;
	search->timeline->out_of_memory |= !dsu_table_put(&search->seen, key, search);
	return fresh;
}

/* One input that cannot be read does not take the others with it. */
static void note_outcome(struct search *search, struct dsu_error *err, uint64_t bytes)
{
	search->opened += !err;
	if (!err)
		return;
	search->timeline->out_of_memory |= dsu_error_code(err) == DSU_ERROR_NO_MEMORY;
	dsu_damage_report(&search->timeline->damage, bytes, "left out: %s", dsu_error_message(err));
	search->refusal = dsu_first_error(search->refusal, err);
}

static bool named_as_capture(const char *path)
{
	const char *dot = strrchr(path, '.');

	return dot && !strcasecmp(dot, ".dsu");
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

static void add_capture(struct search *search, const FTSENT *entry)
{
	__autofree char *folder = folder_of_capture(entry);

	if (is_new(search, entry->fts_statp))
		note_outcome(search,
			     folder ? dsu_timeline_add_capture(search->timeline, entry->fts_path,
							       folder) :
				      dsu_no_memory(),
			     entry->fts_statp->st_size);
}

/* It is no input, so it does not count as found. */
static void add_manifest(struct search *search, const FTSENT *entry)
{
	if (is_new(search, entry->fts_statp))
		dsu_timeline_add_manifest(search->timeline, entry->fts_path, entry->fts_level > 1);
	search->found--;
}

bool dsu_holds_ctf(const char *folder)
{
	__autofree char *path = dsu_format("%s/metadata", folder);
	struct stat st;

	return path && !stat(path, &st) && S_ISREG(st.st_mode);
}

static struct dsu_error *visit(struct search *search, const FTSENT *entry)
{
	bool named = entry->fts_level == FTS_ROOTLEVEL;

	switch (entry->fts_info) {
	case FTS_D:
		if (dsu_holds_ctf(entry->fts_path) && is_new(search, entry->fts_statp))
			return dsu_ctf_add_folder(search->timeline, entry->fts_path);
		return NULL;
	case FTS_F:
		if (!strcmp(entry->fts_name, DSU_MANIFEST_NAME))
			add_manifest(search, entry);
		if (named_as_capture(entry->fts_name) ||
		    (named && dsu_looks_like_capture(entry->fts_path)))
			add_capture(search, entry);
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
	for (const FTSENT *entry; !err && (entry = fts_read(tree));)
		err = visit(search, entry);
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

	for (size_t i = 0; !err && i < count; i++)
		err = search_under(&search, paths[i]);
	for (size_t i = 0; !err && i < timeline->traces.count; i++) {
		struct dsu_ctf_trace *trace = timeline->traces.items[i];

		note_outcome(&search, dsu_ctf_trace_open(trace), dsu_ctf_trace_size(trace));
	}
	dsu_table_free(&search.seen, false);
	if (!err && !search.opened)
		return search.refusal;
	dsu_error_free(search.refusal);
	return err;
}
