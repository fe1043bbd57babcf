// SPDX-License-Identifier: MIT
/* A serial line to a board. Linux's termios2 takes any rate, where <termios.h> knows only a list. */
#include "card/board_stream.h"

#include <asm/termbits.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* A UART still reads a rate that is off by one part in so many. */
#define RATE_PARTS 33
/* A clock sample takes so many bits of the line, and may have one part in so many of its time. */
#define SAMPLE_BITS 1600
#define SAMPLE_SHARE 20

/* A @baud of 0 keeps the line's rate. */
static struct dsu_error *configure(struct dsu_stream_board *self, uint32_t baud)
{
	struct dsu_link *link = &self->board.link;
	struct termios2 line;

	if (ioctl(self->fd, TCGETS2, &line))
		return dsu_fail_errno(errno, "%s", link->path);
	line.c_iflag = IGNBRK;
	line.c_oflag = line.c_lflag = 0;
	line.c_cflag &= ~(CSIZE | PARENB | CSTOPB | CRTSCTS | CIBAUD | (baud ? CBAUD : 0));
	line.c_cflag |= CS8 | CREAD | CLOCAL | (baud ? BOTHER : 0);
	line.c_cc[VMIN] = 1;
	line.c_cc[VTIME] = 0;
	line.c_ispeed = line.c_ospeed = baud ?: line.c_ospeed;
	/* What has come so far was read with other settings, and is flushed. */
	if (ioctl(self->fd, TCSETSF2, &line) || ioctl(self->fd, TCGETS2, &line))
		return dsu_fail_errno(errno, "%s: cannot set up the line", link->path);
	if (baud && labs((long)line.c_ospeed - (long)baud) > baud / RATE_PARTS)
		return dsu_fail(DSU_ERROR_INVALID,
				"%s: cannot run at %u baud, and has chosen %u; give the board and "
				"--baud a rate that this adapter has",
				link->path, baud, line.c_ospeed);
	self->baud = line.c_ospeed;
	link->sample_period_min_ns =
		self->baud ? NSEC_PER_SEC * SAMPLE_BITS * SAMPLE_SHARE / self->baud : 0;
	return NULL;
}

struct dsu_error *dsu_board_set_baud(struct dsu_link *link, uint32_t baud)
{
	struct dsu_stream_board *self = link->is_board ? dsu_stream_board_of(dsu_board_of(link)) :
							 NULL;

	if (link->is_relayed)
		return NULL;
	if (!self || !self->is_serial)
		return dsu_fail(DSU_ERROR_USAGE, "%s: is no serial line, so it takes no --baud",
				link->path);
	return configure(self, baud);
}

/* Two readers would each get some of the bytes. Terminal programs take the same lock. */
static struct dsu_error *take_line(struct dsu_stream_board *self)
{
	if (flock(self->fd, LOCK_EX | LOCK_NB))
		return dsu_fail(DSU_ERROR_BUSY,
				"%s: another program has this line; close that one first",
				self->board.link.path);
	self->is_serial = true;
	/* An answer to an earlier program's command may still come. */
	self->serial_number = dsu_now_ns() >> 10;
	return configure(self, 0);
}

struct dsu_error *dsu_board_open_serial(const char *path, struct dsu_link **out)
{
	__autofree char *real = realpath(path, NULL);
	int fd = real ? open(real, O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK) : -1;
	struct dsu_error *err;

	*out = NULL;
	if (fd < 0 && real && errno == EACCES && !strncmp(basename(real), "tty", 3))
		return dsu_fail(
			DSU_ERROR_PERMISSION,
			"%s: permission denied; join the group that owns it, such as dialout, "
			"and log in again",
			path);
	if (fd >= 0 && !isatty(fd)) {
		close(fd);
		fd = -1;
	}
	if (fd < 0)
		return NULL;
	DSU_TRY(dsu_stream_adopt(fd, real, out));
	err = (*out)->is_relayed ? NULL : take_line(dsu_stream_board_of(dsu_board_of(*out)));
	if (err)
		dsu_link_close(*out);
	return err;
}
