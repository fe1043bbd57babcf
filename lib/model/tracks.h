/* SPDX-License-Identifier: MIT */
/*
 * The tree of tracks that the exports and the store draw on. A track is made when it is first asked
 * for, and ends when its thread is gone or the reading is over.
 */
#ifndef DSU_MODEL_TRACKS_H
#define DSU_MODEL_TRACKS_H

#include "model/model.h"

enum dsu_track_kind {
	/* A heading has nothing drawn on it. */
	DSU_TRACK_HEADING,
	/* The host's sources of one domain lie below it. Its rank is the heading that suits it. */
	DSU_TRACK_DOMAIN,
	DSU_TRACK_SOURCE,
	/* A firmware thread has a track below each core that it runs on. */
	DSU_TRACK_CARD_THREAD,
	/* A host thread has one track, at the top, whichever CPU it runs on. */
	DSU_TRACK_HOST_THREAD,
	DSU_TRACK_COUNTER,
	/* It holds the counters of a host's process, and lies at the top. */
	DSU_TRACK_PROCESS,
	DSU_TRACK_DECLARED_SPAN,
	DSU_TRACK_DMA,
	DSU_TRACK_TASK,
	DSU_TRACK_FIRINGS,
	/* It takes spans of its parent that overlap without nesting. */
	DSU_TRACK_LANE,
	DSU_TRACK_KINDS,
};

/* They are in the order in which they are shown. The cards follow. */
enum dsu_heading {
	DSU_HEADING_DECLARED_SPANS,
	DSU_HEADING_TASKS,
	DSU_HEADING_HOST_CPUS,
	DSU_HEADING_HOST_THREADS,
	DSU_HEADING_OTHER_THREADS,
	DSU_HEADING_OTHER_SOURCES,
	DSU_HEADINGS,
};

struct dsu_track {
	/* Tracks are numbered from 0 as they are made, parents first. No number is given twice. */
	uint32_t id;
	enum dsu_track_kind kind;
	/* These are for the owner of the tracks. */
	void *data;
	int64_t drawn_until;
	struct dsu_track *parent;
	/* A thread's is its name and its id, and follows the thread's name. */
	char *name;
	/* This is its place among its siblings. */
	int64_t rank;
	/* Each is NULL unless the track is of only one. */
	const struct dsu_source *source;
	struct dsu_thread *thread;

	/* The rest is private to tracks.c. */
	DSU_VECTOR(int64_t) lanes_taken_until;
	struct dsu_key key;
	struct dsu_track *next_of_thread;
	TAILQ_ENTRY(dsu_track) live;
};

struct dsu_tracks;

/* A track is added before its children, and ends after them. The first two may be NULL. */
struct dsu_tracks_ops {
	void (*added)(struct dsu_tracks *tracks, struct dsu_track *track);
	void (*renamed)(struct dsu_tracks *tracks, struct dsu_track *track);
	/* Its name is final. It is freed after this call. */
	void (*ended)(struct dsu_tracks *tracks, struct dsu_track *track);
};

/* Its owner holds one of these, and is found from it by container_of(). */
struct dsu_tracks {
	struct dsu_sink sink;
	const struct dsu_tracks_ops *ops;
	uint32_t count;
	TAILQ_HEAD(dsu_track_list, dsu_track) live, headings;
	struct dsu_track **by_source;
	struct dsu_table by_key;
	/* These threads are gone, but a message that is yet to be drawn may hold them. */
	DSU_VECTOR(struct dsu_thread *) gone;
	size_t gone_limit;
};

/**
 * dsu_tracks_init() - Prepare a tree of tracks that follows a model's threads.
 * @tracks: receives the tree; the caller finishes it, also after a failure
 * @model: a model that has not read yet, and outlives @tracks
 * @ops: what to call as tracks come and go
 *
 * Return: NULL, or an error that the caller frees.
 */
struct dsu_error *dsu_tracks_init(struct dsu_tracks *tracks, struct dsu_model *model,
				  const struct dsu_tracks_ops *ops);
/* This ends and frees all tracks. It may be called on all zeroes, and again. */
void dsu_tracks_finish(struct dsu_tracks *tracks);

/* Each of these gives NULL only if memory is short, which the timeline then knows. */
struct dsu_track *dsu_heading_track(struct dsu_tracks *tracks, enum dsu_heading heading);
struct dsu_track *dsu_source_track(struct dsu_tracks *tracks, const struct dsu_source *source);
struct dsu_track *dsu_find_thread_track(struct dsu_tracks *tracks, const struct dsu_source *source,
					struct dsu_thread *thread);

/* This gives the source's own track if @thread is NULL or has the id 0. */
static inline struct dsu_track *dsu_thread_track(struct dsu_tracks *tracks,
						 const struct dsu_source *source,
						 struct dsu_thread *thread)
{
	if (thread && thread->id)
		return dsu_find_thread_track(tracks, source, thread);
	return tracks->by_source[source->index] ?: dsu_source_track(tracks, source);
}

/* This is the DMA engine of the source's cluster, or the host's. */
struct dsu_track *dsu_dma_track(struct dsu_tracks *tracks, const struct dsu_source *source);
/* The address of @name stands for the counter. */
struct dsu_track *dsu_counter_track(struct dsu_tracks *tracks, const struct dsu_source *source,
				    const char *name);
/* This counter is one for all that shares a memory with @event: its cluster, or its process. */
struct dsu_track *dsu_shared_counter_track(struct dsu_tracks *tracks, const struct dsu_event *event,
					   const char *name);
struct dsu_track *dsu_declared_track(struct dsu_tracks *tracks, uint32_t span);
/* This lies below the track of the span @task, and has its firings in one thread on one core. */
struct dsu_track *dsu_firings_track(struct dsu_tracks *tracks, uint32_t task,
				    const struct dsu_source *source, struct dsu_thread *thread);
struct dsu_track *dsu_lane_track(struct dsu_tracks *tracks, struct dsu_track *parent,
				 uint32_t lane);

/* This gives the outermost of the host's interrupts that @span is or lies in, or NULL. */
const struct dsu_span *dsu_enclosing_host_interrupt(const struct dsu_span *span);

/* A host's interrupt is drawn on its CPU, and not on the thread that it happens to hit. */
static inline bool dsu_span_is_on_cpu(const struct dsu_span *span)
{
	return unlikely(span->thread->open_interrupts) && dsu_enclosing_host_interrupt(span);
}

/* @span is on its thread's stack. */
static inline struct dsu_track *dsu_span_track(struct dsu_tracks *tracks,
					       const struct dsu_span *span)
{
	return dsu_thread_track(tracks, span->begin.source,
				dsu_span_is_on_cpu(span) ? NULL : span->thread);
}

/*
 * This gives the first of the track's lanes that is free from @begin on, or else the last of @most.
 * That lane is then taken until @end.
 */
uint32_t dsu_take_lane(struct dsu_tracks *tracks, struct dsu_track *track, int64_t begin,
		       int64_t end, uint32_t most);

const char *dsu_heading_name(enum dsu_heading heading);
/* This gives the end of the track's name, without what repeats its parent's. */
const char *dsu_track_label(const struct dsu_track *track);
/* This gives a new string, by which a thread goes in every picture; NULL if memory is short. */
char *dsu_thread_title(const struct dsu_thread *thread);

#endif
