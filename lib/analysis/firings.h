/* SPDX-License-Identifier: MIT */
/* The firings of tasks and agents, and what each has waited for: see <dsutrace/tasks.h>. */
#ifndef DSU_ANALYSIS_FIRINGS_H
#define DSU_ANALYSIS_FIRINGS_H

#include "model/model.h"

/* Of each task, so many frames are remembered; and of all channels together, so many tokens. */
#define DSU_FRAMES_KEPT 256
#define DSU_TOKENS_KEPT (256 * 1024)
/* Within so many, a task may begin its frames out of order. */
#define DSU_FRAMES_OVERLAPPING 16
/* Beyond these a firing keeps only the latest of what it has waited for. */
#define DSU_AWAITED_MAX 256

struct dsu_firing {
	uint32_t task; /* a span's name */
	uint32_t frame, instance;
	int64_t begin;
	const struct dsu_source *source;
	const struct dsu_thread *thread;
};

struct dsu_awaited {
	/* The one that has sent the token or, of a declared dependency's firings, the last to end. */
	struct dsu_firing firing;
	int64_t ready;
	/* Of that task and frame; 0 for a token. */
	uint32_t firings;
	uint32_t channel;
};

typedef DSU_VECTOR(struct dsu_awaited) dsu_awaited_list;

/* A firing while it lasts. */
struct dsu_run {
	struct dsu_firing firing;
	dsu_awaited_list awaited;
	/* It lies within another, on the same thread. */
	bool nested;
	/* Its task has gone back to an earlier frame, so the graph has started anew. */
	bool starts_anew;
	/* By enum dsu_transfer: all of the time, and what the thread was not running of it. */
	int64_t transfer_ns[2], transfer_away_ns[2];
	/* This is the time that its thread kept its core in other calls that wait, as for a lock. */
	int64_t blocked_ns;
	/* This is the end of its latest transfer, or its beginning, whatever the window. */
	int64_t working_since;
};

enum dsu_transfer {
	DSU_SENDING,
	DSU_RECEIVING
};

/* A declared dependency, and what the trace says of it. */
struct dsu_edge {
	uint32_t before, after, lag;
	/* Firings of @after, by whether one of @before was seen for them. */
	uint64_t checked, unchecked;
	/* Firings of @before that ended too late; the first of them, and the one that was too early. */
	uint64_t broken;
	struct dsu_firing late, early;
};

struct dsu_firings;

/* Each may be NULL. */
struct dsu_firing_listener {
	void (*began)(struct dsu_firings *firings, const struct dsu_run *run);
	/*
	 * The run begins, or goes on after a receive, at @event. Its thread had nothing else to do from
	 * @since on. @last is what it has waited for longest, or NULL.
	 */
	void (*waited)(struct dsu_firings *firings, const struct dsu_run *run,
		       const struct dsu_awaited *last, int64_t since,
		       const struct dsu_event *event);
	/* The run has worked from run->working_since until @span, in which it sends or receives. */
	void (*transferred)(struct dsu_firings *firings, const struct dsu_run *run,
			    const struct dsu_span *span);
	void (*ended)(struct dsu_firings *firings, const struct dsu_run *run,
		      const struct dsu_span *span);
};

struct dsu_firings {
	struct dsu_sink sink;
	struct dsu_model *model;
	const struct dsu_firing_listener *listener;
	DSU_VECTOR(struct dsu_edge) edges;
	/* By thread. */
	DSU_VECTOR(struct dsu_worker) workers;
	/* The tasks' frames by cluster, and the clusters' epochs. */
	struct dsu_table histories;
	struct dsu_token *tokens;
	/* The firmware has channels, and no send or receive has come so far. */
	bool lacks_transfers;
};

/* The caller frees @firings, also after a failure. */
struct dsu_error *dsu_firings_init(struct dsu_firings *firings, struct dsu_model *model,
				   const struct dsu_firing_listener *listener);
void dsu_firings_free(struct dsu_firings *firings);

/* This gives the latest of the thread's firings that has not ended, or NULL. */
const struct dsu_run *dsu_open_run(const struct dsu_firings *firings,
				   const struct dsu_thread *thread);

/* The one that was ready last, or NULL. */
const struct dsu_awaited *dsu_last_awaited(const dsu_awaited_list *awaited);

#endif
