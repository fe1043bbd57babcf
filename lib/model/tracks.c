// SPDX-License-Identifier: MIT
#include "model/tracks.h"

#include "base/file.h"

#define GONE_LIMIT_MIN 16

/* A key has a kind of track and a number in one half, and whatever else it takes in the other. */
static struct dsu_key key_of(enum dsu_track_kind kind, uint32_t number, uint64_t rest)
{
	return (struct dsu_key){ (uint64_t)kind << 32 | number, rest };
}

/* This one leads to the first of all the thread's tracks. */
static struct dsu_key thread_key(const struct dsu_thread *thread)
{
	return key_of(DSU_TRACK_KINDS, thread->index, 0);
}

static void *no_memory(struct dsu_tracks *tracks)
{
	tracks->sink.model->timeline->out_of_memory = true;
	return NULL;
}

char *dsu_thread_title(const struct dsu_thread *thread)
{
	return dsu_format("%s %u", *thread->name ? thread->name : "thread", thread->id);
}

static char *lane_name(const struct dsu_track *parent, int64_t rank)
{
	return dsu_format("%s, lane %d", parent->name, (int)rank);
}

static bool link_to_thread(struct dsu_tracks *tracks, struct dsu_track *track)
{
	struct dsu_track *last = dsu_table_get(&tracks->by_key, thread_key(track->thread));

	if (!last)
		return dsu_table_put(&tracks->by_key, thread_key(track->thread), track) &&
		       dsu_thread_hold(track->thread);
	while (last->next_of_thread)
		last = last->next_of_thread;
	last->next_of_thread = track;
	return true;
}

/* This takes the name of @like over. */
static struct dsu_track *add(struct dsu_tracks *tracks, struct dsu_key key, struct dsu_track like)
{
	struct dsu_track *track = like.name ? malloc(sizeof(*track)) : NULL;

	if (track)
		*track = like;
	if (!track || !dsu_table_put(&tracks->by_key, key, track) ||
	    (track->thread && !link_to_thread(tracks, track))) {
		dsu_table_remove(&tracks->by_key, key);
		free(like.name);
		free(track);
		return no_memory(tracks);
	}
	track->id = tracks->count++;
	track->key = key;
	track->drawn_until = INT64_MIN;
	TAILQ_INSERT_TAIL(track->kind == DSU_TRACK_HEADING ? &tracks->headings : &tracks->live,
			  track, live);
	if (tracks->ops->added)
		tracks->ops->added(tracks, track);
	return track;
}

/* This gives the track that has the key, which it first makes with this name if there is none. */
static struct dsu_track *find(struct dsu_tracks *tracks, struct dsu_key key,
			      struct dsu_track *parent, const char *name, int64_t rank)
{
	struct dsu_track like = { .kind = key.high >> 32, .parent = parent, .rank = rank };
	struct dsu_track *track = dsu_table_get(&tracks->by_key, key);

	if (track)
		return track;
	like.name = strdup(name);
	return add(tracks, key, like);
}

const char *dsu_heading_name(enum dsu_heading heading)
{
	static const char *const names[DSU_HEADINGS] = { "Declared spans",     "Tasks",
							 "Host CPUs",	       "Host threads",
							 "Other host threads", "Other sources" };

	return names[heading];
}

struct dsu_track *dsu_heading_track(struct dsu_tracks *tracks, enum dsu_heading heading)
{
	return find(tracks, key_of(DSU_TRACK_HEADING, heading, 0), NULL, dsu_heading_name(heading),
		    heading);
}

static struct dsu_track *domain_track(struct dsu_tracks *tracks, enum dsu_domain domain)
{
	return find(tracks, key_of(DSU_TRACK_DOMAIN, domain, 0), NULL, dsu_domain_name(domain),
		    domain == DSU_DOMAIN_KERNEL ? DSU_HEADING_HOST_CPUS :
						  DSU_HEADING_OTHER_SOURCES);
}

static int64_t source_rank(const struct dsu_source *source)
{
	switch (source->kind) {
	case DSU_SOURCE_CARD:
		return DSU_HEADINGS + (int64_t)source->unit;
	case DSU_SOURCE_CLUSTER:
		/* The I/O clusters go first, since they are nearest to the host. */
		return source->cluster + (source->is_io ? 0 : DSU_MAX_CLUSTERS);
	default:
		return MAX(source->core, 0);
	}
}

static struct dsu_track *add_source(struct dsu_tracks *tracks, const struct dsu_source *source)
{
	struct dsu_track like = { .kind = DSU_TRACK_SOURCE,
				  .rank = source_rank(source),
				  .source = source };

	if (source->kind != DSU_SOURCE_CARD) {
		like.parent = source->parent ? dsu_source_track(tracks, source->parent) :
					       domain_track(tracks, source->domain);
		if (!like.parent)
			return NULL;
	}
	like.name = strdup(source->name);
	return tracks->by_source[source->index] =
		       add(tracks, key_of(DSU_TRACK_SOURCE, source->index, 0), like);
}

struct dsu_track *dsu_source_track(struct dsu_tracks *tracks, const struct dsu_source *source)
{
	return tracks->by_source[source->index] ?: add_source(tracks, source);
}

static struct dsu_track *add_thread(struct dsu_tracks *tracks, struct dsu_key key,
				    const struct dsu_source *source, struct dsu_thread *thread)
{
	/* A process's threads stay together, and ranks in their order. */
	struct dsu_track like = {
		.kind = key.high >> 32,
		.rank = (int64_t)(thread->process ? thread->process->unit : 0) << 32 | thread->id,
		.thread = thread,
	};

	if (like.kind == DSU_TRACK_CARD_THREAD) {
		like.source = source;
		like.parent = dsu_source_track(tracks, source);
		if (!like.parent)
			return NULL;
	}
	like.name = dsu_thread_title(thread);
	return add(tracks, key, like);
}

struct dsu_track *dsu_find_thread_track(struct dsu_tracks *tracks, const struct dsu_source *source,
					struct dsu_thread *thread)
{
	struct dsu_key key = dsu_source_is_on_card(source) ?
				     key_of(DSU_TRACK_CARD_THREAD, thread->index, source->index) :
				     key_of(DSU_TRACK_HOST_THREAD, thread->index, 0);

	return dsu_table_get(&tracks->by_key, key) ?: add_thread(tracks, key, source, thread);
}

struct dsu_track *dsu_dma_track(struct dsu_tracks *tracks, const struct dsu_source *source)
{
	struct dsu_track *parent =
		dsu_source_is_on_card(source) ?
			dsu_source_track(tracks, dsu_source_cluster(source) ?: source) :
			dsu_heading_track(tracks, DSU_HEADING_HOST_THREADS);

	return parent ? find(tracks, key_of(DSU_TRACK_DMA, parent->id, 0), parent, "DMA",
			     INT64_MAX) :
			NULL;
}

static struct dsu_track *counter_below(struct dsu_tracks *tracks, struct dsu_track *parent,
				       const char *name)
{
	return parent ? find(tracks, key_of(DSU_TRACK_COUNTER, parent->id, (uintptr_t)name), parent,
			     name, INT64_MAX) :
			NULL;
}

struct dsu_track *dsu_counter_track(struct dsu_tracks *tracks, const struct dsu_source *source,
				    const char *name)
{
	return counter_below(tracks, dsu_source_track(tracks, source), name);
}

/* All the events of a trace that does not say whose they are count as those of one process. */
static struct dsu_track *process_track(struct dsu_tracks *tracks, const struct dsu_event *event)
{
	const struct dsu_thread *thread = dsu_thread_of(tracks->sink.model, event);
	struct dsu_track *track;
	struct dsu_key key;

	if (!thread)
		return NULL;
	key = key_of(DSU_TRACK_PROCESS, thread->pid,
		     (uint64_t)dsu_source_host(event->source) << 32 | thread->pid_namespace);
	track = dsu_table_get(&tracks->by_key, key);
	if (track)
		return track;
	return add(tracks, key,
		   (struct dsu_track){ .kind = DSU_TRACK_PROCESS,
				       .name = thread->pid ? dsu_format("process %u", thread->pid) :
							     strdup("programs"),
				       .rank = INT64_MAX });
}

struct dsu_track *dsu_shared_counter_track(struct dsu_tracks *tracks, const struct dsu_event *event,
					   const char *name)
{
	const struct dsu_source *source = event->source;

	if (dsu_source_is_on_card(source))
		return dsu_counter_track(tracks, dsu_source_cluster(source) ?: source, name);
	return counter_below(tracks, process_track(tracks, event), name);
}

struct dsu_track *dsu_declared_track(struct dsu_tracks *tracks, uint32_t span)
{
	return find(tracks, key_of(DSU_TRACK_DECLARED_SPAN, span, 0), NULL,
		    dsu_span_name(tracks->sink.model, span), 0);
}

struct dsu_track *dsu_firings_track(struct dsu_tracks *tracks, uint32_t task,
				    const struct dsu_source *source, struct dsu_thread *thread)
{
	struct dsu_key key =
		key_of(DSU_TRACK_FIRINGS, thread->index, (uint64_t)task << 32 | source->index);
	struct dsu_track *track = dsu_table_get(&tracks->by_key, key), *parent;

	if (track)
		return track;
	parent = dsu_heading_track(tracks, DSU_HEADING_TASKS);
	/* Tasks stand in the order of their first firings. */
	if (parent)
		parent = find(tracks, key_of(DSU_TRACK_TASK, task, 0), parent,
			      dsu_span_name(tracks->sink.model, task), tracks->count);
	if (!parent)
		return NULL;
	return add(tracks, key,
		   (struct dsu_track){ .kind = DSU_TRACK_FIRINGS,
				       .parent = parent,
				       .name = strdup(source->name),
				       .rank = source->index,
				       .thread = thread });
}

struct dsu_track *dsu_lane_track(struct dsu_tracks *tracks, struct dsu_track *parent, uint32_t lane)
{
	struct dsu_key key = key_of(DSU_TRACK_LANE, parent->id, lane);
	struct dsu_track *track = dsu_table_get(&tracks->by_key, key);

	if (track)
		return track;
	return add(tracks, key,
		   (struct dsu_track){ .kind = DSU_TRACK_LANE,
				       .parent = parent,
				       .name = lane_name(parent, lane + 1),
				       .rank = lane + 1,
				       .thread = parent->thread });
}

const struct dsu_span *dsu_enclosing_host_interrupt(const struct dsu_span *span)
{
	if (span->begin.source->domain != DSU_DOMAIN_KERNEL)
		return NULL;
	for (const struct dsu_span *outer = span->thread->stack.items; outer <= span; outer++) {
		if (outer->traits & DSU_SPAN_INTERRUPT)
			return outer;
	}
	return NULL;
}

uint32_t dsu_take_lane(struct dsu_tracks *tracks, struct dsu_track *track, int64_t begin,
		       int64_t end, uint32_t most)
{
	__auto_type lanes = &track->lanes_taken_until;
	uint32_t lane = 0;

	while (lane < lanes->count && lane + 1 < most && lanes->items[lane] > begin)
		lane++;
	if (lane < lanes->count)
		lanes->items[lane] = end;
	else if (!dsu_vector_push(lanes, end))
		no_memory(tracks);
	return lane;
}

const char *dsu_track_label(const struct dsu_track *track)
{
	size_t length = track->parent ? strlen(track->parent->name) : 0;

	if (track->kind == DSU_TRACK_LANE)
		return track->name + length + strlen(", ");
	if (track->kind == DSU_TRACK_SOURCE && length &&
	    !strncmp(track->name, track->parent->name, length) && track->name[length] == '/')
		return track->name + length + 1;
	return track->name;
}

static struct dsu_tracks *tracks_of(struct dsu_sink *sink)
{
	return container_of(sink, struct dsu_tracks, sink);
}

static void on_thread_name(struct dsu_sink *sink, struct dsu_thread *thread)
{
	struct dsu_tracks *tracks = tracks_of(sink);

	for (struct dsu_track *track = dsu_table_get(&tracks->by_key, thread_key(thread)); track;
	     track = track->next_of_thread) {
		char *name;

		if (track->kind == DSU_TRACK_FIRINGS)
			continue;
		name = track->kind == DSU_TRACK_LANE ? lane_name(track->parent, track->rank) :
						       dsu_thread_title(thread);
		if (!name) {
			no_memory(tracks);
			return;
		}
		free(track->name);
		track->name = name;
		if (tracks->ops->renamed)
			tracks->ops->renamed(tracks, track);
	}
}

static void end_track(struct dsu_tracks *tracks, struct dsu_track *track)
{
	tracks->ops->ended(tracks, track);
	TAILQ_REMOVE(track->kind == DSU_TRACK_HEADING ? &tracks->headings : &tracks->live, track,
		     live);
	dsu_table_remove(&tracks->by_key, track->key);
	free(track->lanes_taken_until.items);
	free(track->name);
	free(track);
}

static void end_thread(struct dsu_tracks *tracks, struct dsu_thread *thread)
{
	struct dsu_track *latest = NULL, *next;

	/* The list is turned round, so that children end before their parents. */
	for (struct dsu_track *track = dsu_table_get(&tracks->by_key, thread_key(thread)); track;
	     track = next) {
		next = track->next_of_thread;
		track->next_of_thread = latest;
		latest = track;
	}
	dsu_table_remove(&tracks->by_key, thread_key(thread));
	for (; latest; latest = next) {
		next = latest->next_of_thread;
		end_track(tracks, latest);
	}
	dsu_thread_release(thread);
}

static void on_thread_gone(struct dsu_sink *sink, struct dsu_thread *thread)
{
	struct dsu_tracks *tracks = tracks_of(sink);
	struct dsu_track *track = dsu_table_get(&tracks->by_key, thread_key(thread));
	size_t left = 0;

	if (!track)
		return;
	/* A later firing may yet have waited for one of its own, and does not hold the thread. */
	for (; track; track = track->next_of_thread) {
		if (track->kind == DSU_TRACK_FIRINGS)
			return;
	}
	if (!dsu_vector_push(&tracks->gone, thread))
		no_memory(tracks);
	if (tracks->gone.count < tracks->gone_limit)
		return;
	dsu_vector_for_each(gone, &tracks->gone) {
		if ((*gone)->holds > 1U + sink->model->threads.keeps)
			tracks->gone.items[left++] = *gone;
		else
			end_thread(tracks, *gone);
	}
	tracks->gone.count = left;
	tracks->gone_limit = 2 * left + GONE_LIMIT_MIN;
}

struct dsu_error *dsu_tracks_init(struct dsu_tracks *tracks, struct dsu_model *model,
				  const struct dsu_tracks_ops *ops)
{
	static const struct dsu_sink_ops sink_ops = { .thread_name = on_thread_name,
						      .thread_gone = on_thread_gone };

	*tracks = (struct dsu_tracks){
		.ops = ops,
		.by_source = calloc(model->timeline->sources.count + 1, sizeof(*tracks->by_source)),
	};
	TAILQ_INIT(&tracks->live);
	TAILQ_INIT(&tracks->headings);
	dsu_model_subscribe(model, &tracks->sink, &sink_ops);
	return tracks->by_source ? NULL : dsu_no_memory();
}

void dsu_tracks_finish(struct dsu_tracks *tracks)
{
	struct dsu_track *track;

	if (!tracks->by_source)
		return;
	/* The headings go last, since the owner may ask for one as a track ends. */
	while ((track = TAILQ_LAST(&tracks->live, dsu_track_list) ?:
				TAILQ_LAST(&tracks->headings, dsu_track_list))) {
		if (track->thread)
			end_thread(tracks, track->thread);
		else
			end_track(tracks, track);
	}
	dsu_table_free(&tracks->by_key, false);
	free(tracks->gone.items);
	free(tracks->by_source);
	tracks->by_source = NULL;
}
