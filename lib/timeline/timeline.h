/* SPDX-License-Identifier: MIT */
/* The timeline from the inside. */
#ifndef DSU_TIMELINE_TIMELINE_H
#define DSU_TIMELINE_TIMELINE_H

#include "timeline/batches.h"
#include "timeline/message.h"

/* All events lie in the years 1915 to 2170, so that no difference of two times overflows. */
#define DSU_TS_MIN (-3 * (int64_t)DSU_TIME_MAX)
#define DSU_TS_MAX (11 * (int64_t)DSU_TIME_MAX)

/* An offset to the epoch that keeps all of a card's times within those. */
static inline int64_t dsu_card_offset(int64_t claimed)
{
	return MAX(MIN(claimed, DSU_TS_MAX - 3 * (int64_t)DSU_TIME_MAX),
		   DSU_TS_MIN + 2 * (int64_t)DSU_TIME_MAX);
}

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
	/* It is merged, and has lost events at times that only a reading can tell. */
	bool has_losses;
	struct dsu_clock clock;
	struct dsu_time_base base;
	/* For each stream, those of its cores and then its own. */
	struct dsu_source *sources[DSU_STREAMS];
};

/* The values are stored in files. */
enum dsu_carried_kind {
	/* The event names something, or ends a thread. It holds in any reading. */
	DSU_CARRIED_NAME,
	/* These two hold only where all inputs share the window. The first may be a span's edge. */
	DSU_CARRIED_EVENT,
	DSU_CARRIED_STATE,
	/* There is no event, only its class. */
	DSU_CARRIED_CLASS,
	/* There is no event. The source's events are of this thread up to this time. */
	DSU_CARRIED_FIRST_THREAD,
	DSU_CARRIED_KINDS,
};

/* These events say that a thread runs on a source, that it does not, and that it is about to end. */
#define DSU_CARRIED_RUNS "dsu:thread_runs"
#define DSU_CARRIED_WAITS "dsu:thread_waits"
#define DSU_CARRIED_EXITS "dsu:thread_exits"
/* These say only that the scheduler reports readiness, and that the source has had events. */
#define DSU_CARRIED_READY "dsu:thread_ready"
#define DSU_CARRIED_DEPTH "dsu:object_depth"
#define DSU_CARRIED_ACTIVE "dsu:source_active"

/* A merge has left this event out, and carried it over for the model. No step of a timeline gives it. */
struct dsu_carried {
	struct dsu_event event;
	enum dsu_carried_kind kind;
	uint64_t order;
	const struct dsu_value *fields, *context;
};

struct dsu_input;

struct dsu_release {
	void (*call)(void *object);
	void *object;
};

/* A reader keeps this within a struct of its own, to be called between two events. */
struct dsu_progress {
	/* @is_idle says that all events up to @ts have come, and no later one is there yet. */
	bool (*report)(struct dsu_progress *progress, int64_t ts, bool is_idle);
};

/* This gives the events of a recording that still grows, in the place of the timeline's own feeds. */
struct dsu_follower {
	const struct dsu_event *(*step)(struct dsu_follower *follower);
};

struct dsu_timeline {
	/* In the batch at hand: the next event, the end of those before any direct feed's, and the end. */
	const struct dsu_event *next, *run_end, *batch_end;
	struct dsu_tournament direct_feeds;
	/* Their winner has been handed out, and must be replaced first. */
	bool direct_taken;
	bool batches_ended, abandoned;
	int64_t first_ts;
	/* Called every few thousand events, with the time reached. False ends the timeline there. */
	bool (*on_progress)(const struct dsu_timeline *timeline, int64_t ts);
	/* This is told as often, and may end the timeline likewise. These two may be NULL. */
	struct dsu_progress *progress;
	struct dsu_follower *follower;
	unsigned int direct_steps;

	/* Only lib/input knows what these two hold. */
	DSU_VECTOR(struct dsu_input *) inputs;
	DSU_VECTOR(struct dsu_card *) cards;
	DSU_VECTOR(struct dsu_time_base *) bases;
	DSU_VECTOR(const struct dsu_class *) classes;
	DSU_VECTOR(const struct dsu_source *) sources;
	/* These are the sources that are a card or a process, each at its unit. */
	DSU_VECTOR(const struct dsu_source *) units;
	/* This leads from the name of a unit to the suffix that its next namesake tries. */
	struct dsu_table unit_names;
	const struct dsu_class *notes[DSU_NOTES];
	/* These are in the order of time. */
	DSU_VECTOR(struct dsu_carried *) carried;
	/* A merge has cut all inputs to this window. */
	struct dsu_merged_window {
		bool has_begin, has_end;
		int64_t begin, end;
	} window;
	/* This is the event at hand, if it has been given its source's first thread. */
	struct dsu_event completed;
	/* Of every class, with repeats, for checking what users type. */
	dsu_strings field_names;

	/* A feed of CTF has a loss that lasts beyond its note, which a seek would pass over. */
	bool has_early_notes;
	/* Its recorder still writes, so a file that is cut short is no damage. */
	bool is_growing;
	/* A folder has captures and no manifest, so nothing says whether it has them all. */
	bool lacks_manifest;
	struct dsu_damage damage;
	/* There is a warning for each input that has no clock in common with the first. */
	dsu_strings unsynchronised_inputs;
	/* Each says why an input was put on the common clock without proof. */
	dsu_strings assumptions;
	bool mixes_origins;
	/* These are for overlaps.h. */
	bool may_overlap;
	struct dsu_table turns;
	bool out_of_memory;
	/* A reader that cannot go on sets this message, which ends the events and fails the reading. */
	const char *reader_failure;
	/* An input that sets damage.errnum to anything but a shortage says here what has failed. */
	const char *input_failure;
	DSU_VECTOR(struct dsu_release) releases;
	DSU_VECTOR(void *) owned;

	/* The values of the event that was last asked for them. */
	struct dsu_value unpacked[DSU_FIELDS_MAX];
	/* These are used instead if its layout has labels or arrays, or is a log's. */
	dsu_values expanded;
	char *message;

	struct dsu_batches batches;
};

/*
 * A timeline is made empty, but for the classes of the notes; NULL says that memory is short. It is
 * given its time bases, classes, sources and feeds, then started, and at last closed.
 */
struct dsu_timeline *dsu_timeline_new(void);

/* These give NULL or false, and set out_of_memory, if memory is short. */
/* The timeline frees @memory when it is closed, or at once after a failure. */
void *dsu_timeline_own(struct dsu_timeline *timeline, void *memory);
/* The same through @release, which runs after the feeds are closed and before anything is freed. */
bool dsu_timeline_on_close(struct dsu_timeline *timeline, void (*release)(void *), void *object);
bool dsu_timeline_add_base(struct dsu_timeline *timeline, struct dsu_time_base *base);
/* Without a @tracepoint, the caller gives the class its operations and the names of its fields. */
struct dsu_class *dsu_timeline_add_class(struct dsu_timeline *timeline, const char *name,
					 const struct dsu_tracepoint *tracepoint);
/* This gives @source its index. It must have a name and a clock, and outlive the reading. */
bool dsu_timeline_add_source(struct dsu_timeline *timeline, struct dsu_source *source);
/*
 * Every class of this feed has a layout, and DSU_PAYLOAD_SLACK bytes can be read at any payload. It
 * may run ahead in another thread, so it reports to *batches.damage and changes nothing else.
 */
bool dsu_timeline_add_feed(struct dsu_timeline *timeline, struct dsu_feed *feed);
/* This feed runs in the reader's thread, and only when its last event is no longer needed. */
bool dsu_timeline_add_direct_feed(struct dsu_timeline *timeline, struct dsu_feed *feed);
/* This aligns the time bases, and takes each feed's first event. */
struct dsu_error *dsu_timeline_start(struct dsu_timeline *timeline);

bool dsu_timeline_has_class(const struct dsu_timeline *timeline, const char *name);
bool dsu_class_has_field(const struct dsu_class *class, const char *name);

/* NULL if the card has no such core. */
const struct dsu_source *dsu_card_source(const struct dsu_card *card, uint16_t stream,
					 uint8_t core);

void dsu_time_base_follow(struct dsu_time_base *base, struct dsu_time_base *reference);
/* Choose each time base's offset, and find the inputs that have no clock in common. */
void dsu_timeline_align(struct dsu_timeline *timeline);
/* The worst over all inputs; DSU_UNBOUNDED also if they have no common clock. */
int64_t dsu_timeline_bound(const struct dsu_timeline *timeline);

/* This says whether all times come from one run of one counter, and so need no other clock. */
bool dsu_timeline_has_one_counter(const struct dsu_timeline *timeline);
/* When the last record of any capture lies; INT64_MIN if there is none. */
int64_t dsu_timeline_last_card_ts(const struct dsu_timeline *timeline);

/* This is as dsu_timeline_seek(), but leaves the earlier events that may tell of a loss at @ts. */
void dsu_timeline_approach(struct dsu_timeline *timeline, int64_t ts);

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

static inline bool dsu_timeline_has_failed(const struct dsu_timeline *timeline)
{
	return timeline->out_of_memory || timeline->reader_failure || timeline->damage.errnum;
}

/* Gives what has made the reading fail, or NULL. */
struct dsu_error *dsu_timeline_failure(const struct dsu_timeline *timeline);

#endif
