/* SPDX-License-Identifier: MIT */
/*
 * CTF has no place for an image's symbols, dependencies and meanings. A merged card keeps them in a
 * hidden file of its folder, which other readers pass over. That file is a capture without blocks.
 */
#ifndef DSU_INPUT_CTF_MERGED_CATALOGS_H
#define DSU_INPUT_CTF_MERGED_CATALOGS_H

#include "capture/capture.h"

#define DSU_CATALOGS_FILE ".catalogs"

/* It writes nothing if no catalogue has symbols, dependencies or meanings. */
struct dsu_error *dsu_save_merged_catalogs(const struct dsu_capture *capture, const char *folder);
/* Gives @capture, which has none yet, the catalogues that @folder keeps, if any. */
void dsu_load_merged_catalogs(struct dsu_capture *capture, const char *folder,
			      struct dsu_damage *damage);

#endif
