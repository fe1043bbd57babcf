// SPDX-License-Identifier: MIT
#include "base/spool.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>
#include "base/file.h"

#define MEMORY_MAX (256 << 20)

static int copy_to(int fd, const struct dsu_spool *spool)
{
	for (off_t done = 0; (uint64_t)done < spool->size;) {
		ssize_t sent = sendfile(fd, spool->fd, &done, MIN(spool->size - done, INT32_MAX));

		if (sent <= 0)
			return sent ? errno : EIO;
	}
	return 0;
}

/* This gives 0 or an errno. After a failure the old file stays, so that it can be copied further. */
static int move_on(struct dsu_spool *spool)
{
	bool to_memory = ++spool->place == DSU_SPOOL_MEMORY;
	int fd, errnum;

	spool->size_max = to_memory ? MEMORY_MAX : UINT64_MAX;
	if (spool->size > spool->size_max)
		return ENOSPC;
	fd = to_memory ? memfd_create("dsutrace", MFD_CLOEXEC) : dsu_open_nameless();
	if (fd < 0)
		return errno;
	errnum = copy_to(fd, spool);
	if (errnum) {
		close(fd);
		return errnum;
	}
	dsu_spool_close(spool);
	spool->fd = fd;
	return 0;
}

static int write_here(const struct dsu_spool *spool, const void *data, size_t size)
{
	return spool->size + size > spool->size_max ? ENOSPC : dsu_write_all(spool->fd, data, size);
}

void dsu_spool_append(struct dsu_spool *spool, const void *data, size_t size)
{
	int errnum = spool->has_failed || !size ? 0 : write_here(spool, data, size);

	while (errnum && spool->place != DSU_SPOOL_MEMORY) {
		spool->errnum = errnum;
		errnum = move_on(spool) ?: write_here(spool, data, size);
	}
	spool->has_failed |= errnum != 0;
	spool->size += size;
}

struct dsu_error *dsu_spool_failure(const struct dsu_spool *spool, const char *what)
{
	if (!spool->has_failed)
		return NULL;
	return dsu_fail_errno(
		spool->errnum,
		"%s: cannot hold %s (set TMPDIR to a folder with more room, or select "
		"less)",
		dsu_scratch_folder(), what);
}

void dsu_spool_close(struct dsu_spool *spool)
{
	if (spool->fd >= 0)
		close(spool->fd);
	spool->fd = -1;
}
