/* SPDX-License-Identifier: MIT */
/* Moving one CPU's pages to its file, and counting what is missing between them. */
#ifndef DSU_RECORD_FTRACE_CPU_H
#define DSU_RECORD_FTRACE_CPU_H

#include "record/ftrace_file.h"
#include "record/ftrace_instance.h"
#include "record/ftrace_page.h"

/* The CPUs of a recording share this. */
struct dsu_ftrace_drain {
	struct tracefs_instance *instance;
	struct dsu_ftrace_output *output;
	struct dsu_ftrace_page *page;
	/* No page is read that could make the files larger than this. */
	uint64_t size_limit;
	/* A flight recorder's gaps are meant. */
	bool is_flight_recorder;
	/* This is what dsu_ftrace_size_of_enabled() gave before tracing started. */
	size_t size_of_enabled;

	bool is_full, was_cleared;
	uint64_t events, lost, skipped;
};

/* All zeroes is one that has not been opened. */
struct dsu_ftrace_cpu {
	struct dsu_ftrace_drain *drain;
	struct dsu_ftrace_file file;
	int pipe, stats;
	/* So many of the events that the kernel counts as read or missing are in our blocks. */
	uint64_t read, missing;
	/* This is the kernel's last count of the missing events that no page tells of. */
	uint64_t unmarked;
	/* The next block gets this gap. */
	uint64_t gap;
	uint16_t flags;
};

/* Gives the length of the list of enabled events, which shrinks when a module takes its own away. */
size_t dsu_ftrace_size_of_enabled(struct tracefs_instance *instance);
/* The caller closes @cpu, also after a failure. */
struct dsu_error *dsu_ftrace_cpu_open(struct dsu_ftrace_cpu *cpu, struct dsu_ftrace_drain *drain,
				      unsigned int number);
/* Writes all events up to @until, and a few later ones. Failures go to the output. */
void dsu_ftrace_cpu_drain(struct dsu_ftrace_cpu *cpu, int64_t until);
/*
 * Once tracing is off, this counts all that is not in the file by now. It adds @lost_elsewhere, for
 * losses whose CPU and time are not known.
 */
void dsu_ftrace_cpu_end(struct dsu_ftrace_cpu *cpu, uint64_t lost_elsewhere);
void dsu_ftrace_cpu_close(struct dsu_ftrace_cpu *cpu);

#endif
