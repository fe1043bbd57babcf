/* SPDX-License-Identifier: MIT */
/* What is known of a CTF packet without decoding its events, and LTTng's index, which lists that. */
#ifndef DSU_CAPTURE_CTF_INDEX_H
#define DSU_CAPTURE_CTF_INDEX_H

#include "base/vector.h"

/* These are in the order of an entry of the index, where they follow the offset. */
enum dsu_ctf_fact {
	DSU_CTF_PACKET_BITS,
	DSU_CTF_CONTENT_BITS,
	DSU_CTF_BEGIN,
	DSU_CTF_END,
	DSU_CTF_DISCARDED,
	DSU_CTF_STREAM_CLASS,
	DSU_CTF_STREAM_INSTANCE,
	DSU_CTF_SEQUENCE,
	DSU_CTF_FACTS,
};

#define DSU_CTF_UNKNOWN UINT64_MAX

struct dsu_ctf_entry {
	uint64_t offset, facts[DSU_CTF_FACTS];
};

struct dsu_ctf_index {
	DSU_VECTOR(struct dsu_ctf_entry) entries;
	/* The entries cover this many bytes of the stream, with no gap. */
	uint64_t size;
	/* Of a damaged index, the entries before the damage are kept. */
	bool exists, damaged;
};

/* Read the index of the stream @folder/@name, if it has one. The caller frees the entries. */
void dsu_ctf_read_index(const char *folder, const char *name, struct dsu_ctf_index *index);

#endif
