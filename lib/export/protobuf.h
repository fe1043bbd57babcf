/* SPDX-License-Identifier: MIT */
/* Protocol Buffers' wire format. Nested messages need an output that is in memory. */
#ifndef DSU_EXPORT_PROTOBUF_H
#define DSU_EXPORT_PROTOBUF_H

#include "report/output.h"

#define PB_VARINT_MAX 10

enum pb_wire_type {
	PB_VARINT,
	PB_FIXED64,
	PB_LENGTH
};

static inline char *pb_write_varint(char *at, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = (char)(value | 0x80);
	*at++ = (char)value;
	return at;
}

/* The same in few steps for a number of 57 to 63 bits, as times since the epoch are. */
static inline char *pb_write_long_varint(char *at, uint64_t value)
{
	uint64_t bytes = (value & 0xfffffff) | (value << 4 & 0x0fffffff00000000ULL);

	if (unlikely((value >> 56) - 1 >= 0x7f))
		return pb_write_varint(at, value);
	bytes = (bytes & 0x00003fff00003fffULL) | (bytes << 2 & 0x3fff00003fff0000ULL);
	bytes = (bytes & 0x007f007f007f007fULL) | (bytes << 1 & 0x7f007f007f007f00ULL);
	at = mempcpy(at, &(uint64_t){ bytes | 0x8080808080808080ULL }, sizeof(bytes));
	*at = (char)(value >> 56);
	return at + 1;
}

/* With room for a number behind it. */
static inline char *pb_write_tag(struct dsu_output *out, uint32_t field, enum pb_wire_type type)
{
	return pb_write_varint(dsu_reserve(out, 2 * PB_VARINT_MAX), field << 3 | type);
}

static inline void pb_number(struct dsu_output *out, uint32_t field, uint64_t value)
{
	out->at = pb_write_varint(pb_write_tag(out, field, PB_VARINT), value);
}

/* Where there is room already. */
static inline char *pb_write_number(char *at, uint32_t field, uint64_t value)
{
	return pb_write_varint(pb_write_varint(at, field << 3 | PB_VARINT), value);
}

static inline void pb_fixed64(struct dsu_output *out, uint32_t field, uint64_t bits)
{
	out->at = mempcpy(pb_write_tag(out, field, PB_FIXED64), &bits, sizeof(bits));
}

static inline void pb_double(struct dsu_output *out, uint32_t field, double value)
{
	out->at = mempcpy(pb_write_tag(out, field, PB_FIXED64), &value, sizeof(value));
}

/* Gives what pb_close() wants. One byte is left for the length, which is usually enough. */
static inline size_t pb_open(struct dsu_output *out, uint32_t field)
{
	out->at = pb_write_tag(out, field, PB_LENGTH) + 1;
	return out->at - out->start;
}

static inline void pb_close(struct dsu_output *out, size_t opened)
{
	size_t size = out->at - out->start - opened, more;
	char length[PB_VARINT_MAX];

	if (likely(size < 0x80)) {
		out->start[opened - 1] = (char)size;
		return;
	}
	more = pb_write_varint(length, size) - length - 1;
	dsu_reserve(out, more);
	if (out->errnum)
		return;
	memmove(out->start + opened + more, out->start + opened, size);
	memcpy(out->start + opened - 1, length, more + 1);
	out->at += more;
}

/* A string must be UTF-8. */
static inline void pb_string(struct dsu_output *out, uint32_t field, const char *text)
{
	size_t opened = pb_open(out, field);

	dsu_put_escaped(out, text, DSU_ESCAPE_NOTHING);
	pb_close(out, opened);
}

#endif
