/* SPDX-License-Identifier: MIT */
/* Where events come from, and what their times are counted from. */
#ifndef DSU_TIMELINE_SOURCE_H
#define DSU_TIMELINE_SOURCE_H

#include <dsutrace/timeline.h>
#include "clock/clock.h"

struct dsu_card;

/* A kernel's trace may say this about what its scheduler's events mean. All zeroes is unknown. */
struct dsu_kernel {
	char release[65];
	/* The tracer has taken this off the kernel's priorities. */
	uint8_t priority_offset;
	/* It gives the scheduler's own state of a thread, and not the one that the kernel reports. */
	bool has_raw_states;
	/* ftrace has recorded it, though a merge may have made CTF of it since. */
	bool is_from_ftrace;
};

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
	struct dsu_kernel kernel;
	/* This names the clock of a trace.dat, also after a merge. For other inputs it is empty. */
	char ftrace_clock[16];
	/* Among the hosts that have traced processes, in the order of the inputs; else 0. */
	uint32_t host;
	/* This maps the input's own counter to its host's clock. Every unit has one. */
	struct dsu_clock *fit;
	/* The input has recorded only a board's clock, for the sake of that board's own trace. */
	bool is_clock_only;
	/*
	 * The fit of this one gives the times. It is the capture of a board's clock, or the map from
	 * this host's clock to host 0's.
	 */
	struct dsu_time_base *reference;
	/* This bounds the error of the times, once a merge has taken them from a reference. */
	int64_t bound_ns;
	/* This is the host's time of the last record, if that is known without a reading. */
	bool has_last;
	int64_t last_ns;
};

/* Whether the input counts on CLOCK_MONOTONIC, and its tracer has not said of which boot. */
static inline bool dsu_lacks_boot(const struct dsu_time_base *base)
{
	return !strcmp(base->ftrace_clock, "mono");
}

/* A trace.dat counts from the epoch only if trace-cmd's --date has stored the offset to it. */
static inline bool dsu_is_offset_to_epoch(int64_t offset_ns)
{
	return offset_ns > 365LL * 24 * 3600 * NSEC_PER_SEC;
}

/* From the CLOCK_MONOTONIC of an input's host to the timeline. */
static inline int64_t dsu_time_base_map(const struct dsu_time_base *base, int64_t host_ns)
{
	if (unlikely(base->reference))
		host_ns = dsu_clock_map(base->reference->fit->segments.items, MAX(host_ns, 0));
	return host_ns + base->offset;
}

enum dsu_source_kind {
	/* This is a stream of a foreign trace that names no CPU. */
	DSU_SOURCE_STREAM,
	DSU_SOURCE_HOST_CPU,
	/* Its events are intercepted calls, and its threads are the host's. */
	DSU_SOURCE_PROCESS,
	DSU_SOURCE_CARD,
	DSU_SOURCE_CLUSTER,
	DSU_SOURCE_CORE,
};

#define DSU_NOWHERE (-1)

struct dsu_source {
	const char *name;
	/* Indices are dense, so that users can keep an array beside them. */
	uint32_t index;
	enum dsu_domain domain;
	enum dsu_source_kind kind;
	/* Each may be DSU_NOWHERE. On the host, the core is the CPU. */
	int cluster, core;
	/* A core's is its cluster, and a cluster's its card. The others have none. */
	const struct dsu_source *parent;
	/* These are a card's clusters or a cluster's cores, each at its number. */
	const struct dsu_source *const *children;
	unsigned int child_count;
	const struct dsu_time_base *clock;

	/* It may have been at work before the trace began, so a span may lack its begin. */
	bool was_running;
	/* The main function of its cluster has returned, so no span should be open at the end. */
	bool has_exited;
	/* It reports a gap late, and the last by this time of its host. */
	bool has_gaps;
	int64_t last_gap_ns;
	/* A merged window lacks the switch to this thread, which has the CPU until that time. */
	uint32_t first_thread;
	int64_t first_thread_until;
	/* It is an I/O cluster, or a core of one. */
	bool is_io;
	/* This is the place of its card or process among the timeline's units. */
	uint32_t unit;
	/* On a card, this is what the host's tracepoints call that card. */
	uint32_t card_id;

	/* A process has these. The title is the program, after "rankN/" if it is a rank's. */
	const char *program, *title;
	uint32_t pid;
	/* Its pid and its threads' ids count in this namespace. The host's first one is 0. */
	uint64_t pid_namespace;

	/* These describe the images of its card or process; NULL for the other kinds. */
	const struct dsu_capture *images;
	/* It is a part of this capture, or was before a merge. Only merge needs to know. */
	const struct dsu_card *capture;
};

static inline bool dsu_source_is_on_card(const struct dsu_source *source)
{
	return source->kind >= DSU_SOURCE_CARD;
}

/* Gives the card that @source is, or is a part of; NULL on the host. */
static inline const struct dsu_source *dsu_source_card(const struct dsu_source *source)
{
	while (source->parent)
		source = source->parent;
	return source->kind == DSU_SOURCE_CARD ? source : NULL;
}

/* Gives the cluster that @source is, or is a core of; else NULL. */
static inline const struct dsu_source *dsu_source_cluster(const struct dsu_source *source)
{
	if (source->kind == DSU_SOURCE_CORE)
		return source->parent;
	return source->kind == DSU_SOURCE_CLUSTER ? source : NULL;
}

/* Gives a card's cluster or a cluster's core; NULL if there is none of that number. */
static inline const struct dsu_source *dsu_source_child(const struct dsu_source *source,
							uint64_t number)
{
	return number < source->child_count ? source->children[number] : NULL;
}

/* The ids of threads and of cards mean something only on their host. */
static inline uint32_t dsu_source_host(const struct dsu_source *source)
{
	return source->clock->host;
}

/* Gives the catalogue of the image that an event's generation names, or NULL. */
const struct dsu_catalog *dsu_source_catalog(const struct dsu_source *source, uint32_t generation);
/* Gives each of the catalogues of @source in turn, and NULL after the last. */
const struct dsu_catalog *dsu_source_catalog_at(const struct dsu_source *source, size_t index);

#endif
