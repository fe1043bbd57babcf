/* SPDX-License-Identifier: MIT */
/* All that the rest of the timeline needs of CTF, so that it builds without libbabeltrace2. */
#ifndef DSU_INPUT_CTF_ENTRY_H
#define DSU_INPUT_CTF_ENTRY_H

#include "timeline/timeline.h"

/* Whether @folder has a metadata file. */
bool dsu_holds_ctf(const char *folder);
/* Note a folder that holds a metadata file, with the others of its trace. */
struct dsu_error *dsu_ctf_add_folder(struct dsu_timeline *timeline, const char *path);
/* Add a feed for each stream. */
struct dsu_error *dsu_ctf_trace_open(struct dsu_ctf_trace *trace);
uint64_t dsu_ctf_trace_size(const struct dsu_ctf_trace *trace);
void dsu_ctf_trace_free(struct dsu_ctf_trace *trace);

const struct dsu_value *dsu_ctf_fields(const struct dsu_event *event);
const struct dsu_value *dsu_ctf_context(const struct dsu_event *event);

#endif
