/* SPDX-License-Identifier: MIT */
/* A timeline as a folder of CTF traces that share one clock. */
#ifndef DSU_EXPORT_MERGE_H
#define DSU_EXPORT_MERGE_H

#include "model/query.h"

/* @folder must be new or empty, and stays so after a failure. */
struct dsu_error *dsu_merge(struct dsu_reading *reading, const char *folder);

#endif
