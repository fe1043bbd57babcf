// SPDX-License-Identifier: MIT
#include "record/replace.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/file.h"
#include "capture/ftrace_format.h"
#include "capture/parts.h"
#include "record/folder.h"

#define LTTNG_FOLDERS "@(ust|kernel|archives|*-+([0-9])-+([0-9])*|+([0-9])T*)"
#define FTRACE_FILES "@(metadata|threads|cpu+([0-9])).ftrace"

bool dsu_lock_folder(int fd)
{
	return !flock(fd, LOCK_EX | LOCK_NB) || errno != EWOULDBLOCK;
}

static bool matches(const char *pattern, const char *name)
{
	return !fnmatch(pattern, name, FNM_EXTMATCH);
}

static bool holds_only(const char *path, const char *pattern)
{
	DIR *folder = opendir(path);
	bool only = folder;

	for (const struct dirent *entry; only && (entry = readdir(folder));)
		only = dsu_is_dot_entry(entry->d_name) || matches(pattern, entry->d_name);
	if (folder)
		closedir(folder);
	return only;
}

static struct dsu_error *require_finished_rank(const char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	bool is_free = fd < 0 || dsu_lock_folder(fd);

	if (fd >= 0)
		close(fd);
	if (!is_free)
		return dsu_fail(DSU_ERROR_BUSY, "%s: another recorder writes there; wait for it",
				path);
	return dsu_require_only_recording(path);
}

/* @manifest is NULL for a recording that has none, whose parts are known by their looks. */
static struct dsu_error *require_part(const char *folder, const char *name,
				      const struct dsu_manifest *manifest)
{
	__autofree char *path = dsu_format("%s/%s", folder, name);
	bool is_part;
	struct stat st;

	if (!path || lstat(path, &st))
		return path ? dsu_fail_errno(errno, "%s", path) : dsu_no_memory();
	if (S_ISDIR(st.st_mode) && !manifest && dsu_rank_number(name) >= 0)
		return require_finished_rank(path);
	if (S_ISDIR(st.st_mode))
		is_part = (!strcmp(name, DSU_LTTNG_PART) && holds_only(path, LTTNG_FOLDERS)) ||
			  (!strcmp(name, DSU_FTRACE_FOLDER) && holds_only(path, FTRACE_FILES));
	else if (manifest)
		is_part = !strcmp(name, DSU_MANIFEST_NAME) || dsu_manifest_find(manifest, name);
	else
		is_part = !strcmp(name, DSU_REFUSALS_PART) ||
			  (matches("@(card|*-)+([0-9]).dsu", name) && dsu_looks_like_capture(path));
	if (is_part)
		return NULL;
	return dsu_fail(DSU_ERROR_INVALID,
			"%s: is no part of a recording, and --overwrite replaces nothing else; "
			"move it away, or name another folder",
			path);
}

struct dsu_error *dsu_require_only_recording(const char *path)
{
	__autofree char *manifest_path = dsu_format("%s/" DSU_MANIFEST_NAME, path);
	bool has_manifest = manifest_path && !access(manifest_path, F_OK);
	struct dsu_manifest manifest = { 0 };
	DIR *folder = opendir(path);
	struct dsu_error *err;

	if (!folder)
		return dsu_fail_errno(errno, "%s", path);
	err = has_manifest ? dsu_manifest_read(&manifest, manifest_path) : NULL;
	for (const struct dirent *entry; !err && (entry = readdir(folder));) {
		if (!dsu_is_dot_entry(entry->d_name))
			err = require_part(path, entry->d_name, has_manifest ? &manifest : NULL);
	}
	dsu_manifest_free(&manifest);
	closedir(folder);
	return err;
}

struct dsu_error *dsu_remove_later_ranks(const char *job_folder, long ranks)
{
	DIR *folder = opendir(job_folder);
	struct dsu_error *err = folder ? NULL : dsu_fail_errno(errno, "%s", job_folder);

	for (const struct dirent *entry; !err && (entry = readdir(folder));) {
		__autofree char *path = dsu_format("%s/%s", job_folder, entry->d_name);

		if (dsu_rank_number(entry->d_name) < ranks)
			continue;
		err = path ? require_finished_rank(path) : dsu_no_memory();
		if (!err)
			dsu_remove_tree(path);
	}
	if (folder)
		closedir(folder);
	return err;
}
