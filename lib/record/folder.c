// SPDX-License-Identifier: MIT
#include "record/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/descriptors.h"
#include "base/file.h"
#include "capture/parts.h"
#include "record/replace.h"

#define REPLACED "being-replaced"

char *dsu_folder_default_name(void)
{
	char stem[sizeof("dsutrace-YYYYMMDD-HHMMSS") + 8];
	time_t now = time(NULL);
	char *name;

	strftime(stem, sizeof(stem), "dsutrace-%Y%m%d-%H%M%S", localtime(&now));
	name = strdup(stem);
	/* Making it is what keeps two recorders of one second apart. */
	for (int attempt = 2; name && mkdir(name, DSU_RECORDING_FOLDER_MODE) && errno == EEXIST;
	     attempt++) {
		free(name);
		name = dsu_format("%s-%d", stem, attempt);
	}
	return name;
}

/* Folders on the way get the usual mode, and the recording's own get theirs. */
static struct dsu_error *make_folders(struct dsu_folder *folder)
{
	const char *outermost = folder->rank->job_folder ?: folder->path;
	__autofree char *prefix = dsu_format("%s/", folder->path);
	size_t private_from = strlen(outermost);

	if (!prefix)
		return dsu_no_memory();
	while (private_from > 1 && outermost[private_from - 1] == '/')
		private_from--;
	for (char *slash = strchr(prefix + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		bool is_private = (size_t)(slash - prefix) >= private_from;

		*slash = '\0';
		if (!mkdir(prefix, is_private ? DSU_RECORDING_FOLDER_MODE : 0777))
			folder->first_made = folder->first_made ?: strdup(prefix);
		else if (errno != EEXIST)
			return dsu_fail_errno(errno, "%s: cannot create the folder", prefix);
		*slash = '/';
	}
	return NULL;
}

/* Calls @act for each entry of @path but REPLACED, until one fails. Gives 0 or an errno. */
static int for_each_entry(struct dsu_folder *folder, const char *path,
			  int (*act)(struct dsu_folder *folder, const char *name))
{
	struct dirent **entries = NULL;
	int count = scandirat(folder->fd, path, &entries, NULL, NULL);
	int errnum = count < 0 ? errno : 0;

	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;

		if (!errnum && !dsu_is_dot_entry(name) && strcmp(name, REPLACED) != 0)
			errnum = act(folder, name);
		free(entries[i]);
	}
	free(entries);
	return errnum;
}

static int move_aside(struct dsu_folder *folder, const char *name)
{
	__autofree char *aside = dsu_format(REPLACED "/%s", name);

	return !aside || renameat(folder->fd, name, folder->fd, aside) ? errno : 0;
}

static int move_back(struct dsu_folder *folder, const char *name)
{
	__autofree char *aside = dsu_format(REPLACED "/%s", name);

	return !aside || renameat(folder->fd, aside, folder->fd, name) ? errno : 0;
}

static void remove_part(const struct dsu_folder *folder, const char *name)
{
	__autofree char *path = dsu_format("%s/%s", folder->path, name);

	if (path)
		dsu_remove_tree(path);
}

static struct dsu_error *clear(struct dsu_folder *folder)
{
	struct dsu_error *err = dsu_require_unused_folder(folder->path);
	int errnum;

	if (!err || dsu_error_code(err) != DSU_ERROR_INVALID)
		return err;
	dsu_error_free(err);
	if (!folder->rank->plan.overwrite)
		return dsu_fail(DSU_ERROR_INVALID,
				"%s: exists and is not empty; name a new folder, or replace a "
				"recording with --overwrite",
				folder->path);
	DSU_TRY(dsu_require_only_recording(folder->path));
	folder->holds_replaced = !mkdirat(folder->fd, REPLACED, DSU_RECORDING_FOLDER_MODE);
	errnum = folder->holds_replaced ? for_each_entry(folder, ".", move_aside) : errno;
	return errnum ? dsu_fail_errno(errnum, "%s: cannot replace it", folder->path) : NULL;
}

struct dsu_error *dsu_folder_claim(struct dsu_folder *folder, const struct dsu_rank *rank)
{
	int errnum = EEXIST;

	*folder = (struct dsu_folder){ .path = rank->plan.folder, .rank = rank, .manifest.fd = -1 };
	if (rank->plan.folder_is_new)
		folder->first_made = strdup(folder->path);
	DSU_TRY(make_folders(folder));
	folder->fd = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder->fd < 0)
		return dsu_fail_errno(errno, "%s", folder->path);
	folder->is_claimed = dsu_lock_folder(folder->fd);
	if (folder->is_claimed) {
		DSU_TRY(clear(folder));
		errnum = dsu_manifest_create(&folder->manifest, folder->fd);
		if (!errnum && rank->job_folder)
			dsu_manifest_add_rank(&folder->manifest, rank->number, rank->job_id);
	} else {
		close(folder->fd);
	}
	if (errnum != EEXIST)
		return errnum ? dsu_fail_errno(errnum, "%s/" DSU_MANIFEST_NAME, folder->path) :
				NULL;
	/* The folder is the other recorder's now, whoever has made it. */
	dsu_folder_release(folder);
	return dsu_fail(DSU_ERROR_BUSY, "%s: another recorder writes there; name another folder",
			rank->plan.folder);
}

static int remove_entry(struct dsu_folder *folder, const char *name)
{
	remove_part(folder, name);
	return 0;
}

void dsu_folder_undo(struct dsu_folder *folder)
{
	__autofree char *made = folder->first_made ? strdup(folder->path) : NULL;

	/* The folder was empty when the manifest was created. */
	if (folder->is_claimed && folder->manifest.fd >= 0)
		for_each_entry(folder, ".", remove_entry);
	if (folder->holds_replaced && !for_each_entry(folder, REPLACED, move_back))
		unlinkat(folder->fd, REPLACED, AT_REMOVEDIR);
	for (char *path = made; path && strlen(path) >= strlen(folder->first_made) && !rmdir(path);)
		path = dirname(path);
	dsu_folder_release(folder);
}

void dsu_folder_commit(struct dsu_folder *folder)
{
	const struct dsu_rank *rank = folder->rank;

	if (folder->holds_replaced)
		remove_part(folder, REPLACED);
	folder->holds_replaced = false;
	if (rank->plan.overwrite && rank->count && !rank->number) {
		struct dsu_error *err = dsu_remove_later_ranks(rank->job_folder, rank->count);

		if (err)
			dsu_manifest_add_fault(&folder->manifest, dsu_error_message(err));
		dsu_say_error(err);
	}
}

int dsu_folder_create_part(struct dsu_folder *folder, const char *name)
{
	int fd = DSU_RETRY_FOR_DESCRIPTOR(openat(folder->fd, name,
						 O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
						 DSU_RECORDING_FILE_MODE));

	if (fd >= 0)
		dsu_manifest_begin_part(&folder->manifest, name);
	return fd;
}

struct dsu_error *dsu_folder_create_subfolder(struct dsu_folder *folder, const char *name)
{
	if (mkdirat(folder->fd, name, DSU_RECORDING_FOLDER_MODE))
		return dsu_fail_errno(errno, "%s/%s", folder->path, name);
	dsu_manifest_begin_part(&folder->manifest, name);
	return NULL;
}

static struct dsu_error *end_file(struct dsu_folder *folder, const FTSENT *entry)
{
	struct dsu_part part = { .name = entry->fts_path + strlen(folder->path) + 1,
				 .kind = DSU_PART_FILE };

	if (entry->fts_info == FTS_DP) {
		part.kind = DSU_PART_FOLDER;
	} else if (entry->fts_info == FTS_F) {
		DSU_TRY(dsu_part_measure(&part, entry->fts_path));
	} else {
		return entry->fts_errno ? dsu_fail_errno(entry->fts_errno, "%s", entry->fts_path) :
					  NULL;
	}
	/* A file system that has no modes refuses this, and nothing can be done about that. */
	chmod(entry->fts_path,
	      part.kind == DSU_PART_FILE ? DSU_RECORDING_FILE_MODE : DSU_RECORDING_FOLDER_MODE);
	if (part.kind == DSU_PART_FILE || entry->fts_level == FTS_ROOTLEVEL)
		dsu_manifest_end_part(&folder->manifest, &part);
	return NULL;
}

struct dsu_error *dsu_folder_end_files(struct dsu_folder *folder, const char *name)
{
	__autofree char *path = dsu_format("%s/%s", folder->path, name);
	FTS *tree = path ? fts_open((char *[]){ path, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL) :
			   NULL;
	struct dsu_error *err = tree ? NULL : dsu_no_memory();

	for (const FTSENT *entry; !err && (entry = fts_read(tree));)
		err = end_file(folder, entry);
	if (tree)
		fts_close(tree);
	return err;
}

/* What a card sent wrongly is in its capture, and has been told. This looks for what is not there. */
static void open_each_capture(const struct dsu_folder *folder, const struct dsu_manifest *manifest,
			      struct dsu_damage *damage)
{
	dsu_vector_for_each(part, &manifest->parts) {
		__autofree char *path = dsu_format("%s/%s", folder->path, part->name);
		struct dsu_damage inside = { 0 };
		struct dsu_capture capture;
		struct dsu_error *err;

		if (part->kind != DSU_PART_CAPTURE || !path)
			continue;
		err = dsu_capture_open(&capture, path, &inside);
		if (err)
			dsu_damage_report(damage, 0, "%s", dsu_error_message(err));
		else
			dsu_part_verify(part, path, &capture, damage);
		dsu_capture_close(&capture);
		dsu_damage_free(&inside);
		dsu_error_free(err);
	}
}

/* Each folder changes hands after what it holds, so that its new owner cannot swap those. */
static void give_tree(int parent, const char *name, uid_t user, gid_t group)
{
	int fd = openat(parent, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct dirent **entries = NULL;
	struct stat st;
	int count;

	if (fd < 0)
		return;
	count = scandirat(fd, ".", &entries, NULL, NULL);
	for (int i = 0; i < count; i++) {
		if (!dsu_is_dot_entry(entries[i]->d_name))
			give_tree(fd, entries[i]->d_name, user, group);
		free(entries[i]);
	}
	free(entries);
	if (!fstat(fd, &st) && !st.st_uid && (S_ISDIR(st.st_mode) || st.st_nlink == 1) &&
	    fchownat(fd, "", user, group, AT_EMPTY_PATH))
		dsu_say("%s: stays root's: %s", name, strerror(errno));
	close(fd);
}

/* False unless we run under sudo. */
static bool find_sudo_user(uid_t *user, gid_t *group)
{
	const char *user_text = getenv("SUDO_UID"), *group_text = getenv("SUDO_GID");

	if (geteuid() || !user_text || !group_text)
		return false;
	*user = strtoul(user_text, NULL, 10);
	*group = strtoul(group_text, NULL, 10);
	return true;
}

static int give_entry(struct dsu_folder *folder, const char *name)
{
	uid_t user;
	gid_t group;

	if (find_sudo_user(&user, &group))
		give_tree(folder->fd, name, user, group);
	return 0;
}

/* Only its owner can read a recording, so one that was made under sudo goes to who asked for it. */
static void give_to_sudo_user(struct dsu_folder *folder)
{
	uid_t user;
	gid_t group;

	if (!folder->first_made) {
		for_each_entry(folder, ".", give_entry);
		return;
	}
	give_entry(folder, ".");
	if (folder->rank->job_folder && strcmp(folder->first_made, folder->path) != 0 &&
	    find_sudo_user(&user, &group) && lchown(folder->rank->job_folder, user, group))
		dsu_say("%s: stays root's: %s", folder->rank->job_folder, strerror(errno));
}

struct dsu_error *dsu_folder_seal(struct dsu_folder *folder)
{
	__autofree char *path = dsu_format("%s/" DSU_MANIFEST_NAME, folder->path);
	struct dsu_manifest manifest = { 0 };
	struct dsu_damage damage = { 0 };
	struct dsu_error *err = path ? dsu_manifest_read(&manifest, path) : dsu_no_memory();
	int errnum;

	open_each_capture(folder, &manifest, &damage);
	if (folder->rank->job_folder)
		dsu_manifest_add_job(&folder->manifest, dsu_rank_count_recordings(folder->rank));
	errnum = dsu_manifest_seal(&folder->manifest);
	if (errnum)
		err = dsu_first_error(err, dsu_fail_errno(errnum, "%s: is not sealed", path));
	else if (damage.warnings.count)
		err = dsu_first_error(err,
				      dsu_fail(DSU_ERROR_SYSTEM, "%s", damage.warnings.items[0]));
	dsu_damage_free(&damage);
	dsu_manifest_free(&manifest);
	give_to_sudo_user(folder);
	return err;
}

void dsu_folder_release(struct dsu_folder *folder)
{
	if (folder->is_claimed) {
		dsu_manifest_close(&folder->manifest);
		close(folder->fd);
	}
	free(folder->first_made);
	*folder = (struct dsu_folder){ 0 };
}
