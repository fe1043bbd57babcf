/* SPDX-License-Identifier: MIT */
/* One run of the viewer. It writes the index in the main thread, and serves it meanwhile. */
#ifndef DSU_TOOLS_VIEWER_H
#define DSU_TOOLS_VIEWER_H

#include <signal.h>
#include "view/server.h"

struct dsu_viewer {
	/* The caller sets these, and the server's query and counters. */
	uint16_t port;
	bool no_browser;
	struct dsu_server server;

	/* This is NULL unless it runs beside a recorder. */
	struct dsu_following *following;
	struct dsu_growth growth;
	struct dsu_growth_status status;
	struct dsu_index_watcher watcher;
	/* This is when the next snapshot may be taken, and the thread's time when the last began. */
	int64_t snapshot_due, period_ms, snapshot_began;
	/* The index that is served ends at this time. */
	int64_t shown_until;
	bool is_damaged;
	/* This folder has the file that leads the browser to the page. */
	char *scratch;
};

void dsu_viewer_init(struct dsu_viewer *viewer);
/* This is for a watcher's ask(). It wants a snapshot that reaches @ts if a page would see it. */
enum dsu_index_wish dsu_viewer_wish(struct dsu_viewer *viewer, int64_t ts);
/* This takes @index over and serves it, with the viewer's status. The first call starts the server. */
struct dsu_error *dsu_viewer_show(struct dsu_viewer *viewer, struct dsu_index *index);
/* This serves the whole trace of @query, from the cache or while it indexes that. */
struct dsu_error *dsu_viewer_index(struct dsu_viewer *viewer, const struct dsu_query *query);
/* This serves until a signal ends it, unless there is an @err. It gives the exit status. */
int dsu_viewer_conclude(struct dsu_viewer *viewer, struct dsu_error *err);

/*
 * This is the whole run beside a recorder, which is at the other end of @socket. Each of @cards is
 * "NAME=DEVICE". It gives the exit status.
 */
int dsu_viewer_follow(struct dsu_viewer *viewer, int socket, const dsu_strings *cards);

#endif
