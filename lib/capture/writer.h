/* SPDX-License-Identifier: MIT */
/* Writing a capture file. A failure is kept, stops all writing, and comes out at the next flush. */
#ifndef DSU_CAPTURE_WRITER_H
#define DSU_CAPTURE_WRITER_H

#include "base/error.h"
#include "base/vector.h"
#include "capture/format.h"

struct dsu_writer {
	/* @fd is -1 if the file is opened anew for each write, in the folder @folder_fd. */
	int fd, folder_fd;
	char *path;
	int errnum;
	uint64_t written;
	dsu_bytes pending;
	/* The header and the catalogues, which are written again in case of damage. */
	dsu_bytes vital;
	size_t vital_repeated;
	uint64_t repeat_at;
};

/* Takes @fd and @path over. */
void dsu_writer_init(struct dsu_writer *writer, int fd, char *path);
/* Closes the file between writes, so that any number can be written. @folder_fd must last. */
void dsu_writer_spare_descriptor(struct dsu_writer *writer, int folder_fd);
void dsu_writer_close(struct dsu_writer *writer);

static inline uint64_t dsu_writer_size(const struct dsu_writer *writer)
{
	return writer->written + writer->pending.count;
}

/* A payload may come in two parts. */
struct dsu_chunk_parts {
	enum dsu_chunk_kind kind;
	const void *head;
	size_t head_size;
	const void *body;
	size_t body_size;
	uint16_t flags;
};

void dsu_writer_put_parts(struct dsu_writer *writer, const struct dsu_chunk_parts *parts);
void dsu_writer_put(struct dsu_writer *writer, enum dsu_chunk_kind kind, const void *payload,
		    size_t size);
void dsu_writer_put_block(struct dsu_writer *writer, const struct dsu_block *block,
			  const void *records, uint16_t flags);
void dsu_writer_put_catalog(struct dsu_writer *writer, uint32_t generation,
			    const dsu_bytes *entries);
void dsu_writer_repeat_vital(struct dsu_writer *writer);
struct dsu_error *dsu_writer_flush(struct dsu_writer *writer);

#endif
