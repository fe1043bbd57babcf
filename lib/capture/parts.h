/* SPDX-License-Identifier: MIT */
/* Comparing what a recording holds with what its manifest says that it must. */
#ifndef DSU_CAPTURE_PARTS_H
#define DSU_CAPTURE_PARTS_H

#include "capture/capture.h"
#include "capture/manifest.h"

/* @capture is the part as it has been opened, or NULL. */
void dsu_part_verify(const struct dsu_part *part, const char *path,
		     const struct dsu_capture *capture, struct dsu_damage *damage);
/*
 * Reports each part of the recording in @folder that is missing, unfinished or changed.
 * @open_captures holds those that the caller has open, by device and inode, for their counts.
 */
void dsu_parts_verify(const struct dsu_manifest *manifest, const char *folder,
		      const struct dsu_table *open_captures, struct dsu_damage *damage);
/* Gives the N of a folder's name rankN, or -1 for any other name. */
long dsu_rank_number(const char *name);

#endif
