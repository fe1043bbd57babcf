/* SPDX-License-Identifier: MIT */
/*
 * A link is one connection to a card: an open device node, a simulator's socket, or a board's
 * memory or pipe. All take the requests of uapi/dsu_ioctl.h. It carries at most one trace or one queue.
 */
#ifndef DSU_CARD_LINK_H
#define DSU_CARD_LINK_H

#include <poll.h>
#include "base/error.h"
#include "uapi/dsu_ioctl.h"

enum dsu_watch {
	DSU_WATCH_READABLE = DSU_QUEUE_READABLE,
	DSU_WATCH_WRITABLE = DSU_QUEUE_WRITABLE,
	/* Data in the ring, or a change of state. TRACE_SYNC clears it or, with no trace, STATUS. */
	DSU_WATCH_NOTICE,
	DSU_WATCHES,
};

struct dsu_link;

struct dsu_link_ops {
	/* Gives 0 or an errno. */
	int (*request)(struct dsu_link *link, unsigned long request, void *args);
	/* After TRACE_START; valid until the link is closed. NULL with errno set. */
	const uint8_t *(*map_ring)(struct dsu_link *link, uint32_t size);
	/* Also ready once the card is gone. */
	struct pollfd (*watch)(struct dsu_link *link, enum dsu_watch what);
	void (*close)(struct dsu_link *link);
};

struct dsu_link {
	const struct dsu_link_ops *ops;
	char *path;
	struct dsu_card_info card;
	/* What tracepoints call this card: the N of /dev/dsuN, or the simulator's process id. */
	uint32_t id;
	bool has_driver, capture_only, is_board;
	/* It leads to the recorder that has a board's serial line or pipe. */
	bool is_relayed;
	/* This is above 0 if clock samples take their share of a slow line. */
	int64_t sample_period_min_ns;
	/* A board's firmware has not been found yet, so nothing is known of the card. */
	bool absent;
	/* What a request that failed had to say beyond its errno. */
	struct dsu_error *detail;
};

struct dsu_error *dsu_link_open_driver(const char *path, struct dsu_link **out);
struct dsu_error *dsu_link_open_mapped(const char *path, struct dsu_link **out);
/* By the kind of file that @path is. */
struct dsu_error *dsu_link_open(const char *path, struct dsu_link **out);
void dsu_link_close(struct dsu_link *link);

/* Explain an errno that a request gave. */
__new_error struct dsu_error *dsu_link_error(const char *path, int errnum);
struct dsu_error *dsu_link_request(struct dsu_link *link, unsigned long request, void *args);
/* Fails only if the command did not run; its outcome is in @command->result. */
struct dsu_error *dsu_link_try(struct dsu_link *link, struct dsu_command *command,
			       const void *data);
/* Fails unless the result is DSU_RESULT_OK. */
struct dsu_error *dsu_link_command(struct dsu_link *link, struct dsu_command *command,
				   const void *data);

#endif
