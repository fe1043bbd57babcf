/* SPDX-License-Identifier: MIT */
/* Where a trace's metadata puts the fields that frame a packet. Babeltrace does not tell. */
#ifndef DSU_INPUT_CTF_LAYOUT_H
#define DSU_INPUT_CTF_LAYOUT_H

#include "capture/ctf_index.h"

/* A packet's header and context together are understood up to this size. */
#define DSU_CTF_HEAD_MAX 512

enum {
	DSU_CTF_MAGIC_FIELD = DSU_CTF_FACTS,
	/* This one is in an event's header, and only its width is noted. */
	DSU_CTF_EVENT_TIME,
	DSU_CTF_FIELDS,
};

/* The offset and the size are in bytes. A field that is absent has the size 0. */
struct dsu_ctf_field {
	uint16_t offset, size;
	bool big_endian;
	/* A counter may share its bytes. It has so many bits, and so many lie below it. */
	uint8_t bits, shift;
};

/* The header and the context of the packets of one class of streams. */
struct dsu_ctf_head {
	uint64_t class;
	uint32_t size;
	struct dsu_ctf_field fields[DSU_CTF_FIELDS];
};

/* These are the widths of the fields of one class's packets, wherever they lie; 0 if one is absent. */
struct dsu_ctf_widths {
	uint64_t class;
	uint8_t bits[DSU_CTF_FIELDS];
};

struct dsu_ctf_layout {
	DSU_VECTOR(struct dsu_ctf_widths) widths;
	/* There are none if the metadata frames its packets in an unusual way. */
	DSU_VECTOR(struct dsu_ctf_head) heads;
	/* This is the end of a clock's declaration that gives no frequency, or NULL. */
	const char *clock_without_frequency;
	/* Since LTTng 2.11, a packet ends after its last event and before the next one begins. */
	bool has_exact_ends;
	/* This is where a clock is given the frequency 0, or NULL. */
	const char *frequency_of_zero;
};

/* This notes the place of a @field, given in bits. False says that it cannot be read there. */
bool dsu_ctf_place_field(struct dsu_ctf_head *head, unsigned int field, uint64_t offset,
			 uint64_t bits, bool big_endian);
void dsu_ctf_find_layout(const char *metadata, struct dsu_ctf_layout *layout);
void dsu_ctf_layout_free(struct dsu_ctf_layout *layout);
/* This gives the width of a field of the packets of a class of streams, or 0 if it is not known. */
unsigned int dsu_ctf_counter_bits(const struct dsu_ctf_layout *layout, uint64_t class,
				  unsigned int field);
/*
 * Babeltrace forgets the upper bits of a clock at a packet whose time lacks them, and at the start of a
 * view. If times are so narrow, this gives @time plus the fewest wraps that take it to @last.
 */
uint64_t dsu_ctf_unwrap(const struct dsu_ctf_layout *layout, uint64_t class, uint64_t time,
			uint64_t last);
/* This gives the place of the trace's UUID in @metadata, or NULL. */
const char *dsu_ctf_find_uuid(const char *metadata);

#endif
