/* SPDX-License-Identifier: MIT */
/*
 * libdsutrace-read: captures and CTF traces as one stream of events, in time order.
 *
 * A timeline is for one thread at a time. An event and its values live until the next call of
 * dsu_timeline_next(); names of events and sources live as long as the timeline.
 * A long reading decodes ahead in a thread of its own, so a timeline does not survive fork().
 */
#ifndef DSUTRACE_TIMELINE_H
#define DSUTRACE_TIMELINE_H

#include <stddef.h>
#include <stdint.h>
#include <dsutrace/error.h>

#ifdef __cplusplus
extern "C" {
#endif

struct dsu_event;
struct dsu_timeline;
struct dsu_value;

/** Each path is a recording, a .dsu file or a folder of CTF. */
DSU_MUST_CHECK struct dsu_error *dsu_timeline_open(const char *const *paths, size_t count,
						   struct dsu_timeline **out);
/** *@event is NULL after the last. Damage is no error: it is passed over, and counted. */
DSU_MUST_CHECK struct dsu_error *dsu_timeline_next(struct dsu_timeline *timeline,
						   const struct dsu_event **event);
/** Pass over the events before @time_ns. It only goes forward. */
void dsu_timeline_seek(struct dsu_timeline *timeline, int64_t time_ns);
/** In what has been read so far. */
uint64_t dsu_timeline_damaged_bytes(const struct dsu_timeline *timeline);
/** What is damaged, unfinished or not on the common clock, in words; NULL past the last. */
const char *dsu_timeline_warning(const struct dsu_timeline *timeline, size_t index);
/** Accepts NULL. */
void dsu_timeline_close(struct dsu_timeline *timeline);

/* Later releases may add domains. */
enum dsu_domain {
	DSU_DOMAIN_OTHER,
	DSU_DOMAIN_CARD,
	DSU_DOMAIN_KERNEL,
	DSU_DOMAIN_USER,
	DSU_DOMAIN_FUNCTION,
};

/** Nanoseconds since the epoch. */
int64_t dsu_event_time(const struct dsu_event *event);
/** How far the true time may be from that: 0 on the host, and -1 if it is not known. */
int64_t dsu_event_bound(const struct dsu_event *event);
const char *dsu_event_name(const struct dsu_event *event);
/** Such as "card0/node3/core5" or "kernel/cpu1". */
const char *dsu_event_source(const struct dsu_event *event);
enum dsu_domain dsu_event_domain(const struct dsu_event *event);
/** The firmware's or the host's thread id; 0 if there is none. */
uint32_t dsu_event_thread(const struct dsu_event *event);
/** The trace clock, for a card's event; else 0. */
uint64_t dsu_event_cycles(const struct dsu_event *event);
/** The first field, or NULL. */
const struct dsu_value *dsu_event_fields(const struct dsu_event *event);
/** The first field of what LTTng calls context, or NULL. */
const struct dsu_value *dsu_event_context(const struct dsu_event *event);
/** By name, among the fields and then the context; NULL if it has none of that name. */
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

/** NULL for an array's element. */
const char *dsu_value_name(const struct dsu_value *value);
enum dsu_type dsu_value_type(const struct dsu_value *value);
/** Of a bool or an integer, as a C cast would give it; else 0. */
int64_t dsu_value_signed(const struct dsu_value *value);
uint64_t dsu_value_unsigned(const struct dsu_value *value);
/** Of a float; else 0. */
double dsu_value_float(const struct dsu_value *value);
/** A string's bytes, which need not be UTF-8, or an enumeration's label; else NULL. */
const char *dsu_value_string(const struct dsu_value *value);
/** The first element of an array or a struct, or NULL. */
const struct dsu_value *dsu_value_first(const struct dsu_value *value);
/** NULL after the last field or element. */
const struct dsu_value *dsu_value_next(const struct dsu_value *value);

#ifdef __cplusplus
}
#endif

#endif
