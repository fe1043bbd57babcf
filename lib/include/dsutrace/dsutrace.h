/* SPDX-License-Identifier: MIT */
/*
 * libdsutrace: switch tracepoints in images and on cards, load images, exchange messages.
 *
 * On failure a call leaves *out untouched. Each close or free accepts NULL. A negative timeout
 * waits for ever. Threads may share a device or a queue.
 *
 * A glob matches "provider:event". Clusters are written as in "3", "0-15" or "0,2,io0".
 */
#ifndef DSUTRACE_DSUTRACE_H
#define DSUTRACE_DSUTRACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <dsutrace/error.h>

#ifdef __cplusplus
extern "C" {
#endif

struct dsu_catalog;
struct dsu_device;
struct dsu_image;
struct dsu_queue;

/* Catalogues. Tracepoints are numbered from 0, by name; strings live as long as the catalogue. */

enum dsu_state {
	DSU_STATE_OFF,
	DSU_STATE_ON,
	DSU_STATE_MIXED, /* some of its sites are on */
};

enum dsu_format {
	DSU_FORMAT_DEC,
	DSU_FORMAT_HEX,
	DSU_FORMAT_FLOAT,
	DSU_FORMAT_STRING,
};

size_t dsu_catalog_count(const struct dsu_catalog *catalog);
/** NULL past the last tracepoint. */
const char *dsu_catalog_name(const struct dsu_catalog *catalog, size_t tracepoint);
enum dsu_state dsu_catalog_state(const struct dsu_catalog *catalog, size_t tracepoint);
/** The file of one of its sites, or NULL past the last. */
const char *dsu_catalog_site(const struct dsu_catalog *catalog, size_t tracepoint, size_t site,
			     unsigned int *line, uint64_t *address);
/** The name of one of its fields, or NULL past the last. A string's size is 0. */
const char *dsu_catalog_field(const struct dsu_catalog *catalog, size_t tracepoint, size_t field,
			      enum dsu_format *format, size_t *size, bool *is_signed);
void dsu_catalog_free(struct dsu_catalog *catalog);

/* Firmware images, in ELF. */

/** Read the file at @path. It changes only in dsu_image_save(). */
DSU_MUST_CHECK struct dsu_error *dsu_image_open(const char *path, struct dsu_image **out);
/** Use the ELF file at @elf, which must outlive the image. Switching changes it in place. */
DSU_MUST_CHECK struct dsu_error *dsu_image_wrap(void *elf, size_t size, struct dsu_image **out);
/** Belongs to @image, and follows its switches. */
const struct dsu_catalog *dsu_image_catalog(const struct dsu_image *image);
/** A glob that matches nothing is an error. */
DSU_MUST_CHECK struct dsu_error *dsu_image_switch(struct dsu_image *image, const char *glob,
						  bool on);
/** Replace the file that @image was read from: atomically, or in place if it has hard links. */
DSU_MUST_CHECK struct dsu_error *dsu_image_save(struct dsu_image *image);
void dsu_image_close(struct dsu_image *image);

/* Cards. */

/**
 * @name is a number, a /dev path, a PCI address, a simulator's socket, a board's memory as
 * PATH[@OFFSET+SIZE], or its serial line. NULL stands for $DSU_DEVICE, or else the first card.
 */
DSU_MUST_CHECK struct dsu_error *dsu_device_open(const char *name, struct dsu_device **out);
/**
 * Name an ELF file that a board may be running. A board, unlike a card, holds no catalogue; without
 * this call it is the file that was last named for it. A board takes no load, DMA write or queue.
 */
DSU_MUST_CHECK struct dsu_error *dsu_device_describe(struct dsu_device *dev, const char *elf);
/** The firmware runs on, and queues stay open. */
void dsu_device_close(struct dsu_device *dev);
/** The number of compute clusters; the I/O clusters are numbered after them. */
unsigned int dsu_device_clusters(const struct dsu_device *dev);

/** Stop @clusters and put @image on them. A recorder's patterns are applied to the card's copy. */
DSU_MUST_CHECK struct dsu_error *dsu_device_load(struct dsu_device *dev,
						 const struct dsu_image *image,
						 const char *clusters);
/** Start loaded clusters, all in the same cycle. */
DSU_MUST_CHECK struct dsu_error *dsu_device_start(struct dsu_device *dev, const char *clusters);
/** Load the file at @path and start it. */
DSU_MUST_CHECK struct dsu_error *dsu_device_spawn(struct dsu_device *dev, const char *path,
						  const char *clusters);
/**
 * Wait until none of @clusters runs. *@status gets the first result of main that is not 0. A
 * crash ends the wait at once, with DSU_ERROR_FAULT.
 */
DSU_MUST_CHECK struct dsu_error *dsu_device_wait(struct dsu_device *dev, const char *clusters,
						 int timeout_ms, int *status);
DSU_MUST_CHECK struct dsu_error *dsu_device_stop(struct dsu_device *dev, const char *clusters);

/** The tracepoints of the image on one cluster, as they are now. The caller frees *@out. */
DSU_MUST_CHECK struct dsu_error *dsu_device_catalog(struct dsu_device *dev, const char *cluster,
						    struct dsu_catalog **out);
/** Switch without stopping a core; in force on return. NULL stands for all loaded clusters. */
DSU_MUST_CHECK struct dsu_error *dsu_device_switch(struct dsu_device *dev, const char *clusters,
						   const char *glob, bool on);

/** Copy to the memory of each of @clusters or, if that is NULL, to the card's shared memory. */
DSU_MUST_CHECK struct dsu_error *dsu_dma_write(struct dsu_device *dev, const char *clusters,
					       uint64_t address, const void *data, size_t len);
DSU_MUST_CHECK struct dsu_error *dsu_dma_read(struct dsu_device *dev, const char *cluster,
					      uint64_t address, void *buf, size_t len);

/* Queues. A name stands for a pair, one each way; whoever connects first creates it. */

#define DSU_MESSAGE_MAX (256 * 1024)

DSU_MUST_CHECK struct dsu_error *dsu_queue_connect(struct dsu_device *dev, const char *name,
						   struct dsu_queue **out);
DSU_MUST_CHECK struct dsu_error *dsu_queue_push(struct dsu_queue *q, const void *data, size_t len,
						int timeout_ms);
/** If @cap is too small: DSU_ERROR_TOO_LARGE, *@len is what it takes, and the message stays. */
DSU_MUST_CHECK struct dsu_error *dsu_queue_pop(struct dsu_queue *q, void *buf, size_t cap,
					       size_t *len, int timeout_ms);
/** Wait until the firmware has popped all that was pushed. */
DSU_MUST_CHECK struct dsu_error *dsu_queue_sync(struct dsu_queue *q, int timeout_ms);

enum dsu_queue_wait {
	DSU_QUEUE_POP,
	DSU_QUEUE_PUSH,
};

/**
 * A descriptor for poll(), with the events to ask for. It is ready while a pop, or a push of any
 * size, would not block, and once the card is gone. It belongs to @q: do not read or close it.
 */
int dsu_queue_fd(const struct dsu_queue *q, enum dsu_queue_wait what, short *events);
void dsu_queue_close(struct dsu_queue *q);

#ifdef __cplusplus
}
#endif

#endif
