// SPDX-License-Identifier: MIT
/* This is built in the place of otf2.c where OTF2 is not installed. */
#include "export/sorted.h"

static struct dsu_error *left_out(const char *path)
{
	return dsu_fail(DSU_ERROR_NOT_FOUND,
			"%s: this build has no OTF2; install it, such as the package "
			"libopen-trace-format2-dev, and run make again, or choose another --format",
			path);
}

struct dsu_error *dsu_find_otf2_anchor(const char *path, char **anchor)
{
	*anchor = NULL;
	return left_out(path);
}

struct dsu_error *dsu_write_otf2(struct dsu_sorted_export *export, const char *path)
{
	(void)export;
	return left_out(path);
}
