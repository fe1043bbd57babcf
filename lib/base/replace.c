// SPDX-License-Identifier: MIT
/* Giving a file new contents, and keeping all else about it. */
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

/* Gives 0 or an errno. */
static int copy_attributes(const char *from, int fd)
{
	__autofree char *names = malloc(XATTR_LIST_MAX), *value = malloc(XATTR_SIZE_MAX);
	ssize_t size = names && value ? listxattr(from, names, XATTR_LIST_MAX) : -1;

	if (size < 0)
		return errno == ENOTSUP ? 0 : errno;
	/* The new file may have got one from its folder. */
	fremovexattr(fd, "system.posix_acl_access");
	for (const char *name = names; name < names + size; name += strlen(name) + 1) {
		ssize_t length = getxattr(from, name, value, XATTR_SIZE_MAX);

		if (length < 0 || fsetxattr(fd, name, value, length, 0))
			return errno;
	}
	return 0;
}

static struct dsu_error *fill_replacement(int fd, const char *path, const struct stat *old,
					  const void *data, size_t size)
{
	int errnum = dsu_write_all(fd, data, size);

	/* Only root can give a file away; anyone else becomes its owner, as with an editor. */
	if (errnum || (fchown(fd, old->st_uid, old->st_gid) && errno != EPERM))
		return dsu_fail_errno(errnum ?: errno, "%s: left unchanged", path);
	errnum = copy_attributes(path, fd);
	if (errnum)
		return dsu_fail_errno(errnum,
				      "%s: left unchanged, since its extended attributes cannot be "
				      "kept (work on a copy)",
				      path);
	if (fchmod(fd, old->st_mode & 07777) || fsync(fd))
		return dsu_fail_errno(errno, "%s: left unchanged", path);
	return NULL;
}

static struct dsu_error *replace_by_rename(const char *path, const char *target,
					   const struct stat *old, const void *data, size_t size)
{
	__autofree char *temporary = dsu_format("%s.XXXXXX", target);
	int fd = temporary ? mkostemp(temporary, O_CLOEXEC) : -1;
	struct dsu_error *err;

	if (fd < 0)
		return dsu_fail_errno(
			errno, "%s: cannot write in its folder (work on a copy elsewhere)", path);
	err = fill_replacement(fd, path, old, data, size);
	close(fd);
	if (!err && rename(temporary, target))
		err = dsu_fail_errno(errno, "%s: left unchanged", path);
	if (err)
		unlink(temporary);
	return err;
}

/* Writes the bytes of @to that differ from @from, and gives how far it came. */
static size_t write_differences(int fd, const char *from, const char *to, size_t size)
{
	size_t done = 0;

	while (done < size && (from[done] == to[done] || pwrite(fd, to + done, 1, (off_t)done) > 0))
		done++;
	return done;
}

/* A rename would part the file from its other names. */
static struct dsu_error *patch_in_place(const char *path, const struct stat *old, const void *data,
					size_t size)
{
	__autofree char *before = malloc(size + 1);
	struct dsu_error *err = NULL;
	size_t done;
	int fd;

	if (old->st_mode & (S_ISUID | S_ISGID) ||
	    getxattr(path, "security.capability", NULL, 0) > 0)
		return dsu_fail(
			DSU_ERROR_INVALID,
			"%s: left unchanged, since it has hard links, and writing to it would "
			"take away its privileges; work on a copy",
			path);
	fd = before ? open(path, O_RDWR | O_CLOEXEC) : -1;
	if (fd < 0)
		return dsu_fail_errno(errno, "%s: left unchanged", path);
	if (dsu_read_at(fd, before, size + 1, 0) != (ssize_t)size) {
		err = dsu_fail(DSU_ERROR_BUSY, "%s: has changed since it was read; try again",
			       path);
	} else if ((done = write_differences(fd, before, data, size)) < size || fsync(fd)) {
		err = dsu_fail_errno(errno, "%s: left unchanged", path);
		write_differences(fd, data, before, done);
	}
	close(fd);
	return err;
}

struct dsu_error *dsu_replace_file(const char *path, const void *data, size_t size)
{
	__autofree char *target = realpath(path, NULL);
	struct dsu_error *err;
	struct stat old;
	sigset_t mask;

	/* A rename would also replace a file that its owner has made read-only. */
	if (!target || stat(target, &old) || access(target, W_OK))
		return dsu_fail_errno(errno, "%s: cannot change it (work on a copy that you own)",
				      path);
	mask = dsu_hold_signals();
	err = old.st_nlink > 1 ? patch_in_place(path, &old, data, size) :
				 replace_by_rename(path, target, &old, data, size);
	dsu_restore_signals(&mask);
	return err;
}
