/* SPDX-License-Identifier: MIT */
#ifndef DSU_TOOLS_INTERCEPT_H
#define DSU_TOOLS_INTERCEPT_H

#include <argp.h>

/* The options of record for a program's functions. The input is a struct dsu_record_plan. */
extern const struct argp_child dsu_intercept_options[];

#endif
