// SPDX-License-Identifier: MIT
/* Message queues to and from the firmware, traced. */
#include <dsutrace/tracepoint.h>
#include <errno.h>
#include "base/file.h"
#include "card/device.h"

/* NOLINTNEXTLINE(misc-redundant-expression) */
_Static_assert(DSU_MESSAGE_MAX == DSU_DATA_MAX, "a message is one command's data");

#define CARD DSU_DEC_FIELD(uint32_t, card)
#define QUEUE CARD, DSU_DEC_FIELD(uint32_t, queue)
#define SIZE DSU_DEC_FIELD(size_t, size)
#define RESULT DSU_DEC_FIELD(int, result)
#define MESSAGE QUEUE, DSU_DEC_FIELD(uint32_t, direction), DSU_DEC_FIELD(uint32_t, sequence), SIZE

DSU_DECLARE_TRACEPOINT(dsu_queue, connect_ENTER, (CARD, DSU_STRING_FIELD(const char *, name)))
DSU_DECLARE_TRACEPOINT(dsu_queue, connect_EXIT, (QUEUE, RESULT))
DSU_DECLARE_TRACEPOINT(dsu_queue, push_ENTER, (QUEUE, SIZE))
DSU_DECLARE_TRACEPOINT(dsu_queue, push_EXIT, (MESSAGE, RESULT))
DSU_DECLARE_TRACEPOINT(dsu_queue, pop_ENTER, (QUEUE, SIZE))
DSU_DECLARE_TRACEPOINT(dsu_queue, pop_EXIT, (MESSAGE, RESULT))
DSU_DECLARE_TRACEPOINT(dsu_queue, sync_ENTER, (QUEUE))
DSU_DECLARE_TRACEPOINT(dsu_queue, sync_EXIT, (QUEUE, RESULT))

struct dsu_queue {
	struct dsu_link *link;
	uint32_t card, generation;
	char *label; /* for messages */
};

static struct dsu_error *outcome(const struct dsu_queue *q, int errnum)
{
	return errnum ? dsu_link_error(q->label, errnum) : NULL;
}

static struct dsu_error *join(struct dsu_queue *q, const char *path, const char *name)
{
	struct dsu_queue_connect_args args = { 0 };
	int errnum;

	q->label = dsu_format("%s: queue '%s'", path, name);
	if (!q->label)
		return dsu_no_memory();
	if (!*name || !memccpy(args.name, name, 0, sizeof(args.name)))
		return dsu_fail(DSU_ERROR_INVALID, "%s: a name has 1 to %d bytes", q->label,
				DSU_QUEUE_NAME_MAX);
	DSU_TRY(dsu_link_open(path, &q->link));
	q->card = q->link->id;
	dsu_tracepoint(dsu_queue, connect_ENTER, q->card, name);
	errnum = q->link->ops->request(q->link, DSU_IOC_QUEUE_CONNECT, &args);
	dsu_tracepoint(dsu_queue, connect_EXIT, q->card, args.generation, -errnum);
	q->generation = args.generation;
	if (errnum == ENOSPC)
		return dsu_fail(DSU_ERROR_TOO_LARGE,
				"%s: the card has %d queues already; close some", q->label,
				DSU_MAX_QUEUES);
	return outcome(q, errnum);
}

struct dsu_error *dsu_queue_connect(struct dsu_device *dev, const char *name,
				    struct dsu_queue **out)
{
	struct dsu_queue *q = calloc(1, sizeof(*q));
	struct dsu_error *err = q ? join(q, dev->link->path, name) : dsu_no_memory();

	if (err)
		dsu_queue_close(q);
	else
		*out = q;
	return err;
}

struct dsu_error *dsu_queue_push(struct dsu_queue *q, const void *data, size_t len, int timeout_ms)
{
	struct dsu_queue_args args = { .timeout_ms = timeout_ms,
				       .data = (uintptr_t)data,
				       .size = len };
	int errnum;

	if (len > DSU_MESSAGE_MAX)
		return dsu_fail(DSU_ERROR_TOO_LARGE,
				"%s: a message has at most %d bytes, not %zu; use dsu_dma_write()",
				q->label, DSU_MESSAGE_MAX, len);
	dsu_tracepoint(dsu_queue, push_ENTER, q->card, q->generation, len);
	errnum = q->link->ops->request(q->link, DSU_IOC_QUEUE_PUSH, &args);
	dsu_tracepoint(dsu_queue, push_EXIT, q->card, q->generation, DSU_TO_CARD, args.sequence,
		       len, -errnum);
	return outcome(q, errnum);
}

struct dsu_error *dsu_queue_pop(struct dsu_queue *q, void *buf, size_t cap, size_t *len,
				int timeout_ms)
{
	struct dsu_queue_args args = { .timeout_ms = timeout_ms,
				       .data = (uintptr_t)buf,
				       .size = MIN(cap, DSU_MESSAGE_MAX) };
	int errnum;

	dsu_tracepoint(dsu_queue, pop_ENTER, q->card, q->generation, cap);
	errnum = q->link->ops->request(q->link, DSU_IOC_QUEUE_POP, &args);
	dsu_tracepoint(dsu_queue, pop_EXIT, q->card, q->generation, DSU_TO_HOST, args.sequence,
		       args.size, -errnum);
	if (len && (!errnum || errnum == EMSGSIZE))
		*len = args.size;
	if (errnum == EMSGSIZE)
		return dsu_fail(
			DSU_ERROR_TOO_LARGE,
			"%s: the next message has %u bytes and the buffer %zu; it stays queued",
			q->label, args.size, cap);
	return outcome(q, errnum);
}

struct dsu_error *dsu_queue_sync(struct dsu_queue *q, int timeout_ms)
{
	struct dsu_queue_args args = { .timeout_ms = timeout_ms };
	int errnum;

	dsu_tracepoint(dsu_queue, sync_ENTER, q->card, q->generation);
	errnum = q->link->ops->request(q->link, DSU_IOC_QUEUE_SYNC, &args);
	dsu_tracepoint(dsu_queue, sync_EXIT, q->card, q->generation, -errnum);
	return outcome(q, errnum);
}

int dsu_queue_fd(const struct dsu_queue *q, enum dsu_queue_wait what, short *events)
{
	struct pollfd watched = q->link->ops->watch(
		q->link, what == DSU_QUEUE_PUSH ? DSU_WATCH_WRITABLE : DSU_WATCH_READABLE);

	*events = watched.events;
	return watched.fd;
}

void dsu_queue_close(struct dsu_queue *q)
{
	if (!q)
		return;
	dsu_link_close(q->link);
	free(q->label);
	free(q);
}
