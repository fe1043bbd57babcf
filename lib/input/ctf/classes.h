/* SPDX-License-Identifier: MIT */
/* What a decoder says about a trace, and how its events' values are read with that. */
#ifndef DSU_INPUT_CTF_CLASSES_H
#define DSU_INPUT_CTF_CLASSES_H

#include "input/ctf/ctf.h"

/* What an integer beside one of our arrays says about that. Such a member is not shown. */
enum dsu_ctf_helper {
	DSU_CTF_NO_HELPER,
	DSU_CTF_ARRAY_LENGTH,
	DSU_CTF_ARRAY_FLOATS,
	DSU_CTF_ARRAY_CUT,
};

/* A type lies in an array before its parts. The span counts it and them. */
struct dsu_ctf_type {
	const char *name;
	uint8_t kind, size;
	bool hex;
	uint8_t helper; /* enum dsu_ctf_helper */
	/* This counts a number's labels, and any other kind's parts. */
	uint32_t count, span;
	struct dsu_ctf_cursor labels;
};

enum dsu_ctf_scope {
	DSU_CTF_COMMON_CONTEXT,
	DSU_CTF_OWN_CONTEXT,
	DSU_CTF_PAYLOAD,
	DSU_CTF_SCOPES,
};

struct dsu_ctf_class {
	/* It is NULL for the events that only the recorder wants. */
	const struct dsu_class *class;
	struct dsu_ctf_trace *trace;
	/* Each is a struct or absent, and they lie one after the other. */
	const struct dsu_ctf_type *scopes[DSU_CTF_SCOPES];
	/* Each is an integer member of a scope, or NULL. The next thread is that of a switch. */
	const struct dsu_ctf_type *thread, *next_thread, *cpu, *core, *cycles;
};

struct dsu_ctf_classes {
	size_t count;
	struct dsu_ctf_class items[];
};

/* A class's private pointer is its dsu_ctf_class, and an event's handle is its record. */
extern const struct dsu_class_ops dsu_ctf_class_ops;
/* These are for a payload that has helpers, and for one that is a log's format and arguments. */
extern const struct dsu_class_ops dsu_ctf_array_ops, dsu_ctf_log_ops;

uint64_t dsu_ctf_member(const struct dsu_ctf_class *class, const struct dsu_ctf_record *record,
			const struct dsu_ctf_type *member);

/* This learns from a record of the kind TRACE or CLASSES, unless it has had the like. */
void dsu_ctf_take_description(struct dsu_ctf_trace *trace, const struct dsu_ctf_record *record);
/* This learns the trace's kind, and takes its first stream's @clock for its own. */
void dsu_ctf_describe(struct dsu_ctf_trace *trace, const struct dsu_ctf_clock *clock);
/* @cpu may be DSU_CTF_UNKNOWN. It gives NULL if memory is short. */
const struct dsu_source *dsu_ctf_source(struct dsu_ctf_trace *trace, uint64_t stream, uint64_t cpu);

#endif
