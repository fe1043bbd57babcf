/* SPDX-License-Identifier: MIT */
/* Sizes and times as users type and read them. */
#ifndef DSU_BASE_UNITS_H
#define DSU_BASE_UNITS_H

#include "base/base.h"

/* "4096", "64k", "1.5M", "2GiB": powers of 1024, in any letter case. */
bool dsu_parse_size(const char *text, uint64_t *bytes);
/* "2s", "1.5ms", "10us", "500ns", "3m", "1h"; a bare number is seconds. */
bool dsu_parse_duration(const char *text, int64_t *ns);

/* Returned by value, for use in an argument list. */
struct dsu_label {
	char text[32];
};

struct dsu_label dsu_size_label(uint64_t bytes);
struct dsu_label dsu_duration_label(int64_t ns);

#endif
