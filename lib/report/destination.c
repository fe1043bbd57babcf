// SPDX-License-Identifier: MIT
#include "report/destination.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <linux/magic.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>
#include "base/file.h"
#include "report/output.h"
#include "input/trace_files.h"

#define ANY_ACCESS 0777
#define ANY_EXECUTION 0111

/* Follows the links of the last component, also to what does not exist. It stops at a descriptor's. */
static char *follow_links(const char *name, bool *is_descriptor)
{
	char *path = strdup(name), link[PATH_MAX];
	ssize_t length;

	*is_descriptor = false;
	for (size_t end = path ? strlen(path) : 0; end > 1 && path[end - 1] == '/'; end--)
		path[end - 1] = '\0';
	for (int hops = 0; path && hops < MAXSYMLINKS * 2; hops++) {
		__autofree char *folder = dsu_folder_of(path);
		struct statfs fs;

		length = folder ? readlink(path, link, sizeof(link)) : -1;
		if (length <= 0)
			break;
		*is_descriptor = !statfs(folder, &fs) && fs.f_type == PROC_SUPER_MAGIC;
		if (*is_descriptor)
			break;
		free(path);
		path = *link == '/' ? strndup(link, length) :
				      dsu_format("%s/%.*s", folder, (int)length, link);
	}
	return path;
}

static struct dsu_error *refuse_trace_file(const char *name)
{
	return dsu_fail(
		DSU_ERROR_INVALID,
		"%s: is part of a trace, or would be taken for one; name another file to write",
		name);
}

/* What @st lets others than its owner do, if they are judged by another @group. */
static mode_t access_granted(const struct stat *st, gid_t group)
{
	mode_t mode = st->st_mode & ANY_ACCESS;

	if (st->st_gid != group)
		mode &= ~S_IRWXG | mode << 3;
	/* Who may enter a folder, or read a file, may enter the result's folders. */
	if (S_ISDIR(st->st_mode))
		return S_IRWXU | (mode & ANY_EXECUTION) * 7;
	return S_IRWXU | mode | (mode >> 2 & ANY_EXECUTION);
}

/* Refuses a @name that is an input, and takes from *@allowed what an input withholds. */
static struct dsu_error *survey_input(const char *input, const char *name, gid_t group,
				      mode_t *allowed)
{
	FTS *tree = fts_open((char *[]){ (char *)input, NULL }, FTS_LOGICAL | FTS_NOCHDIR, NULL);
	struct dsu_error *err = tree ? NULL : dsu_fail_errno(errno, "%s", input);
	struct stat output = { 0 };

	stat(name, &output);
	for (FTSENT *entry; !err && (entry = fts_read(tree));) {
		bool is_named = entry->fts_level == FTS_ROOTLEVEL, is_trace;

		if (entry->fts_info != FTS_D && entry->fts_info != FTS_F)
			continue;
		entry->fts_number = access_granted(entry->fts_statp, group) &
				    (is_named ? ANY_ACCESS : entry->fts_parent->fts_number);
		if (entry->fts_info == FTS_D)
			continue;
		is_trace = is_named ? dsu_is_trace_file(entry->fts_path) :
				      dsu_is_placed_as_trace_file(entry->fts_path);
		if (is_trace)
			*allowed &= entry->fts_number;
		if ((is_trace || is_named) && entry->fts_statp->st_ino == output.st_ino &&
		    entry->fts_statp->st_dev == output.st_dev)
			err = is_trace ? refuse_trace_file(name) :
					 dsu_fail(DSU_ERROR_INVALID,
						  "%s: is the input; name another file to write",
						  name);
	}
	if (tree)
		fts_close(tree);
	return err;
}

static struct dsu_error *require_no_trace_file(const char *name, const char *target)
{
	/* This is the file behind a descriptor's link. */
	__autofree char *real = realpath(target, NULL);
	struct stat st;

	if (!stat(target, &st) && !S_ISREG(st.st_mode))
		return NULL;
	return dsu_is_trace_file(real ?: target) ? refuse_trace_file(name) : NULL;
}

struct dsu_error *dsu_require_harmless_output(const char *name, const dsu_strings *inputs)
{
	__autofree char *target = follow_links(name, &(bool){ false });

	DSU_TRY(target ? require_no_trace_file(name, target) : dsu_no_memory());
	dsu_vector_for_each(input, inputs)
		DSU_TRY(survey_input(*input, name, 0, &(mode_t){ 0 }));
	return NULL;
}

bool dsu_is_harmful_descriptor(int fd, const dsu_strings *inputs)
{
	struct dsu_error *err;
	struct stat st;
	char name[32];
	bool is_harmful;

	if (fstat(fd, &st) || !S_ISREG(st.st_mode))
		return false;
	snprintf(name, sizeof(name), "/proc/self/fd/%d", fd);
	err = dsu_require_harmless_output(name, inputs);
	/* An input that cannot be searched is reported by whoever reads it. */
	is_harmful = err && dsu_error_code(err) == DSU_ERROR_INVALID;
	dsu_error_free(err);
	return is_harmful;
}

/* Asking changes it for a moment, and the viewer has many threads. */
static mode_t current_umask(void)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	mode_t mask;

	pthread_mutex_lock(&lock);
	mask = umask(S_IRWXG | S_IRWXO);
	umask(mask);
	pthread_mutex_unlock(&lock);
	return mask;
}

/* The folder itself if it exists, else the nearest above it that does. */
static char *nearest_existing(const char *folder)
{
	char *path = strdup(folder);

	while (path && access(path, F_OK) && errno == ENOENT && strcmp(path, ".") != 0) {
		char *parent = dsu_folder_of(path);

		free(path);
		path = parent;
	}
	return path;
}

static struct dsu_error *stage(struct dsu_destination *self, enum dsu_destination_kind kind,
			       bool fills_folder)
{
	__autofree char *parent = NULL;
	int errnum;

	self->folder = fills_folder ? strdup(self->target) : dsu_folder_of(self->target);
	if (self->folder)
		parent = kind == DSU_TO_FILE ? strdup(self->folder) :
					       nearest_existing(self->folder);
	if (!parent)
		return dsu_no_memory();
	errnum = dsu_make_temporary_folder(parent, DSU_STAGING_PREFIX, &self->staging);
	if (errnum)
		return dsu_fail_errno(errnum, "%s: cannot write in its folder", self->name);
	self->path = fills_folder ? strdup(self->staging) :
				    dsu_format("%s/%s", self->staging, basename(self->target));
	if (!self->path)
		return dsu_no_memory();
	return kind == DSU_TO_FOLDER ? dsu_make_folder(self->path) : NULL;
}

struct dsu_error *dsu_destination_open(struct dsu_destination *self, const char *name,
				       enum dsu_destination_kind kind, const dsu_strings *inputs)
{
	struct stat old, staging;
	bool exists, is_descriptor;

	*self = (struct dsu_destination){ .name = name,
					  .target = follow_links(name, &is_descriptor),
					  .allowed = ANY_ACCESS & ~current_umask() };
	if (!self->target)
		return dsu_no_memory();
	exists = !stat(name, &old);
	if (!exists && (errno != ENOENT || !*name))
		return dsu_fail_errno(errno, "'%s'", name);
	if (kind == DSU_TO_FOLDER) {
		DSU_TRY(dsu_require_unused_folder(name));
		if (dsu_is_placed_as_trace_file(self->target))
			return refuse_trace_file(name);
	} else if (name[strlen(name) - 1] == '/') {
		return dsu_fail_errno(EISDIR, "%s", name);
	} else if (exists && (is_descriptor || !S_ISREG(old.st_mode))) {
		self->path = strdup(name);
		return self->path ? dsu_require_harmless_output(name, inputs) : dsu_no_memory();
	} else {
		DSU_TRY(require_no_trace_file(name, self->target));
		/* A rename would also replace a file that its owner has made read-only. */
		if (exists && access(name, W_OK))
			return dsu_fail_errno(errno, "%s", name);
	}
	DSU_TRY(stage(self, kind, kind == DSU_TO_FOLDER && exists));
	if (stat(self->staging, &staging))
		return dsu_fail_errno(errno, "%s", self->staging);
	if (exists && S_ISREG(old.st_mode))
		self->allowed &= access_granted(&old, staging.st_gid);
	dsu_vector_for_each(input, inputs)
		DSU_TRY(survey_input(*input, name, staging.st_gid, &self->allowed));
	return NULL;
}

/* Each library that writes files has modes of its own. */
static struct dsu_error *set_modes(const struct dsu_destination *self)
{
	FTS *tree = fts_open((char *[]){ self->staging, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);

	if (!tree)
		return dsu_fail_errno(errno, "%s", self->name);
	for (const FTSENT *entry; (entry = fts_read(tree));) {
		/* It fails on a file system that has no modes, such as FAT. */
		if (entry->fts_level && (entry->fts_info == FTS_D || entry->fts_info == FTS_F))
			chmod(entry->fts_path, entry->fts_statp->st_mode & S_IXUSR ?
						       self->allowed :
						       self->allowed & ~ANY_EXECUTION);
	}
	fts_close(tree);
	return NULL;
}

static int is_entry(const struct dirent *entry)
{
	return !dsu_is_dot_entry(entry->d_name);
}

static int move_entry(const char *from, const char *to, const char *name)
{
	__autofree char *old = dsu_format("%s/%s", from, name);
	__autofree char *new = dsu_format("%s/%s", to, name);

	return old && new ? rename(old, new) : -1;
}

/* All of them move, or none. */
static struct dsu_error *move_entries(const struct dsu_destination *self)
{
	struct dirent **entries;
	int count = scandir(self->staging, &entries, is_entry, alphasort), moved = 0;
	struct dsu_error *err = NULL;

	if (count < 0)
		return dsu_fail_errno(errno, "%s", self->name);
	while (moved < count && !move_entry(self->staging, self->folder, entries[moved]->d_name))
		moved++;
	if (moved < count)
		err = dsu_fail_errno(errno, "%s: cannot put the result there", self->name);
	while (err && moved--)
		move_entry(self->folder, self->staging, entries[moved]->d_name);
	while (count--)
		free(entries[count]);
	free(entries);
	return err;
}

static struct dsu_error *commit(const struct dsu_destination *self)
{
	sigset_t signals = dsu_hold_signals();
	struct dsu_error *err = dsu_make_folder_with_mode(self->folder, self->allowed);
	struct stat st;

	/* The name may lead elsewhere by now, as new/../run/card0.dsu does once new exists. */
	if (!err && !stat(self->path, &st) && S_ISREG(st.st_mode))
		err = require_no_trace_file(self->name, self->target);
	err = err ?: set_modes(self);
	err = err ?: move_entries(self);
	dsu_restore_signals(&signals);
	return err;
}

/* Takes @err over. */
static struct dsu_error *reword(struct dsu_error *err, const char *hidden, const char *shown)
{
	const char *message = dsu_error_message(err), *at = hidden ? strstr(message, hidden) : NULL;
	struct dsu_error *plain;

	if (!at)
		return err;
	plain = dsu_fail(dsu_error_code(err), "%.*s%s%s", (int)(at - message), message, shown,
			 at + strlen(hidden));
	dsu_error_free(err);
	return plain;
}

struct dsu_error *dsu_destination_close(struct dsu_destination *self, struct dsu_error *err)
{
	if (self->staging) {
		err = err ?: commit(self);
		if (err)
			err = reword(reword(err, self->path, self->name), self->staging,
				     self->folder);
		dsu_remove_tree(self->staging);
	}
	free(self->path);
	free(self->target);
	free(self->staging);
	free(self->folder);
	*self = (struct dsu_destination){ 0 };
	return err;
}

struct dsu_error *dsu_save_private_file(const char *name, const char *text)
{
	struct dsu_destination file;
	struct dsu_output out = { 0 };
	struct dsu_error *err = dsu_destination_open(&file, name, DSU_TO_FILE, &(dsu_strings){ 0 });

	file.allowed &= S_IRWXU;
	err = err ?: dsu_output_create(&out, file.path);
	if (!err) {
		dsu_put(&out, text);
		err = dsu_output_flush(&out);
	}
	/* Without this, a loss of power after the rename can leave the file empty. */
	if (!err && fsync(out.fd) && errno != EINVAL)
		err = dsu_fail_errno(errno, "%s", name);
	return dsu_destination_close(&file, dsu_first_error(err, dsu_output_close(&out)));
}
