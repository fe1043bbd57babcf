// SPDX-License-Identifier: MIT
#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <ftw.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

char *dsu_format(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);
	return text;
}

char *dsu_read_line(const char *folder, const char *name)
{
	__autofree char *path = folder ? dsu_format("%s/%s", folder, name) : NULL;
	FILE *file = path ? fopen(path, "re") : NULL;
	char *line = NULL;

	if (!file)
		return NULL;
	if (fscanf(file, "%m[^\n]", &line) != 1)
		line = NULL;
	fclose(file);
	return line;
}

int dsu_write_parts(int fd, struct iovec *parts, int count)
{
	while (count) {
		ssize_t written = TEMP_FAILURE_RETRY(writev(fd, parts, count));

		if (written < 0)
			return errno;
		for (; count && (size_t)written >= parts->iov_len; parts++, count--)
			written -= (ssize_t)parts->iov_len;
		if (count) {
			parts->iov_base = (char *)parts->iov_base + written;
			parts->iov_len -= written;
		}
	}
	return 0;
}

int dsu_write_all(int fd, const void *data, size_t size)
{
	return dsu_write_parts(fd, &(struct iovec){ (void *)data, size }, 1);
}

ssize_t dsu_read_at(int fd, void *buf, size_t size, uint64_t offset)
{
	size_t done = 0;

	while (done < size) {
		ssize_t got = TEMP_FAILURE_RETRY(
			pread(fd, (char *)buf + done, size - done, (off_t)(offset + done)));

		if (got < 0)
			return -1;
		if (!got)
			break;
		done += got;
	}
	return (ssize_t)done;
}

void dsu_allow_many_files(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

struct dsu_error *dsu_open_regular(const char *path, int *fd, uint64_t *size)
{
	struct stat st;

	/* Before the open, because opening a device can do something. */
	if (stat(path, &st))
		return dsu_fail_errno(errno, "%s", path);
	if (!S_ISREG(st.st_mode))
		return dsu_fail(DSU_ERROR_FORMAT, "%s: is %s; name a regular file", path,
				S_ISDIR(st.st_mode) ? "a folder" : "a device, pipe or socket");
	*fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (*fd < 0)
		return dsu_fail_errno(errno, "%s", path);
	*size = st.st_size;
	return NULL;
}

/* Gives 0 or an errno. */
static int fill_replacement(int fd, const struct stat *old, const void *data, size_t size)
{
	int errnum = dsu_write_all(fd, data, size);

	if (errnum)
		return errnum;
	/* Only root can give a file away; anyone else becomes its owner, as with an editor. */
	if (fchown(fd, old->st_uid, old->st_gid) && errno != EPERM)
		return errno;
	return fchmod(fd, old->st_mode & 07777) || fsync(fd) ? errno : 0;
}

struct dsu_error *dsu_replace_file(const char *path, const void *data, size_t size)
{
	__autofree char *target = realpath(path, NULL);
	__autofree char *temporary = NULL;
	struct stat old;
	int fd, errnum;

	/* A rename would also replace a file that its owner has made read-only. */
	if (!target || stat(target, &old) || access(target, W_OK))
		return dsu_fail_errno(errno, "%s: cannot change it (work on a copy that you own)",
				      path);
	temporary = dsu_format("%s.XXXXXX", target);
	if (!temporary)
		return dsu_no_memory();
	fd = mkostemp(temporary, O_CLOEXEC);
	if (fd < 0)
		return dsu_fail_errno(
			errno, "%s: cannot write in its folder (work on a copy elsewhere)", path);
	errnum = fill_replacement(fd, &old, data, size);
	close(fd);
	if (!errnum && rename(temporary, target))
		errnum = errno;
	if (!errnum)
		return NULL;
	unlink(temporary);
	return dsu_fail_errno(errnum, "%s: left unchanged", path);
}

struct dsu_error *dsu_require_unused_folder(const char *path)
{
	DIR *folder = opendir(path);
	struct dirent *entry;
	bool empty = true;

	if (!folder)
		return errno == ENOENT ? NULL : dsu_fail_errno(errno, "%s", path);
	while (empty && (entry = readdir(folder)))
		empty = !strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..");
	closedir(folder);
	if (empty)
		return NULL;
	return dsu_fail(DSU_ERROR_INVALID, "%s: exists and is not empty; name a new folder", path);
}

struct dsu_error *dsu_make_folder(const char *path)
{
	__autofree char *prefix = dsu_format("%s/", path);

	if (!prefix)
		return dsu_no_memory();
	for (char *slash = strchr(prefix + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		if (mkdir(prefix, 0777) && errno != EEXIST)
			return dsu_fail_errno(errno, "%s: cannot create the folder", prefix);
		*slash = '/';
	}
	return NULL;
}

struct dsu_error *dsu_make_scratch(char **path)
{
	const char *named = getenv("TMPDIR"), *parent = named && *named ? named : "/tmp";
	__autofree char *absolute = realpath(parent, NULL);
	char *made = absolute ? dsu_format("%s/dsutrace-XXXXXX", absolute) : NULL;

	if (made && mkdtemp(made)) {
		*path = made;
		return NULL;
	}
	free(made);
	return dsu_fail_errno(errno, "%s: cannot make a temporary folder (set TMPDIR)", parent);
}

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *walk)
{
	(void)st;
	(void)type;
	(void)walk;
	return remove(path);
}

void dsu_remove_tree(const char *path)
{
	nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

struct dsu_error *dsu_copy_file(const char *from, const char *to, uint64_t limit)
{
	struct dsu_error *err;
	ssize_t sent = 1;
	uint64_t size;
	int in, out;

	DSU_TRY(dsu_open_regular(from, &in, &size));
	out = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	for (size = MIN(size, limit); out >= 0 && size && sent > 0; size -= sent)
		sent = sendfile(out, in, NULL, MIN(size, INT32_MAX));
	err = out < 0 || sent < 0 ? dsu_fail_errno(errno, "%s", to) : NULL;
	close(in);
	if (out >= 0)
		close(out);
	return err;
}

struct dsu_error *dsu_copy_tree(const char *from, const char *to)
{
	FTS *tree = fts_open((char *[]){ (char *)from, NULL }, FTS_LOGICAL | FTS_NOCHDIR, NULL);
	struct dsu_error *err = tree ? NULL : dsu_fail_errno(errno, "%s", from);

	for (const FTSENT *entry; !err && (entry = fts_read(tree));) {
		__autofree char *copy = dsu_format("%s/%s", to, entry->fts_path + strlen(from));

		if (!copy)
			err = dsu_no_memory();
		else if (entry->fts_info == FTS_D)
			err = dsu_make_folder(copy);
		else if (entry->fts_info == FTS_F)
			err = dsu_copy_file(entry->fts_path, copy, UINT64_MAX);
		else if (entry->fts_errno)
			err = dsu_fail_errno(entry->fts_errno, "%s", entry->fts_path);
	}
	if (tree)
		fts_close(tree);
	return err;
}

char *dsu_shell_word(const char *text)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:@,";
	char *word = malloc(4 * strlen(text) + 5), *at = word;
	bool quoted = text[strspn(text, plain)];

	if (!word)
		return NULL;
	at = stpcpy(stpcpy(at, *text == '-' ? "./" : ""), quoted ? "'" : "");
	for (; *text; text++)
		at = *text == '\'' ? stpcpy(at, "'\\''") : mempcpy(at, text, 1);
	stpcpy(at, quoted ? "'" : "");
	return word;
}
