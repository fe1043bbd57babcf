/* SPDX-License-Identifier: MIT */
/* One card's events as a CTF 1.8 trace, with a stream for each cluster. */
#ifndef DSU_EXPORT_CTF_WRITER_H
#define DSU_EXPORT_CTF_WRITER_H

#include <sys/queue.h>
#include "input/card.h"
#include "report/output.h"

struct dsu_ctf_stream;

/* These are the streams of all writers that have a packet in memory, the oldest first. */
struct dsu_ctf_buffers {
	TAILQ_HEAD(, dsu_ctf_stream) streams;
	size_t size;
};

struct dsu_ctf_writer {
	const struct dsu_timeline *timeline;
	const struct dsu_card *card;
	struct dsu_ctf_buffers *buffers;
	char *folder;
	bool *used_classes;
	struct dsu_ctf_stream *streams[DSU_STREAMS];
	/* The first failure. */
	struct dsu_error *err;
};

/* Makes @folder, which stays the caller's. Any failure comes out of dsu_ctf_writer_close(). */
void dsu_ctf_writer_open(struct dsu_ctf_writer *writer, const struct dsu_timeline *timeline,
			 const struct dsu_card *card, struct dsu_ctf_buffers *buffers,
			 char *folder);
void dsu_ctf_writer_put(struct dsu_ctf_writer *writer, const struct dsu_event *event);
struct dsu_error *dsu_ctf_writer_close(struct dsu_ctf_writer *writer);

/* These write pieces of CTF's metadata. The first is the basic types and the packets' header. */
void dsu_ctf_put_preamble(struct dsu_output *out);
void dsu_ctf_put_quoted(struct dsu_output *out, const char *text);
void dsu_ctf_put_integer(struct dsu_output *out, unsigned int size, bool is_signed, bool is_hex);
/* This goes up to the event's first field. */
void dsu_ctf_begin_class(struct dsu_output *out, const char *name, uint32_t id);
/* If the times were taken from a reference, these settings of the environment say so. */
void dsu_ctf_put_reference(struct dsu_output *out, const struct dsu_time_base *base);
/* This declares the clock, and the type uint64_clock_monotonic_t of its values. */
void dsu_ctf_declare_clock(struct dsu_output *out, const struct dsu_time_base *base);
/* The end of a clock's declaration: all but its name, or only its offset. */
void dsu_ctf_put_clock(struct dsu_output *out, const struct dsu_time_base *base);
void dsu_ctf_put_offset(struct dsu_output *out, int64_t offset_ns);
struct dsu_error *dsu_ctf_write_metadata(const struct dsu_ctf_writer *writer);

#endif
