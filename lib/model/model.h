/* SPDX-License-Identifier: MIT */
/*
 * The one model of a trace: its threads with their states and spans, its flows and its locks, for
 * card, kernel and user events alike. Every command that sums up or draws is a sink of it.
 */
#ifndef DSU_MODEL_MODEL_H
#define DSU_MODEL_MODEL_H

#include "model/excluded.h"
#include "model/functions.h"
#include "model/locks.h"
#include "model/objects.h"
#include "model/query.h"
#include "model/sink.h"

struct dsu_model {
	struct dsu_reading *reading;
	struct dsu_timeline *timeline;
	struct dsu_vocabulary *vocabulary;
	/* By hook, this is the first sink that has it. */
	struct dsu_sink *sinks[DSU_HOOKS];
	/* Some sink wants the events with these roles. */
	uint64_t roles;
	bool needs_times, needs_locks, needs_interrupts;
	/* Time is being shared out. That starts where the window does. */
	bool accounts;
	/* Spans are clipped to the window. Without one these are INT64_MIN and INT64_MAX. */
	int64_t window_begin, window_end;
	int64_t last_ts;
	/* This is the latest of all sources' unsure_until. */
	int64_t unsure_until;
	/* A sink may set this, to have one pause after that time. */
	int64_t pause_after;
	/* The reading has ended before the timeline has. */
	bool is_cut_short;
	/* What was open where a merged window begins is taken over. Its reader may set this. */
	bool follows_merge;
	/* So many of the timeline's carried events have been replayed, and the next has this time. */
	size_t replayed;
	int64_t replay_due;

	/* The event at hand is an edge of a span that the sinks have been told of. */
	bool is_edge;
	/* The selection wants it, whatever its time. */
	bool is_wanted;
	/* It has this part in flows. */
	struct dsu_flow_marks marks;
	bool has_marks;

	/* By source. */
	struct dsu_source_state {
		/* No span that begins until then can be trusted. */
		int64_t unsure_until;
		/* It has had an event before the window. */
		bool precedes_window;
		/* Its last switch was an event of the firmware's own, which the DSU knows nothing of. */
		bool own_switch;
		/* In a scope's first source: since the last gap, the scheduler has reported waits. */
		bool reports_waits;
		bool disturbed, has_switched, is_anonymous;
	} * sources;
	struct dsu_threads threads;
	struct dsu_flows flows;
	struct dsu_locks locks;
	struct dsu_objects objects;
	struct dsu_excluded excluded;
	struct dsu_function_names functions;
};

/**
 * dsu_model_init() - Prepare a model of a reading that stands at its start.
 * @model: receives the model; the caller frees it, also after a failure
 * @reading: an open reading, which outlives @model
 *
 * Return: NULL, or an error that the caller frees.
 */
struct dsu_error *dsu_model_init(struct dsu_model *model, struct dsu_reading *reading);
void dsu_model_free(struct dsu_model *model);

/* Sinks subscribe before the model reads, and are called in that order. */
void dsu_model_subscribe(struct dsu_model *model, struct dsu_sink *sink,
			 const struct dsu_sink_ops *ops);

/*
 * This reads from the start to the end of the selection's window. A span is marked if the
 * selection wants one of its edges and it reaches into the window, and is clipped to that. If a
 * merge has cut the inputs to a window, the selection is narrowed to that first.
 */
struct dsu_error *dsu_model_read_window(struct dsu_model *model);
/*
 * This reads up to @until, whatever the window, and clips nothing. A span is marked if one of its
 * edges is selected.
 */
struct dsu_error *dsu_model_read_until(struct dsu_model *model, int64_t until);

static inline struct dsu_thread *dsu_model_thread(struct dsu_model *model,
						  const struct dsu_event *event, bool is_alive)
{
	struct dsu_thread *latest = model->threads.sources[event->source->index].latest;

	if (likely(latest && latest->id == event->thread &&
		   latest->generation == event->generation && latest->life != DSU_ENDED))
		return latest;
	return dsu_find_event_thread(model, event, is_alive);
}

/* These give the thread of the event at hand, or NULL if memory is short. */
static inline struct dsu_thread *dsu_thread_of(struct dsu_model *model,
					       const struct dsu_event *event)
{
	return dsu_model_thread(model, event, false);
}

static inline struct dsu_thread *dsu_living_thread(struct dsu_model *model,
						   const struct dsu_event *event)
{
	return dsu_model_thread(model, event, true);
}

static inline const char *dsu_span_name(const struct dsu_model *model, uint32_t span)
{
	return model->vocabulary->span_names.items[span];
}

/* This gives how much of the time from @begin to @end lies in the window. */
static inline int64_t dsu_time_in_window(const struct dsu_model *model, int64_t begin, int64_t end)
{
	begin = MAX(begin, model->window_begin);
	end = MIN(end, model->window_end);
	return begin < end ? end - begin : 0;
}

/* This is as dsu_is_gap(), but also for a note that a tracepoint with one of @roles was switched. */
static inline bool dsu_may_hide(const struct dsu_model *model, const struct dsu_event *note,
				uint64_t roles)
{
	if (note->class->note != DSU_NOTE_SWITCH)
		return dsu_is_gap(note);
	return BIT_ULL(dsu_role_of(model->vocabulary, dsu_event_text(note, "tracepoint"))) & roles;
}

/* This gives false only if the source is known to have nothing after @ts. */
static inline bool dsu_source_outlasts(const struct dsu_source *source, int64_t ts)
{
	return !source->clock->has_last ||
	       dsu_time_base_map(source->clock, source->clock->last_ns) > ts;
}

/* This gives how much of that time the card at either end of @flow has lacked. */
static inline int64_t dsu_flow_excluded(const struct dsu_model *model, const struct dsu_flow *flow,
					int64_t begin, int64_t end)
{
	const struct dsu_source *cause = flow->ends[DSU_CAUSE].source;
	const struct dsu_source *effect = flow->ends[DSU_EFFECT].source;

	return dsu_excluded_between(&model->excluded,
				    cause && dsu_source_is_on_card(cause) ? cause :
				    effect				  ?:
									    cause,
				    begin, end);
}

/* A reader that wants only the threads' names may call this for the events with these roles. */
#define DSU_SCHEDULING_ROLES DSU_ROLE_RANGE(THREAD_START, READY)
void dsu_scheduling_take(struct dsu_model *model, const struct dsu_event *event,
			 const struct dsu_meaning *meaning);
/* This takes the events up to @ts that a merge has carried over. */
void dsu_model_replay(struct dsu_model *model, int64_t ts);
/* This takes the rest of them, as of the last event. */
void dsu_model_replay_rest(struct dsu_model *model);

/* What these name keeps its name for the rest of the trace. */
#define DSU_LASTING_ROLES                                 \
	(DSU_ROLE_RANGE(QUEUE_CONNECT, QUEUE_CONNECTED) | \
	 DSU_ROLE_RANGE(FILE_MAPPED, FILE_BUILD_ID))
#define DSU_NAMING_ROLES                                                   \
	(DSU_SCHEDULING_ROLES | DSU_LASTING_ROLES | DSU_DESCRIBING_ROLES | \
	 DSU_ROLE_BIT(MPI_COMMUNICATOR))

void dsu_model_take_alone(struct dsu_model *model, const struct dsu_event *event, bool selected);

/* A reader that wants only names calls this for every event, instead of having the model read. */
static inline void dsu_model_follow_names(struct dsu_model *model, const struct dsu_event *event,
					  bool selected)
{
	if (unlikely(event->ts >= model->replay_due))
		dsu_model_replay(model, event->ts);
	model->last_ts = event->ts;
	if (unlikely(BIT_ULL(dsu_class_meaning(model->vocabulary, event)->role) & DSU_NAMING_ROLES))
		dsu_model_take_alone(model, event, selected);
}

/* The rest is for the model's own files. */
void dsu_scheduling_take_note(struct dsu_model *model, const struct dsu_event *note);
/* @thread may be NULL. */
void dsu_enter_state(struct dsu_model *model, struct dsu_thread *thread, enum dsu_thread_state next,
		     const struct dsu_event *event);

#endif
