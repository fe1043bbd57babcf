/* SPDX-License-Identifier: MIT */
/* A timeline as a folder of CTF traces that share one clock. */
#ifndef DSU_EXPORT_MERGE_H
#define DSU_EXPORT_MERGE_H

#include "analysis/tally.h"

/* @folder must be new or empty. */
struct dsu_error *dsu_merge(struct dsu_timeline *timeline, const struct dsu_selection *selection,
			    const char *folder, struct dsu_tally *tally);

#endif
