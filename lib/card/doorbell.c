// SPDX-License-Identifier: MIT
#include "card/doorbell.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include "base/file.h"

struct dsu_error *dsu_doorbell_open(struct dsu_doorbell *doorbell, const char *name)
{
	__autofree char *path = strdup(name);
	char *offset = path && access(path, F_OK) ? strrchr(path, '@') : NULL, *value;
	uint64_t at, word;

	if (!offset) {
		/* For reading too, so that a FIFO need not have its reader yet. */
		doorbell->fd = open(name, O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
		return doorbell->fd < 0 ? dsu_fail_errno(errno, "--doorbell %s", name) : NULL;
	}
	*offset++ = '\0';
	value = strchr(offset, '=');
	if (value)
		*value++ = '\0';
	if (!value || !dsu_parse_offset(offset, &at) || !dsu_parse_offset(value, &word) ||
	    word >> 32)
		return dsu_fail(
			DSU_ERROR_USAGE,
			"--doorbell: '%s' is no file, nor a register such as /dev/uio0@0x40=1",
			name);
	doorbell->value = word;
	DSU_TRY(dsu_window_open(&doorbell->window, path, at, sizeof(uint32_t)));
	return doorbell->window.read_only ? dsu_fail_errno(EACCES, "--doorbell %s", path) : NULL;
}

bool dsu_doorbell_ring(const struct dsu_doorbell *doorbell)
{
	if (doorbell->window.bytes)
		dsu_window_put(&doorbell->window, (uint32_t *)doorbell->window.bytes,
			       doorbell->value);
	else if (doorbell->fd > 0)
		dsu_write_all(doorbell->fd, "", 1);
	return doorbell->window.bytes || doorbell->fd > 0;
}

void dsu_doorbell_close(struct dsu_doorbell *doorbell)
{
	if (doorbell->fd > 0)
		close(doorbell->fd);
	dsu_window_close(&doorbell->window);
}
