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
#include "card/pci_resource.h"
#include "card/uio.h"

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

/* A file or device, and how a window's offsets lie in it. */
struct source {
	const char *path;
	bool is_uio;
	/* Offset 0 lies so many bytes into the first page. */
	uint64_t start;
	/* Explains a failure of open() or mmap(), where more can be said than its errno. */
	struct dsu_error *(*refusal)(const char *path, int errnum);
};

static struct dsu_error *check_range(struct dsu_window *window, const struct source *source)
{
	const char *path = source->path;
	struct stat st;

	if (fstat(window->fd, &st))
		return dsu_fail_errno(errno, "%s", path);
	if (!window->size && S_ISREG(st.st_mode))
		window->size = st.st_size & ~3;
	if (!window->size || (source->start | window->offset | window->size) % 4 ||
	    window->offset > INT64_MAX)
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

static struct dsu_error *map_source(struct dsu_window *window, const struct source *source)
{
	/* With O_SYNC, /dev/mem maps without the cache. */
	const int flags = O_CLOEXEC | O_NOCTTY | O_NONBLOCK | O_SYNC;
	const char *path = source->path;
	uint64_t at = source->start + window->offset, page = getpagesize();
	uint8_t *pages;

	window->fd = open(path, O_RDWR | flags);
	window->read_only = window->fd < 0;
	if (window->read_only)
		window->fd = open(path, O_RDONLY | flags);
	if (window->fd < 0)
		return source->refusal ? source->refusal(path, errno) :
					 dsu_fail_errno(errno, "%s", path);
	DSU_TRY(check_range(window, source));
	window->lead = source->is_uio ? at : at % page;
	pages = mmap(NULL, window->lead + window->size,
		     PROT_READ | (window->read_only ? 0 : PROT_WRITE), MAP_SHARED, window->fd,
		     (off_t)(source->is_uio ? window->map * page : at - window->lead));
	if (pages == MAP_FAILED && source->refusal)
		return source->refusal(path, errno);
	if (pages == MAP_FAILED)
		return dsu_fail_errno(errno, "%s: cannot map %" PRIu64 " bytes at %#" PRIx64, path,
				      window->size, window->offset);
	window->bytes = pages + window->lead;
	return NULL;
}

/* @name is DEVICE[:MAP], and DEVICE has @length characters. */
static struct dsu_error *open_uio(struct dsu_window *window, const char *name, size_t length)
{
	__autofree char *device = strndup(name, length);
	struct source source = { .path = device, .is_uio = true, .refusal = dsu_uio_refusal };
	struct dsu_uio_map map;

	if (!device)
		return dsu_no_memory();
	DSU_TRY(dsu_uio_find_map(device, name[length] ? name + length + 1 : NULL, window->offset,
				 window->size, &map));
	DSU_TRY(dsu_uio_check_use(device));
	window->map = map.index;
	window->size = window->size ?: (map.size - window->offset) & ~3ULL;
	source.start = map.start;
	return map_source(window, &source);
}

struct dsu_error *dsu_window_open(struct dsu_window *window, const char *path, uint64_t offset,
				  uint64_t size)
{
	size_t device_length = dsu_uio_device_length(path);
	struct source source = { .path = path };

	*window = (struct dsu_window){ .offset = offset, .size = size };
	if (device_length)
		return open_uio(window, path, device_length);
	if (dsu_is_pci_resource(path)) {
		DSU_TRY(dsu_pci_resource_check(path, &source.start));
		source.refusal = dsu_pci_resource_refusal;
	}
	return map_source(window, &source);
}

/* Gives the '@' that begins the range in @name, or NULL. */
static const char *find_range(const char *name)
{
	const char *at = access(name, F_OK) ? strrchr(name, '@') : NULL;

	/* A map that is named after its node in a device tree has one too, as in sram@40000000. */
	return at && !strchr(at, '+') && dsu_uio_device_length(name) ? NULL : at;
}

struct dsu_error *dsu_window_open_named(struct dsu_window *window, const char *name,
					char **absolute)
{
	__autofree char *path = strdup(name), *file = NULL, *real = NULL;
	char *at = path ? (char *)find_range(path) : NULL, *plus = at ? strchr(at, '+') : NULL;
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
	file = strndup(path, dsu_uio_device_length(path) ?: strlen(path));
	real = file ? realpath(file, NULL) : NULL;
	if (!real)
		return dsu_fail_errno(errno, "%s: no board there", path);
	*absolute = dsu_format("%s%s", real, name + strlen(file));
	return *absolute ? dsu_window_open(window, path, offset, size) : dsu_no_memory();
}

bool dsu_names_device_memory(const char *name)
{
	return find_range(name) || dsu_uio_device_length(name) || dsu_is_pci_resource(name);
}

void dsu_window_close(struct dsu_window *window)
{
	if (window->bytes)
		munmap(window->bytes - window->lead, window->lead + window->size);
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
