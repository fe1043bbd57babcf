/* SPDX-License-Identifier: MIT */
/* The timeline from the inside. */
#ifndef DSU_TIMELINE_TIMELINE_H
#define DSU_TIMELINE_TIMELINE_H

#include "timeline/batches.h"

/* A prime, since chunks tend to have one size. */
#define DSU_SEEN_CHUNKS 4093

/* All events lie in the years 1915 to 2170, so that no difference of two times overflows. */
#define DSU_TS_MIN (-3 * (int64_t)DSU_TIME_MAX)
#define DSU_TS_MAX (11 * (int64_t)DSU_TIME_MAX)

/* An offset to the epoch that keeps all of a card's times within those. */
static inline int64_t dsu_card_offset(int64_t claimed)
{
	return MAX(MIN(claimed, DSU_TS_MAX - 3 * (int64_t)DSU_TIME_MAX),
		   DSU_TS_MIN + 2 * (int64_t)DSU_TIME_MAX);
}

/* What an input's times are counted from. */
struct dsu_time_base {
	const char *path;
	bool from_epoch;
	bool has_identity;
	/* With from_epoch, as in LTTng: the id of the boot whose CLOCK_MONOTONIC it is. */
	uint8_t identity[16];
	/* From the clock's zero to the epoch: as recorded, and as used. */
	int64_t own_offset, offset;
	enum dsu_domain domain;
	uint64_t hz;
	/* Among the hosts that have traced processes, in the order of the inputs; else 0. */
	uint32_t host;
	/*
	 * What gives the times: a board that has recorded only its clock, which is this one, or the
	 * map from this host's clock to host 0's.
	 */
	struct dsu_card *guide;
	/* Of the times, once a merge has taken them from a guide. */
	int64_t bound_ns;
};

/*
 * From a capture, or from the CTF that was merged from one; then only the bound is known. A host
 * process is one too, with a single source.
 */
struct dsu_card {
	const char *name;
	/* A process's: without its folder, and the same after "rankN/" if it is a rank's. */
	const char *program, *title;
	size_t index;
	struct dsu_capture capture;
	bool is_merged;
	struct dsu_clock clock;
	struct dsu_time_base base;
	/* For each stream, those of its cores and then its own. */
	struct dsu_source *sources[DSU_STREAMS];
	/* For each catalogue, by id. */
	const struct dsu_class ***classes;
	/* The streams go through the file side by side, and tell each other what is not theirs. */
	struct dsu_seen_chunk {
		uint64_t offset, next;
		unsigned int slot;
	} * seen;
};

/* From the CLOCK_MONOTONIC of a capture's host to the timeline. */
static inline int64_t dsu_card_time(const struct dsu_card *card, int64_t host_ns)
{
	if (unlikely(card->base.guide))
		host_ns = dsu_clock_map(card->base.guide->clock.segments.items, MAX(host_ns, 0));
	return host_ns + card->base.offset;
}

/* The ids of threads and of cards mean something only on their host. */
static inline uint32_t dsu_source_host(const struct dsu_source *source)
{
	return source->card ? source->card->base.host : source->base->host;
}

/* Aligning takes a reading of its own, so timelines of the same inputs may share the result. */
struct dsu_alignment {
	pthread_mutex_t lock;
	/* Filled by the first that needs it. */
	struct dsu_host *hosts;
	size_t host_count;
};

void dsu_alignment_free(struct dsu_alignment *alignment);

struct dsu_ctf_trace;

struct dsu_found_manifest {
	char *path;
	/* Its folder lies below the path that the user has named. */
	bool in_subfolder;
};

struct dsu_timeline {
	/* In the batch at hand: the next event, the end of those before any CTF's, and the end. */
	const struct dsu_event *next, *run_end, *batch_end;
	struct dsu_tournament ctf_feeds;
	/* Their winner has been handed out, and must be replaced first. */
	bool ctf_taken;
	bool captures_ended, abandoned;
	int64_t first_ts;
	/* Called every few thousand events, with the time reached. False ends the timeline there. */
	bool (*on_progress)(const struct dsu_timeline *timeline, int64_t ts);
	unsigned int ctf_steps;

	DSU_VECTOR(struct dsu_card *) cards;
	/* The guides of the hosts but the first. They have only a base, and an alignment's clock. */
	DSU_VECTOR(struct dsu_card *) hosts;
	struct dsu_alignment own_alignment;
	DSU_VECTOR(struct dsu_ctf_trace *) traces;
	DSU_VECTOR(struct dsu_time_base *) bases;
	DSU_VECTOR(const struct dsu_class *) classes;
	DSU_VECTOR(const struct dsu_source *) sources;
	const struct dsu_class *notes[DSU_NOTES];
	/* Of every class, with repeats, for checking what users type. */
	dsu_strings field_names;

	DSU_VECTOR(struct dsu_found_manifest) manifests;
	/* A folder has captures and no manifest, so nothing says whether it has them all. */
	bool lacks_manifest;
	struct dsu_damage damage;
	/* Inputs that have no clock in common with the first. */
	dsu_strings strangers;
	bool mixes_origins;
	bool out_of_memory;
	/* A reader that cannot go on sets this message, which ends the events and fails the reading. */
	const char *reader_failure;
	DSU_VECTOR(void *) owned;

	/* The values of the event that was last asked for them. */
	struct dsu_value unpacked[DSU_FIELDS_MAX];
	struct dsu_ctf_values {
		const struct bt_event *of;
		dsu_values values;
	} foreign_fields, foreign_context;

	struct dsu_batches batches;
};

/* As dsu_timeline_open(). @shared is NULL, or outlives the timeline. */
struct dsu_error *dsu_timeline_open_sharing(const char *const *paths, size_t count,
					    struct dsu_alignment *shared,
					    struct dsu_timeline **out);

/* These belong to the timeline. They give NULL, and set out_of_memory, if memory is short. */
void *dsu_timeline_own(struct dsu_timeline *timeline, void *memory);
struct dsu_class *dsu_timeline_add_class(struct dsu_timeline *timeline, const char *name,
					 const struct dsu_tracepoint *tracepoint);
bool dsu_timeline_add_source(struct dsu_timeline *timeline, struct dsu_source *source);

bool dsu_timeline_has_class(const struct dsu_timeline *timeline, const char *name);
bool dsu_class_has_field(const struct dsu_class *class, const char *name);

/* Find the captures and the traces under @paths, and add them. */
struct dsu_error *dsu_timeline_add_inputs(struct dsu_timeline *timeline, const char *const *paths,
					  size_t count);
void dsu_timeline_add_manifest(struct dsu_timeline *timeline, const char *path, bool in_subfolder);
/* Once the inputs are open, this reports as damage what their manifests list and they lack. */
struct dsu_error *dsu_timeline_verify_recordings(struct dsu_timeline *timeline);
/* @folder, which may be empty, goes before the card's name. */
struct dsu_error *dsu_timeline_add_capture(struct dsu_timeline *timeline, const char *path,
					   const char *folder);
/* Give a card whose header is filled in its name and its sources. Takes @card over. */
bool dsu_timeline_add_card(struct dsu_timeline *timeline, struct dsu_card *card, const char *name);
void dsu_card_free(struct dsu_card *card);
/* Of an intercepted call. */
static inline const char *dsu_process_thread_name(const struct dsu_event *event)
{
	return event->thread >= DSU_FIRST_TRACK ? "GPU" : event->source->process->title;
}

/* NULL if the card has no such core. */
const struct dsu_source *dsu_card_source(const struct dsu_card *card, uint16_t stream,
					 uint8_t core);
bool dsu_card_add_feed(struct dsu_timeline *timeline, struct dsu_card *card, unsigned int slot);
bool dsu_card_add_feeds(struct dsu_timeline *timeline, struct dsu_card *card);
/* Once it has all its feeds. */
bool dsu_timeline_start(struct dsu_timeline *timeline);
/* Gives the last "rankN/" in @path, and its length; "" if there is none. */
const char *dsu_rank_prefix(const char *path, int *length);

struct dsu_error *dsu_timeline_find_hosts(struct dsu_timeline *timeline,
					  struct dsu_alignment *shared);
void dsu_time_base_follow(struct dsu_time_base *base, struct dsu_card *guide);
/* Choose each time base's offset, and find the strangers. */
void dsu_timeline_align(struct dsu_timeline *timeline);
/* The worst over all cards; DSU_UNBOUNDED also if the inputs have no common clock. */
int64_t dsu_timeline_bound(const struct dsu_timeline *timeline);

/* When the last record of any capture lies; INT64_MIN if there is none. */
int64_t dsu_timeline_last_card_ts(const struct dsu_timeline *timeline);

const struct dsu_event *dsu_timeline_step_slowly(struct dsu_timeline *timeline);

/* As dsu_timeline_next(), with any failure left for dsu_timeline_failure(). */
static inline const struct dsu_event *dsu_timeline_step(struct dsu_timeline *timeline)
{
	if (unlikely(timeline->next == timeline->run_end))
		return dsu_timeline_step_slowly(timeline);
	/* Another processor has written it. */
	__builtin_prefetch((const char *)timeline->next + DSU_PREFETCH_DISTANCE);
	return timeline->next++;
}

static inline struct dsu_error *dsu_timeline_failure(const struct dsu_timeline *timeline)
{
	if (timeline->reader_failure)
		return dsu_fail(DSU_ERROR_USAGE, "%s", timeline->reader_failure);
	return timeline->out_of_memory ? dsu_no_memory() : NULL;
}

#endif
