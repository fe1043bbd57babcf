/* SPDX-License-Identifier: MIT */
/* Readers search folders to any depth, so a merge inside a trace becomes a part of that trace. */
#ifndef DSU_EXPORT_MERGE_PLACE_H
#define DSU_EXPORT_MERGE_PLACE_H

#include "report/destination.h"

/* Refuses a @destination inside a trace, unless all @inputs lie inside that trace too. */
struct dsu_error *dsu_require_own_place(const struct dsu_destination *destination,
					const dsu_strings *inputs);

#endif
