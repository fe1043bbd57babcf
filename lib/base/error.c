// SPDX-License-Identifier: MIT
#define DSU_DEFINING_ERRORS
#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

struct dsu_error {
	enum dsu_error_code code;
	const char *message;
	int errnum;
};

/* Reporting this one must not need memory. Each shared library has a copy of its own. */
static struct dsu_error out_of_memory = { DSU_ERROR_NO_MEMORY, "out of memory", ENOMEM };

struct dsu_error *dsu_no_memory(void)
{
	return &out_of_memory;
}

struct dsu_error *dsu_fail(enum dsu_error_code code, const char *format, ...)
{
	struct dsu_error *err = code == DSU_ERROR_NO_MEMORY ? NULL : malloc(sizeof(*err));
	char *message;
	va_list args;
	int length;

	if (!err)
		return &out_of_memory;
	va_start(args, format);
	length = vasprintf(&message, format, args);
	va_end(args);
	if (length < 0) {
		free(err);
		return &out_of_memory;
	}
	*err = (struct dsu_error){ code, message, 0 };
	return err;
}

static enum dsu_error_code code_of_errno(int errnum)
{
	switch (errnum) {
	case ENOENT:
		return DSU_ERROR_NOT_FOUND;
	case EACCES:
	case EPERM:
		return DSU_ERROR_PERMISSION;
	case EBUSY:
		return DSU_ERROR_BUSY;
	case EINTR:
		return DSU_ERROR_INTERRUPTED;
	default:
		return DSU_ERROR_SYSTEM;
	}
}

struct dsu_error *dsu_fail_errno(int errnum, const char *format, ...)
{
	char what[PATH_MAX + 256];
	struct dsu_error *err;
	va_list args;

	va_start(args, format);
	vsnprintf(what, sizeof(what), format, args);
	va_end(args);
	err = dsu_fail(code_of_errno(errnum), "%s: %s", what, strerror(errnum));
	if (err != &out_of_memory)
		err->errnum = errnum;
	return err;
}

int dsu_error_errno(const struct dsu_error *err)
{
	return err->errnum;
}

enum dsu_error_code dsu_error_code(const struct dsu_error *err)
{
	return err->code;
}

const char *dsu_error_message(const struct dsu_error *err)
{
	return err->message;
}

void dsu_error_free(struct dsu_error *err)
{
	if (!err || err->code == DSU_ERROR_NO_MEMORY)
		return;
	free((char *)err->message);
	free(err);
}
