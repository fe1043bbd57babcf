// SPDX-License-Identifier: MIT
#include "card/doorbell.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include "base/file.h"
#include "card/uio.h"

/* It reads too, so that a FIFO need not have its reader yet. */
#define OPEN_FLAGS (O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK)

static struct dsu_error *malformed(const char *name)
{
	return dsu_fail(DSU_ERROR_USAGE,
			"--doorbell: '%s' is no file, nor a register such as /dev/uio0@0x40=1",
			name);
}

static int call_irqcontrol(const struct dsu_doorbell *doorbell)
{
	return dsu_write_all(doorbell->uio, &doorbell->value, sizeof(doorbell->value));
}

static struct dsu_error *open_uio(struct dsu_doorbell *doorbell, const char *device)
{
	int errnum;

	DSU_TRY(dsu_uio_check_use(device));
	doorbell->uio = open(device, OPEN_FLAGS);
	if (doorbell->uio < 0)
		return errno == EACCES ? dsu_uio_refusal(device, errno) :
					 dsu_fail_errno(errno, "--doorbell %s", device);
	errnum = call_irqcontrol(doorbell);
	if (!errnum)
		return NULL;
	/* The kernel gives EIO for a device without an interrupt, and ENOSYS without irqcontrol(). */
	return dsu_fail(DSU_ERROR_INVALID,
			"--doorbell %s: its driver %s; name the register that interrupts the "
			"board, as in %s:map0@0x40=1",
			device,
			errnum == EIO || errnum == ENOSYS ? "offers no irqcontrol" :
							    "refuses this value for irqcontrol",
			device);
}

static struct dsu_error *open_register(struct dsu_doorbell *doorbell, const char *path,
				       uint64_t offset)
{
	DSU_TRY(dsu_window_open(&doorbell->window, path, offset, sizeof(uint32_t)));
	return doorbell->window.read_only ? dsu_fail_errno(EACCES, "--doorbell %s", path) : NULL;
}

struct dsu_error *dsu_doorbell_open(struct dsu_doorbell *doorbell, const char *name)
{
	__autofree char *path = strdup(name);
	uint64_t offset, value = 1;
	char *equals, *at;
	size_t device_length;

	if (!path)
		return dsu_no_memory();
	equals = access(path, F_OK) ? strrchr(path, '=') : NULL;
	if (equals)
		*equals = '\0';
	if (equals && (!dsu_parse_offset(equals + 1, &value) || value >> 32))
		return malformed(name);
	doorbell->value = value;
	device_length = dsu_uio_device_length(path);
	if (device_length && !path[device_length])
		return open_uio(doorbell, path);
	at = access(path, F_OK) ? strrchr(path, '@') : NULL;
	if (!at && !equals && !device_length) {
		doorbell->fd = open(name, OPEN_FLAGS);
		return doorbell->fd < 0 ? dsu_fail_errno(errno, "--doorbell %s", name) : NULL;
	}
	if (!at || !equals || !dsu_parse_offset(at + 1, &offset))
		return malformed(name);
	*at = '\0';
	return open_register(doorbell, path, offset);
}

bool dsu_doorbell_ring(const struct dsu_doorbell *doorbell)
{
	if (doorbell->window.bytes)
		dsu_window_put(&doorbell->window, (uint32_t *)doorbell->window.bytes,
			       doorbell->value);
	else if (doorbell->uio > 0)
		call_irqcontrol(doorbell);
	else if (doorbell->fd > 0)
		dsu_write_all(doorbell->fd, "", 1);
	else
		return false;
	return true;
}

void dsu_doorbell_close(struct dsu_doorbell *doorbell)
{
	if (doorbell->fd > 0)
		close(doorbell->fd);
	if (doorbell->uio > 0)
		close(doorbell->uio);
	dsu_window_close(&doorbell->window);
}
