// SPDX-License-Identifier: MIT
#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/text.h"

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

char *dsu_folder_of(const char *path)
{
	__autofree char *copy = strdup(path);

	return copy ? strdup(dirname(copy)) : NULL;
}

struct dsu_error *dsu_require_unused_folder(const char *path)
{
	DIR *folder = opendir(path);
	struct dirent *entry;
	bool empty = true;

	if (!folder)
		return errno == ENOENT ? NULL : dsu_fail_errno(errno, "%s", path);
	while (empty && (entry = readdir(folder)))
		empty = dsu_is_dot_entry(entry->d_name);
	closedir(folder);
	if (empty)
		return NULL;
	return dsu_fail(DSU_ERROR_INVALID, "%s: exists and is not empty; name a new folder", path);
}

struct dsu_error *dsu_make_folder(const char *path)
{
	return dsu_make_folder_with_mode(path, 0777);
}

struct dsu_error *dsu_make_folder_with_mode(const char *path, mode_t mode)
{
	__autofree char *prefix = dsu_format("%s/", path);

	if (!prefix)
		return dsu_no_memory();
	for (char *slash = strchr(prefix + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		if (mkdir(prefix, mode) && errno != EEXIST)
			return dsu_fail_errno(errno, "%s: cannot create the folder", prefix);
		*slash = '/';
	}
	return NULL;
}

int dsu_make_temporary_folder(const char *parent, const char *prefix, char **path)
{
	__autofree char *absolute = realpath(parent, NULL);
	char *made = absolute ? dsu_format("%s/%sXXXXXX", absolute, prefix) : NULL;
	sigset_t mask = dsu_hold_signals();
	int errnum = made && mkdtemp(made) ? 0 : errno;

	if (made && !errnum && !dsu_register_temporary(made)) {
		rmdir(made);
		errnum = ENOMEM;
	}
	dsu_restore_signals(&mask);
	if (made && !errnum) {
		*path = made;
		return 0;
	}
	free(made);
	return errnum ?: ENOMEM;
}

struct dsu_error *dsu_user_folder(const char *variable, const char *in_home, char **path)
{
	const char *base = getenv(variable), *home = getenv("HOME");

	if (!(base && *base) && !(home && *home))
		return dsu_fail(DSU_ERROR_INVALID,
				"neither %s nor HOME is set; set one to a folder of yours",
				variable);
	*path = base && *base ? dsu_format("%s/dsutrace", base) :
				dsu_format("%s/%s/dsutrace", home, in_home);
	if (!*path)
		return dsu_no_memory();
	dsu_error_free(dsu_make_folder(*path));
	/* What is kept there tells what the traces do. */
	if (chmod(*path, 0700) || access(*path, W_OK))
		return dsu_fail_errno(errno,
				      "%s: cannot keep files there (set %s to another folder)",
				      *path, variable);
	return NULL;
}

const char *dsu_scratch_folder(void)
{
	const char *folder = getenv("TMPDIR");

	return folder && *folder ? folder : "/tmp";
}

int dsu_open_nameless(void)
{
	__autofree char *path = dsu_format("%s/dsutrace-XXXXXX", dsu_scratch_folder());
	sigset_t mask = dsu_hold_signals();
	int fd = path ? mkostemp(path, O_CLOEXEC) : -1;

	if (fd >= 0)
		unlink(path);
	dsu_restore_signals(&mask);
	return fd;
}

struct dsu_error *dsu_make_scratch(char **path)
{
	const char *parent = dsu_scratch_folder();
	int errnum = dsu_make_temporary_folder(parent, "dsutrace-", path);

	if (errnum)
		return dsu_fail_errno(errnum, "%s: cannot make a temporary folder (set TMPDIR)",
				      parent);
	return NULL;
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
	if (out >= 0 && close(out) && !err)
		err = dsu_fail_errno(errno, "%s", to);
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
	/* A byte takes 9 at most, as in '$'\033''. */
	char *word = malloc(9 * strlen(text) + 5), *at = word;
	bool quoted = text[strspn(text, plain)];

	if (!word)
		return NULL;
	at = stpcpy(stpcpy(at, *text == '-' ? "./" : ""), quoted ? "'" : "");
	for (const char *end = text + strlen(text); text < end;) {
		size_t size = dsu_printable_size(text, end - text);

		if (!size)
			at += sprintf(at, "'$'\\%03o''", (unsigned char)*text);
		else
			at = *text == '\'' ? stpcpy(at, "'\\''") : mempcpy(at, text, size);
		text += size ?: 1;
	}
	stpcpy(at, quoted ? "'" : "");
	return word;
}

uint64_t dsu_folder_size(const char *path)
{
	DIR *folder = opendir(path);
	uint64_t size = 0;
	struct stat st;

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		if (!fstatat(dirfd(folder), entry->d_name, &st, 0) && S_ISREG(st.st_mode))
			size += st.st_size;
	}
	if (folder)
		closedir(folder);
	return size;
}
