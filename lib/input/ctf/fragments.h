/* SPDX-License-Identifier: MIT */
/* The metadata of CTF 2, which is a sequence of JSON objects, called fragments. */
#ifndef DSU_INPUT_CTF_FRAGMENTS_H
#define DSU_INPUT_CTF_FRAGMENTS_H

#include "base/error.h"
#include "input/ctf/layout.h"

/* This byte comes before each fragment. */
#define DSU_CTF_FRAGMENT_MARK '\x1e'

/* This is dsu_ctf_find_layout() for CTF 2. */
void dsu_ctf_find_layout_in_fragments(const char *metadata, struct dsu_ctf_layout *layout);
/* This says whether @folder has metadata that describes streams, and does not end inside a fragment. */
bool dsu_ctf_has_whole_fragments(const char *folder);

struct dsu_ctf_changes {
	/* If this is set, each clock is 0 at so many nanoseconds after its origin. */
	const int64_t *offset_ns;
	/* If this is set too, each clock becomes the one with this UUID, and counts nanoseconds. */
	const uint8_t *identity;
	/* These go into the trace's environment, up to one without a name. */
	struct dsu_ctf_setting {
		const char *name;
		int64_t value;
	} environment[3];
};

/* This rewrites the metadata in @folder, which must be CTF 2. */
struct dsu_error *dsu_ctf_change_fragments(const char *folder,
					   const struct dsu_ctf_changes *changes);

#endif
