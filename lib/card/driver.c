// SPDX-License-Identifier: MIT
/* The link through dsu_pcie.ko. */
#include "card/link.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>
#include "card/board.h"

struct driver_link {
	struct dsu_link link;
	int fd;
	void *ring;
	uint32_t ring_size;
};

static struct driver_link *driver_of(struct dsu_link *link)
{
	return container_of(link, struct driver_link, link);
}

static int driver_request(struct dsu_link *link, unsigned long request, void *args)
{
	return ioctl(driver_of(link)->fd, request, args) ? errno : 0;
}

static const uint8_t *driver_map_ring(struct dsu_link *link, uint32_t size)
{
	struct driver_link *driver = driver_of(link);
	void *ring = mmap(NULL, size, PROT_READ, MAP_SHARED, driver->fd, 0);

	if (ring == MAP_FAILED)
		return NULL;
	driver->ring = ring;
	driver->ring_size = size;
	return ring;
}

static struct pollfd driver_watch(struct dsu_link *link, enum dsu_watch what)
{
	static const short events[DSU_WATCHES] = {
		[DSU_WATCH_READABLE] = POLLIN,
		[DSU_WATCH_WRITABLE] = POLLOUT,
		[DSU_WATCH_NOTICE] = POLLIN | POLLPRI,
	};

	return (struct pollfd){ .fd = driver_of(link)->fd, .events = events[what] };
}

static void driver_close(struct dsu_link *link)
{
	struct driver_link *driver = driver_of(link);

	if (driver->ring)
		munmap(driver->ring, driver->ring_size);
	close(driver->fd);
	free(driver);
}

static const struct dsu_link_ops driver_ops = {
	.request = driver_request,
	.map_ring = driver_map_ring,
	.watch = driver_watch,
	.close = driver_close,
};

static struct dsu_error *refuse_open(const char *path, int errnum)
{
	if (errnum == EACCES)
		return dsu_fail(
			DSU_ERROR_PERMISSION,
			"%s: permission denied; join the group dsu, or dsu-trace to capture "
			"only ('dsutrace doctor' says how)",
			path);
	return dsu_link_error(path, errnum);
}

struct dsu_error *dsu_link_open_driver(const char *path, struct dsu_link **out)
{
	int fd = open(path, O_RDWR | O_CLOEXEC | O_NOCTTY);
	struct dsu_info_args info = { 0 };
	struct driver_link *driver;

	if (fd < 0)
		return refuse_open(path, errno);
	if (ioctl(fd, DSU_IOC_INFO, &info)) {
		close(fd);
		return dsu_fail(
			DSU_ERROR_INVALID,
			"%s: is no node of dsu_pcie; 'dsutrace devices' lists the cards, and "
			"a board's memory is named as PATH@OFFSET+SIZE",
			path);
	}
	if (info.flags & DSU_INFO_LENT) {
		close(fd);
		return dsu_board_open_lent(path, &info, out);
	}
	driver = calloc(1, sizeof(*driver));
	if (!driver) {
		close(fd);
		return dsu_no_memory();
	}
	driver->fd = fd;
	driver->link = (struct dsu_link){
		.ops = &driver_ops,
		.card = info.card,
		.id = info.number,
		.has_driver = true,
		.capture_only = info.flags & DSU_INFO_CAPTURE_ONLY,
	};
	*out = &driver->link;
	return NULL;
}
