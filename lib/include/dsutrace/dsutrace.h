/* SPDX-License-Identifier: MIT */
/**
 * DOC: libdsutrace - Switch tracepoints in images and on cards, load images, exchange messages.
 *
 * A call that can fail returns NULL, or an error that the caller frees with dsu_error_free(). On
 * failure it leaves *out untouched. Each close or free accepts NULL. A negative timeout waits for
 * ever. Threads may share a device or a queue.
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

/* Catalogues of tracepoints. */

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

/**
 * dsu_catalog_count() - Count a catalogue's tracepoints.
 * @catalog: a catalogue
 *
 * Return: Their number.
 */
size_t dsu_catalog_count(const struct dsu_catalog *catalog);

/**
 * dsu_catalog_name() - Get a tracepoint's name.
 * @catalog: a catalogue
 * @tracepoint: the tracepoint's number, from 0 in the order of the names
 *
 * Return: "provider:event", which lasts as long as @catalog; NULL past the last tracepoint.
 */
const char *dsu_catalog_name(const struct dsu_catalog *catalog, size_t tracepoint);

/**
 * dsu_catalog_state() - Tell whether a tracepoint is switched on.
 * @catalog: a catalogue
 * @tracepoint: the tracepoint's number, from 0 in the order of the names
 *
 * Return: DSU_STATE_ON if all of its sites are on, DSU_STATE_MIXED if some are, and else
 * DSU_STATE_OFF.
 */
enum dsu_state dsu_catalog_state(const struct dsu_catalog *catalog, size_t tracepoint);

/**
 * dsu_catalog_site() - Describe one of the places that use a tracepoint.
 * @catalog: a catalogue
 * @tracepoint: the tracepoint's number, from 0 in the order of the names
 * @site: the site's number, from 0
 * @line: receives the site's line in its source file
 * @address: receives the address of the byte that switches the site
 *
 * Return: The name of the source file, which lasts as long as @catalog; NULL past the last site.
 */
const char *dsu_catalog_site(const struct dsu_catalog *catalog, size_t tracepoint, size_t site,
			     unsigned int *line, uint64_t *address);

/**
 * dsu_catalog_field() - Describe one of a tracepoint's fields.
 * @catalog: a catalogue
 * @tracepoint: the tracepoint's number, from 0 in the order of the names
 * @field: the field's number, from 0 in the order of the declaration
 * @format: receives how the field is shown, or each element of an array
 * @size: receives its size in bytes, which is 0 for a string or an array
 * @is_signed: receives whether it is a signed integer
 *
 * Return: The field's name, which lasts as long as @catalog; NULL past the last field.
 */
const char *dsu_catalog_field(const struct dsu_catalog *catalog, size_t tracepoint, size_t field,
			      enum dsu_format *format, size_t *size, bool *is_signed);

/**
 * dsu_catalog_free() - Free a catalogue.
 * @catalog: one from dsu_device_catalog(), or NULL
 *
 * The catalogue of dsu_image_catalog() belongs to its image, and must not be freed.
 */
void dsu_catalog_free(struct dsu_catalog *catalog);

/* Firmware images, in ELF. */

/**
 * dsu_image_open() - Read a firmware image from a file.
 * @path: an ELF file
 * @out: receives the image, for dsu_image_close()
 *
 * The file changes only in dsu_image_save().
 *
 * Return: NULL, or an error that the caller frees.
 */
DSU_MUST_CHECK struct dsu_error *dsu_image_open(const char *path, struct dsu_image **out);

/**
 * dsu_image_wrap() - Use a firmware image that is in memory.
 * @elf: the bytes of an ELF file, which must outlive the image
 * @size: their number
 * @out: receives the image, for dsu_image_close()
 *
 * dsu_image_switch() then changes those bytes in place, so that your own loader can load them.
 *
 * Return: NULL, or an error that the caller frees.
 */
DSU_MUST_CHECK struct dsu_error *dsu_image_wrap(void *elf, size_t size, struct dsu_image **out);

/**
 * dsu_image_catalog() - Get an image's tracepoints.
 * @image: an open image
 *
 * Return: The catalogue. It belongs to @image, and follows its switches.
 */
const struct dsu_catalog *dsu_image_catalog(const struct dsu_image *image);

/**
 * dsu_image_switch() - Switch tracepoints in an image, before it is loaded.
 * @image: an open image
 * @glob: a pattern for "provider:event", such as "app:*"
 * @on: whether the sites are to record
 *
 * Return: NULL, or an error that the caller frees. It is DSU_ERROR_NOT_FOUND if @glob matches
 * nothing.
 */
DSU_MUST_CHECK struct dsu_error *dsu_image_switch(struct dsu_image *image, const char *glob,
						  bool on);

/**
 * dsu_image_save() - Write an image back to its file.
 * @image: an image from dsu_image_open()
 *
 * The file is replaced atomically or, if it has hard links, changed in place.
 *
 * Return: NULL, or an error that the caller frees. It is DSU_ERROR_INVALID for an image from
 * dsu_image_wrap().
 */
DSU_MUST_CHECK struct dsu_error *dsu_image_save(struct dsu_image *image);

/**
 * dsu_image_close() - Free an image and its catalogue.
 * @image: an image, or NULL
 *
 * Its file is not written; see dsu_image_save().
 */
void dsu_image_close(struct dsu_image *image);

/* Cards. */

/**
 * dsu_device_open() - Open a card or a board.
 * @name: a number, a /dev path, a PCI address, a simulator's socket, a board's memory as
 *   PATH[@OFFSET+SIZE], or its serial line. NULL stands for $DSU_DEVICE, or else the first card
 * @out: receives the device, for dsu_device_close()
 *
 * Threads may share the device. A board takes no load, DMA write or queue.
 *
 * Return: NULL, or an error that the caller frees.
 */
DSU_MUST_CHECK struct dsu_error *dsu_device_open(const char *name, struct dsu_device **out);

/**
 * dsu_device_describe() - Name an ELF file that a board may be running.
 * @dev: an open device
 * @elf: the file's path
 *
 * A board, unlike a card, holds no catalogue. Without this call, the file that was last named for
 * the board is used. For a card the call does nothing.
 *
 * Return: NULL, or an error that the caller frees.
 */
DSU_MUST_CHECK struct dsu_error *dsu_device_describe(struct dsu_device *dev, const char *elf);

/**
 * dsu_device_close() - Close a device.
 * @dev: a device, or NULL
 *
 * The firmware runs on, and queues stay open.
 */
void dsu_device_close(struct dsu_device *dev);

/**
 * dsu_device_clusters() - Count a card's compute clusters.
 * @dev: an open device
 *
 * Return: Their number. The I/O clusters are numbered after them.
 */
unsigned int dsu_device_clusters(const struct dsu_device *dev);

/**
 * dsu_device_load() - Stop clusters, and put an image on them.
 * @dev: an open device
 * @image: an open image
 * @clusters: a list such as "3", "0-15" or "0,2,io0"
 *
 * A recorder's patterns are applied to the card's copy. dsu_device_start() then starts the
 * clusters.
 *
 * Return: NULL, or an error that the caller frees.
 */
DSU_MUST_CHECK struct dsu_error *dsu_device_load(struct dsu_device *dev,
						 const struct dsu_image *image,
						 const char *clusters);

/**
 * dsu_device_start() - Start loaded clusters, all in the same cycle.
 * @dev: an open device
 * @clusters: a list such as "3", "0-15" or "0,2,io0"
 *
 * Return: NULL, or an error that the caller frees.
 */
DSU_MUST_CHECK struct dsu_error *dsu_device_start(struct dsu_device *dev, const char *clusters);

/**
 * dsu_device_spawn() - Load a file onto clusters, and start them.
 * @dev: an open device
 * @path: an ELF file
 * @clusters: a list such as "3", "0-15" or "0,2,io0"
 *
 * This is dsu_image_open(), dsu_device_load() and dsu_device_start() in one.
 *
 * Return: NULL, or an error that the caller frees.
 */
DSU_MUST_CHECK struct dsu_error *dsu_device_spawn(struct dsu_device *dev, const char *path,
						  const char *clusters);

/**
 * dsu_device_wait() - Wait until none of some clusters runs.
 * @dev: an open device
 * @clusters: a list such as "3", "0-15" or "0,2,io0"
 * @timeout_ms: how long to wait, in milliseconds; a negative time is for ever
 * @status: receives the first result of main() that is not 0, or else 0; it may be NULL
 *
 * Return: NULL, or an error that the caller frees. It is DSU_ERROR_TIMEOUT if the firmware still
 * runs. A crash ends the wait at once, with DSU_ERROR_FAULT.
 */
DSU_MUST_CHECK struct dsu_error *dsu_device_wait(struct dsu_device *dev, const char *clusters,
						 int timeout_ms, int *status);

/**
 * dsu_device_stop() - Stop clusters, whatever they are doing.
 * @dev: an open device
 * @clusters: a list such as "3", "0-15" or "0,2,io0"
 *
 * Return: NULL, or an error that the caller frees.
 */
DSU_MUST_CHECK struct dsu_error *dsu_device_stop(struct dsu_device *dev, const char *clusters);

/**
 * dsu_device_catalog() - Get the tracepoints of the image on one cluster.
 * @dev: an open device
 * @cluster: one cluster, such as "3" or "io0"
 * @out: receives the catalogue, for dsu_catalog_free()
 *
 * The states are those at the time of the call.
 *
 * Return: NULL, or an error that the caller frees.
 */
DSU_MUST_CHECK struct dsu_error *dsu_device_catalog(struct dsu_device *dev, const char *cluster,
						    struct dsu_catalog **out);

/**
 * dsu_device_switch() - Switch tracepoints in loaded firmware.
 * @dev: an open device
 * @clusters: a list such as "0,2,io0", or NULL for all loaded clusters
 * @glob: a pattern for "provider:event", such as "app:*"
 * @on: whether the sites are to record
 *
 * No core is stopped. The change is in force when the call returns.
 *
 * Return: NULL, or an error that the caller frees. It is DSU_ERROR_NOT_FOUND if @glob matches
 * nothing.
 */
DSU_MUST_CHECK struct dsu_error *dsu_device_switch(struct dsu_device *dev, const char *clusters,
						   const char *glob, bool on);

/**
 * dsu_dma_write() - Copy bytes to a card's memory.
 * @dev: an open device
 * @clusters: those that each get a copy, such as "0-15", or NULL for the card's shared memory
 * @address: where the bytes go in that memory
 * @data: the bytes
 * @len: their number
 *
 * Return: NULL, or an error that the caller frees.
 */
DSU_MUST_CHECK struct dsu_error *dsu_dma_write(struct dsu_device *dev, const char *clusters,
					       uint64_t address, const void *data, size_t len);

/**
 * dsu_dma_read() - Copy bytes from a card's memory.
 * @dev: an open device
 * @cluster: one cluster, or NULL for the card's shared memory
 * @address: where the bytes are in that memory
 * @buf: receives the bytes
 * @len: their number
 *
 * Return: NULL, or an error that the caller frees.
 */
DSU_MUST_CHECK struct dsu_error *dsu_dma_read(struct dsu_device *dev, const char *cluster,
					      uint64_t address, void *buf, size_t len);

/* Queues. */

#define DSU_MESSAGE_MAX (256 * 1024)

/**
 * dsu_queue_connect() - Connect to a pair of queues, one each way.
 * @dev: an open device
 * @name: the name that the firmware uses too
 * @out: receives the queue, for dsu_queue_close()
 *
 * Whichever side connects first creates the pair. Threads may share the queue, and it may outlive
 * @dev.
 *
 * Return: NULL, or an error that the caller frees.
 */
DSU_MUST_CHECK struct dsu_error *dsu_queue_connect(struct dsu_device *dev, const char *name,
						   struct dsu_queue **out);

/**
 * dsu_queue_push() - Send a message to the firmware.
 * @q: a connected queue
 * @data: the message
 * @len: its size, at most DSU_MESSAGE_MAX
 * @timeout_ms: how long to wait for room, in milliseconds; a negative time is for ever
 *
 * Return: NULL, or an error that the caller frees. It is DSU_ERROR_TIMEOUT if the queue stays
 * full, and DSU_ERROR_TOO_LARGE for a longer message.
 */
DSU_MUST_CHECK struct dsu_error *dsu_queue_push(struct dsu_queue *q, const void *data, size_t len,
						int timeout_ms);

/**
 * dsu_queue_pop() - Receive the firmware's next message.
 * @q: a connected queue
 * @buf: receives the message
 * @cap: the size of @buf
 * @len: receives the message's size; it may be NULL
 * @timeout_ms: how long to wait, in milliseconds; a negative time is for ever
 *
 * If @cap is too small, @len still receives the size, and the message stays in the queue.
 *
 * Return: NULL, or an error that the caller frees. It is DSU_ERROR_TIMEOUT if no message comes,
 * and DSU_ERROR_TOO_LARGE if @cap is too small.
 */
DSU_MUST_CHECK struct dsu_error *dsu_queue_pop(struct dsu_queue *q, void *buf, size_t cap,
					       size_t *len, int timeout_ms);

/**
 * dsu_queue_sync() - Wait until the firmware has popped all that was pushed.
 * @q: a connected queue
 * @timeout_ms: how long to wait, in milliseconds; a negative time is for ever
 *
 * Return: NULL, or an error that the caller frees. It is DSU_ERROR_TIMEOUT if messages are left.
 */
DSU_MUST_CHECK struct dsu_error *dsu_queue_sync(struct dsu_queue *q, int timeout_ms);

enum dsu_queue_wait {
	DSU_QUEUE_POP,
	DSU_QUEUE_PUSH,
};

/**
 * dsu_queue_fd() - Get a descriptor with which poll() can wait for a queue.
 * @q: a connected queue
 * @what: DSU_QUEUE_POP or DSU_QUEUE_PUSH
 * @events: receives the events to ask poll() for
 *
 * The descriptor is ready while a pop, or a push of any size, would not block, and once the card
 * is gone.
 *
 * Return: The descriptor. It belongs to @q: do not read or close it.
 */
int dsu_queue_fd(const struct dsu_queue *q, enum dsu_queue_wait what, short *events);

/**
 * dsu_queue_close() - Disconnect from a queue.
 * @q: a queue, or NULL
 */
void dsu_queue_close(struct dsu_queue *q);

#ifdef __cplusplus
}
#endif

#endif
