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

/* The end of a clock's declaration: all but its name, or only its offset. */
void dsu_ctf_put_clock(struct dsu_output *out, const struct dsu_time_base *base);
void dsu_ctf_put_offset(struct dsu_output *out, int64_t offset_ns);
struct dsu_error *dsu_ctf_write_metadata(const struct dsu_ctf_writer *writer);

#endif
