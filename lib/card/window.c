// SPDX-License-Identifier: MIT
#include "card/window.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/file.h"
#include "base/units.h"

/* A lock is on a range of file offsets, whose top bits are the lock's number and the map's. */
#define LOCK_MAP_SHIFT 56
#define LOCK_NUMBER_SHIFT 60

bool dsu_parse_offset(const char *text, uint64_t *number)
{
	char *end;

	if (strncasecmp(text, "0x", 2) != 0)
		return dsu_parse_size(text, number);
	errno = 0;
	*number = strtoull(text, &end, 16);
	return !errno && !*end;
}

static struct dsu_error *check_range(struct dsu_window *window, const char *path)
{
	struct stat st;

	if (fstat(window->fd, &st))
		return dsu_fail_errno(errno, "%s", path);
	if (!window->size && S_ISREG(st.st_mode))
		window->size = st.st_size & ~3;
	if (!window->size || (window->offset | window->size) % 4 || window->offset > INT64_MAX)
		return dsu_fail(
			DSU_ERROR_INVALID,
			"%s: the memory is empty, or its offset or size is no multiple of 4", path);
	if (S_ISREG(st.st_mode) && !dsu_fits(window->offset, window->size, st.st_size))
		return dsu_fail(DSU_ERROR_INVALID,
				"%s: has only %s, and %" PRIu64 " bytes at %#" PRIx64
				" lie beyond that",
				path, dsu_size_label(st.st_size).text, window->size,
				window->offset);
	return NULL;
}

struct dsu_error *dsu_window_open(struct dsu_window *window, const char *path, uint64_t offset,
				  uint64_t size)
{
	/* With O_SYNC, /dev/mem maps without the cache. */
	const int flags = O_CLOEXEC | O_NOCTTY | O_NONBLOCK | O_SYNC;
	size_t lead = offset % getpagesize();
	uint8_t *pages;

	*window = (struct dsu_window){ .fd = open(path, O_RDWR | flags),
				       .offset = offset,
				       .size = size };
	window->read_only = window->fd < 0;
	if (window->read_only)
		window->fd = open(path, O_RDONLY | flags);
	if (window->fd < 0)
		return dsu_fail_errno(errno, "%s", path);
	DSU_TRY(check_range(window, path));
	pages = mmap(NULL, lead + window->size, PROT_READ | (window->read_only ? 0 : PROT_WRITE),
		     MAP_SHARED, window->fd, (off_t)(offset - lead));
	if (pages == MAP_FAILED)
		return dsu_fail_errno(errno, "%s: cannot map %" PRIu64 " bytes at %#" PRIx64, path,
				      window->size, offset);
	window->bytes = pages + lead;
	return NULL;
}

struct dsu_error *dsu_window_open_named(struct dsu_window *window, const char *name,
					char **absolute)
{
	__autofree char *path = strdup(name), *real = NULL;
	char *at = path && access(path, F_OK) ? strrchr(path, '@') : NULL,
	     *plus = at ? strchr(at, '+') : NULL;
	uint64_t offset = 0, size = 0;

	if (!path)
		return dsu_no_memory();
	if (plus)
		*at = *plus = '\0';
	if (at && (!plus || !dsu_parse_offset(at + 1, &offset) ||
		   !dsu_parse_offset(plus + 1, &size) || !size))
		return dsu_fail(DSU_ERROR_INVALID,
				"%s: is no file, nor a board's memory such as /dev/uio0@0x1000+64k",
				name);
	real = realpath(path, NULL);
	if (!real)
		return dsu_fail_errno(errno, "%s: no board there", path);
	*absolute = dsu_format("%s%s", real, name + strlen(path));
	return *absolute ? dsu_window_open(window, path, offset, size) : dsu_no_memory();
}

bool dsu_names_device_memory(const char *name)
{
	return access(name, F_OK) && strchr(name, '@');
}

void dsu_window_close(struct dsu_window *window)
{
	size_t lead = window->offset % getpagesize();

	if (window->bytes)
		munmap(window->bytes - lead, lead + window->size);
	if (window->fd > 0)
		close(window->fd);
	*window = (struct dsu_window){ 0 };
}

int dsu_window_lock(const struct dsu_window *window, int which, int command, short type)
{
	uint64_t base = (uint64_t)which << LOCK_NUMBER_SHIFT | (uint64_t)window->map
								       << LOCK_MAP_SHIFT;
	struct flock lock = { .l_type = type,
			      .l_start = (off_t)(base + window->offset),
			      .l_len = (off_t)window->size };

	if (fcntl(window->fd, command, &lock))
		return errno;
	return command == F_OFD_GETLK && lock.l_type != F_UNLCK ? EAGAIN : 0;
}

void dsu_window_read(void *to, const void *from, size_t size)
{
	for (size_t i = 0; i < size / 4; i++) {
		uint32_t word = ((const volatile uint32_t *)from)[i];

		memcpy((char *)to + 4 * i, &word, 4);
	}
}
