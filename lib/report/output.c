// SPDX-License-Identifier: MIT
#include "report/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>
#include "base/file.h"

#define BUFFER_SIZE (128 * 1024)

struct dsu_error *dsu_output_init(struct dsu_output *out, int fd, const char *path)
{
	/* One in memory grows, and often holds no more than a name. */
	size_t size = fd < 0 ? DSU_OUTPUT_STEP : BUFFER_SIZE;
	char *buffer = malloc(size);

	if (!buffer)
		return dsu_no_memory();
	*out = (struct dsu_output){
		.at = buffer, .start = buffer, .end = buffer + size, .fd = fd, .path = path
	};
	return NULL;
}

struct dsu_error *dsu_output_create(struct dsu_output *out, const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	struct dsu_error *err = fd < 0 ? dsu_fail_errno(errno, "%s", path) : NULL;

	err = err ?: dsu_output_init(out, fd, path);
	if (err && fd >= 0)
		close(fd);
	return err;
}

void dsu_output_make_room(struct dsu_output *out)
{
	size_t used = out->at - out->start, size = 2 * (out->end - out->start);
	char *larger = out->fd < 0 ? realloc(out->start, size) : NULL;

	if (larger) {
		out->start = larger;
		out->at = larger + used;
		out->end = larger + size;
		return;
	}
	if (!out->errnum)
		out->errnum = out->fd < 0 ? ENOMEM : dsu_write_all(out->fd, out->start, used);
	out->at = out->start;
}

struct dsu_error *dsu_output_flush(struct dsu_output *out)
{
	if (out->fd >= 0 && out->at != out->start)
		dsu_output_make_room(out);
	return out->errnum ? dsu_fail_errno(out->errnum, "%s", out->path) : NULL;
}

struct dsu_error *dsu_output_close(struct dsu_output *out)
{
	struct dsu_error *err = dsu_output_flush(out);

	if (out->fd > STDERR_FILENO && close(out->fd) && !err)
		err = dsu_fail_errno(errno, "%s", out->path);
	free(out->start);
	*out = (struct dsu_output){ 0 };
	return err;
}

void dsu_put_long(struct dsu_output *out, const void *bytes, size_t size)
{
	/* What would fill much of the buffer is not worth copying. */
	if (out->fd >= 0 && size >= BUFFER_SIZE / 2) {
		dsu_error_free(dsu_output_flush(out));
		out->errnum = out->errnum ?: dsu_write_all(out->fd, bytes, size);
		return;
	}
	for (size_t done = 0; done < size; done += DSU_OUTPUT_STEP) {
		size_t part = MIN(size - done, DSU_OUTPUT_STEP);

		out->at = mempcpy(dsu_reserve(out, part), (const char *)bytes + done, part);
	}
}

void dsu_put_format(struct dsu_output *out, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0) {
		out->errnum = ENOMEM;
	} else {
		dsu_put(out, text);
		free(text);
	}
	va_end(args);
}
