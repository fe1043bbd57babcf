/* SPDX-License-Identifier: MIT */
/**
 * DOC: libdsutrace-read - Read captures and CTF traces as one stream of events, in time order.
 *
 * A call that can fail returns NULL, or an error that the caller frees with dsu_error_free().
 *
 * A timeline is for one thread at a time. An event and its values live until the next call of
 * dsu_timeline_next(); names of events and sources live as long as the timeline.
 * A long reading decodes ahead in a thread of its own, so a timeline does not survive fork().
 */
#ifndef DSUTRACE_TIMELINE_H
#define DSUTRACE_TIMELINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <dsutrace/error.h>

#ifdef __cplusplus
extern "C" {
#endif

struct dsu_event;
struct dsu_timeline;
struct dsu_value;

/**
 * dsu_timeline_open() - Open traces as one timeline.
 * @paths: each is a recording, a .dsu file or a folder of CTF
 * @count: their number
 * @out: receives the timeline, for dsu_timeline_close()
 *
 * A timeline is for one thread at a time, and does not survive fork(). CTF is decoded by up to five
 * child processes, which end with the timeline, and is kept in the cache ~/.cache/dsutrace.
 *
 * Return: NULL, or an error that the caller frees.
 */
DSU_MUST_CHECK struct dsu_error *dsu_timeline_open(const char *const *paths, size_t count,
						   struct dsu_timeline **out);

/**
 * dsu_timeline_next() - Read the next event in time order.
 * @timeline: an open timeline
 * @event: receives the event, which lasts until the next call; NULL after the last
 *
 * Damage is no error. It is skipped and counted; see dsu_timeline_damaged_bytes() and
 * dsu_timeline_warning().
 *
 * Events whose names begin with "dsu:" speak of the trace itself. A loss comes as the event dsu:lost,
 * with the field count, and not as a warning.
 *
 * Return: NULL, or an error that the caller frees.
 */
DSU_MUST_CHECK struct dsu_error *dsu_timeline_next(struct dsu_timeline *timeline,
						   const struct dsu_event **event);

/**
 * dsu_timeline_seek() - Skip the events before a time.
 * @timeline: an open timeline
 * @time_ns: nanoseconds since the epoch, as from dsu_event_time()
 *
 * It only goes forward: a time that has been passed changes nothing.
 */
void dsu_timeline_seek(struct dsu_timeline *timeline, int64_t time_ns);

/**
 * dsu_timeline_damaged_bytes() - Count the bytes that could not be read.
 * @timeline: an open timeline
 *
 * Return: Their number, in what has been read so far.
 */
uint64_t dsu_timeline_damaged_bytes(const struct dsu_timeline *timeline);

/**
 * dsu_timeline_warning() - Say what is damaged, unfinished, or not surely on the common clock.
 * @timeline: an open timeline
 * @index: the warning's number, from 0
 *
 * Reading can add warnings, so ask for them after the last event.
 *
 * Return: A text for the user, or NULL past the last warning.
 */
const char *dsu_timeline_warning(const struct dsu_timeline *timeline, size_t index);

/**
 * dsu_timeline_close() - Close a timeline, and free its events and names.
 * @timeline: a timeline, or NULL
 */
void dsu_timeline_close(struct dsu_timeline *timeline);

/* Later releases may add domains. */
enum dsu_domain {
	DSU_DOMAIN_OTHER,
	DSU_DOMAIN_CARD,
	DSU_DOMAIN_KERNEL,
	DSU_DOMAIN_USER,
	DSU_DOMAIN_FUNCTION,
};

/**
 * dsu_event_time() - Get an event's time.
 * @event: an event from dsu_timeline_next()
 *
 * Return: Nanoseconds since the epoch.
 */
int64_t dsu_event_time(const struct dsu_event *event);

/**
 * dsu_event_bound() - Tell how far an event's true time may be from dsu_event_time().
 * @event: an event from dsu_timeline_next()
 *
 * Return: Nanoseconds: 0 for a time from the host's own clock, and -1 if it is not known.
 */
int64_t dsu_event_bound(const struct dsu_event *event);

/**
 * dsu_event_name() - Get an event's name.
 * @event: an event from dsu_timeline_next()
 *
 * Return: A name such as "app:work__in", which lasts as long as the timeline.
 */
const char *dsu_event_name(const struct dsu_event *event);

/**
 * dsu_event_source() - Tell where an event happened.
 * @event: an event from dsu_timeline_next()
 *
 * Return: A name such as "card0/node3/core5" or "kernel/cpu1", which lasts as long as the
 * timeline.
 */
const char *dsu_event_source(const struct dsu_event *event);

/**
 * dsu_event_domain() - Tell what kind of tracer recorded an event.
 * @event: an event from dsu_timeline_next()
 *
 * Return: DSU_DOMAIN_CARD, DSU_DOMAIN_KERNEL, DSU_DOMAIN_USER for a program's tracepoint,
 * DSU_DOMAIN_FUNCTION for an intercepted call, or DSU_DOMAIN_OTHER. Later releases may add
 * domains.
 */
enum dsu_domain dsu_event_domain(const struct dsu_event *event);

/**
 * dsu_event_thread() - Get the id of an event's thread.
 * @event: an event from dsu_timeline_next()
 *
 * Return: The firmware's or the host's thread id; 0 if there is none.
 */
uint32_t dsu_event_thread(const struct dsu_event *event);

/**
 * dsu_event_cycles() - Get an event's time on its card's own clock.
 * @event: an event from dsu_timeline_next()
 *
 * Return: The cycles of the trace clock, for a card's event; else 0.
 */
uint64_t dsu_event_cycles(const struct dsu_event *event);

/**
 * dsu_event_fields() - Get an event's first field.
 * @event: an event from dsu_timeline_next()
 *
 * dsu_value_next() gives the others. An event of dsu_log() has one field, the string "message", which
 * is the formatted text.
 *
 * Return: The field, or NULL if the event has none. It lasts as long as the event.
 */
const struct dsu_value *dsu_event_fields(const struct dsu_event *event);

/**
 * dsu_event_context() - Get the first field of what LTTng calls an event's context.
 * @event: an event from dsu_timeline_next()
 *
 * dsu_value_next() gives the others.
 *
 * Return: The field, or NULL if the event has no context. It lasts as long as the event.
 */
const struct dsu_value *dsu_event_context(const struct dsu_event *event);

/**
 * dsu_event_field() - Find a field by name, among the fields and then the context.
 * @event: an event from dsu_timeline_next()
 * @name: the field's name
 *
 * Return: The field, or NULL if the event has none of that name. It lasts as long as the event.
 */
const struct dsu_value *dsu_event_field(const struct dsu_event *event, const char *name);

/* Later releases may add types. */
enum dsu_type {
	DSU_TYPE_NONE, /* an optional field that is absent */
	DSU_TYPE_BOOL,
	DSU_TYPE_SIGNED,
	DSU_TYPE_UNSIGNED,
	DSU_TYPE_FLOAT,
	DSU_TYPE_STRING,
	DSU_TYPE_ARRAY,
	DSU_TYPE_STRUCT,
};

/**
 * dsu_value_name() - Get a field's name.
 * @value: a field, or an element of one
 *
 * Return: The name, or NULL for an array's element.
 */
const char *dsu_value_name(const struct dsu_value *value);

/**
 * dsu_value_type() - Get a value's type.
 * @value: a field, or an element of one
 *
 * Return: DSU_TYPE_BOOL, DSU_TYPE_SIGNED, DSU_TYPE_UNSIGNED, DSU_TYPE_FLOAT, DSU_TYPE_STRING,
 * DSU_TYPE_ARRAY or DSU_TYPE_STRUCT; or DSU_TYPE_NONE for an optional field that is absent. Later
 * releases may add types.
 */
enum dsu_type dsu_value_type(const struct dsu_value *value);

/**
 * dsu_value_signed() - Get a value as a signed integer.
 * @value: a field, or an element of one; it may be NULL
 *
 * Return: A bool or an integer, as a C cast would give it; 0 for anything else.
 */
int64_t dsu_value_signed(const struct dsu_value *value);

/**
 * dsu_value_unsigned() - Get a value as an unsigned integer.
 * @value: a field, or an element of one; it may be NULL
 *
 * Return: A bool or an integer, as a C cast would give it; 0 for anything else.
 */
uint64_t dsu_value_unsigned(const struct dsu_value *value);

/**
 * dsu_value_float() - Get a floating-point value.
 * @value: a field, or an element of one; it may be NULL
 *
 * Return: The number; 0 for anything else.
 */
double dsu_value_float(const struct dsu_value *value);

/**
 * dsu_value_string() - Get a value's text.
 * @value: a field, or an element of one; it may be NULL
 *
 * Return: A string's bytes, which need not be UTF-8, or an enumeration's label; else NULL. It
 * lasts as long as the event.
 */
const char *dsu_value_string(const struct dsu_value *value);

/**
 * dsu_value_first() - Get the first element of an array or a struct.
 * @value: a field, or an element of one
 *
 * Return: The element; NULL if there is none, or for any other type.
 */
const struct dsu_value *dsu_value_first(const struct dsu_value *value);

/**
 * dsu_value_is_cut() - Tell whether the tracer has left out the end of an array.
 * @value: a field, or an element of one; it may be NULL
 *
 * Return: True if the array had more elements than it has here; false for any other type.
 */
bool dsu_value_is_cut(const struct dsu_value *value);

/**
 * dsu_value_next() - Get the next field or element.
 * @value: a field, or an element of one
 *
 * Return: That which follows @value, or NULL after the last.
 */
const struct dsu_value *dsu_value_next(const struct dsu_value *value);

#ifdef __cplusplus
}
#endif

#endif
