/* SPDX-License-Identifier: MIT */
/* An event of any source, as the tools see it. */
#ifndef DSU_TIMELINE_EVENT_H
#define DSU_TIMELINE_EVENT_H

#include <dsutrace/timeline.h>
#include <dsutrace/tracepoint/pmu.h>
#include "timeline/source.h"

/* The events of the provider "dsu", which say something about the trace itself. */
enum dsu_note {
	DSU_NOTE_NONE,
	DSU_NOTE_LOST,
	DSU_NOTE_SKIPPED,
	DSU_NOTE_STALL,
	DSU_NOTE_FAULT,
	DSU_NOTE_SWITCH,
	DSU_NOTE_SIM_LAG,
	DSU_NOTE_RATE,
	DSU_NOTE_RESET,
	DSU_NOTE_PATTERN,
	DSU_NOTE_UNTRACED,
	/* From here on they are measurements and repeated state, which are not drawn one by one. */
	DSU_NOTE_SAMPLE,
	DSU_NOTE_THREAD_NAME,
	DSU_NOTE_THREAD_END,
	DSU_NOTE_THREAD_PRIORITY,
	DSU_NOTE_OBJECT,
	DSU_NOTE_OBJECT_DELETE,
	DSU_NOTE_IRQ_NAME,
	DSU_NOTE_TABLE_FULL,
	/* Each group of counters has a layout of its own. The classes of all have this note. */
	DSU_NOTE_COUNTS,
	DSU_NOTES = DSU_NOTE_COUNTS + DSU__PMU_GROUP_COUNT,
};

extern const struct dsu_tracepoint dsu_notes[DSU_NOTES];
/* By enum dsu_core_state and enum dsu_counted_context. */
extern const char *const dsu_core_state_names[], *const dsu_counted_context_names[];

#define DSU_COUNTER_FIELD "value"

struct dsu_class;

/* These give the values of events whose payload has no fixed layout, or NULL if there are none. */
struct dsu_class_ops {
	const struct dsu_value *(*fields)(const struct dsu_event *event);
	const struct dsu_value *(*context)(const struct dsu_event *event);
	/*
	 * This may be NULL. It gives the context's procname. Events of one thread that get the same
	 * address here have the same context.
	 */
	const char *(*procname)(const struct dsu_event *event);
	/* This may be NULL. It is as dsu_class_enumerator(). */
	bool (*enumerator)(const struct dsu_class *class, const char *field, const char *label,
			   uint64_t *bits);
};

/* Several may have one name. Indices are dense, so that users can keep an array beside them. */
struct dsu_class {
	const char *name;
	uint32_t index;
	enum dsu_note note;
	/* It is only for the events that a merge has carried over. */
	bool is_carried;
	/* Its field DSU_COUNTER_FIELD is drawn as a curve that has the class's name. */
	bool is_counter;
	/* Some field may have a label, or be an array that was cut. */
	bool has_remarks;
	/* Its layout has a fixed size, and its payload is all that it shows. */
	bool is_fixed;
	/* This counts the fields of a layout that has only numbers and strings, and is 0 otherwise. */
	uint8_t plain_fields;
	/* This is the layout of an event's payload. Without one, the operations give the values. */
	const struct dsu_tracepoint *tracepoint;
	const struct dsu_class_ops *ops;
	/* The input that has made the class may keep anything here for its operations. */
	void *private;
	/* A host's tracer sets these: the time base of its input, and what LTTng calls the event. */
	const struct dsu_time_base *input;
	const char *lttng_name;
	/* Its part of the timeline's field names. */
	size_t first_field, field_count;
	/* So many of them, at the end, only say who emitted the event, and fill no slot of a role. */
	size_t emitter_fields;
	/* So many of them, at the end, are those of a CTF trace's contexts. */
	size_t context_fields;
	struct dsu_timeline *timeline;
};

/* A tree of values lies in an array, each before its elements. */
struct dsu_value {
	const char *name;
	uint8_t type; /* enum dsu_type */
	uint8_t size; /* in bytes, of a number */
	bool hex;
	bool last; /* among its siblings */
	uint32_t span; /* the values that it takes in the array, itself included */
	/* An array's bits are 1 if the tracer has cut it, and else 0. */
	union {
		uint64_t bits;
		int64_t integer;
		double real;
	};
	const char *string;
};

typedef DSU_VECTOR(struct dsu_value) dsu_values;

/* One cache line. */
struct dsu_event {
	int64_t ts;
	const struct dsu_class *class;
	const struct dsu_source *source;
	/* A class with a layout has a payload. Only a class's operations know what a handle is. */
	union {
		const uint8_t *payload;
		const void *handle;
	};
	uint32_t size;
	uint32_t thread;
	uint64_t cycles;
	/* Of the image that a capture's event belongs to. */
	uint32_t generation;
	/* What has mapped the cycles to the time, if anything has. */
	const struct dsu_clock_segment *segment;
};

static inline const struct dsu_value *dsu_value_after(const struct dsu_value *value)
{
	return value->last ? NULL : value + value->span;
}

#define dsu_for_each_value(value, first) \
	for (const struct dsu_value *value = (first); value; value = dsu_value_after(value))

static inline bool dsu_value_is_integer(const struct dsu_value *value)
{
	return value && value->type >= DSU_TYPE_BOOL && value->type <= DSU_TYPE_UNSIGNED;
}

/* What is said of a field beside its value. */
enum dsu_remark {
	DSU_REMARK_LABEL,
	DSU_REMARK_CUT,
	DSU_REMARKS,
};

/* This gives whether @field has such a remark, and then makes *@remark a lone value of the same name. */
bool dsu_field_remark(const struct dsu_value *field, enum dsu_remark kind,
		      struct dsu_value *remark);

/* An integer as it is shown in hex: a negative one has only as many digits as its type. */
static inline uint64_t dsu_value_shown_bits(const struct dsu_value *value)
{
	return value->size ? value->bits & dsu_low_bits(8 * value->size) : value->bits;
}

/* This is dsu_event_field() for a @name from the class's list, which is mostly known by its address. */
static inline const struct dsu_value *dsu_event_listed_field(const struct dsu_event *event,
							     const char *name)
{
	dsu_for_each_value(value, dsu_event_fields(event)) {
		if (value->name == name)
			return value;
	}
	return dsu_event_field(event, name);
}

/*
 * This gives whether @field is an enumeration with this @label, and then the label's lowest value.
 * A @label of NULL stands for any.
 */
bool dsu_class_enumerator(const struct dsu_class *class, const char *field, const char *label,
			  uint64_t *bits);

/* An integer field, or 0 if there is none of that name. */
uint64_t dsu_event_number(const struct dsu_event *event, const char *name);
/* A string field, or "". */
const char *dsu_event_text(const struct dsu_event *event, const char *name);

/* Of a note that has a duration_ns. */
int64_t dsu_note_duration(const struct dsu_event *note);

/* Whether @size bytes are exactly the fields of @tp, which has strings or arrays. */
bool dsu_payload_valid(const struct dsu_tracepoint *tp, const uint8_t *payload, size_t size);

const char *dsu_domain_name(enum dsu_domain domain);

#endif
