// SPDX-License-Identifier: MIT
#include "record/ftrace_cpu.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

/* Blocks are written in batches of this size. */
#define BATCH_SIZE (128 * 1024)

/* These are the kernel's counts of a CPU's events. */
struct counts {
	uint64_t waiting, read, overwritten;
	/* Interrupts lose these by filling the whole buffer within another event. No page tells. */
	uint64_t unmarked;
};

struct dsu_error *dsu_ftrace_cpu_open(struct dsu_ftrace_cpu *cpu, struct dsu_ftrace_drain *drain,
				      unsigned int number)
{
	char name[sizeof(DSU_FTRACE_CPU) + 16];

	*cpu = (struct dsu_ftrace_cpu){ .drain = drain, .pipe = -1, .stats = -1 };
	sprintf(name, DSU_FTRACE_CPU, number);
	DSU_TRY(dsu_ftrace_open_cpu_file(drain->instance, number, "trace_pipe_raw", &cpu->pipe));
	DSU_TRY(dsu_ftrace_open_cpu_file(drain->instance, number, "stats", &cpu->stats));
	return dsu_ftrace_create(&cpu->file, drain->output, name);
}

static uint64_t count_of(const char *text, const char *label)
{
	const char *line = strstr(text, label);

	return line ? strtoull(line + strlen(label), NULL, 10) : 0;
}

static struct counts read_counts(const struct dsu_ftrace_cpu *cpu)
{
	char text[1024] = "\n";

	if (TEMP_FAILURE_RETRY(pread(cpu->stats, text + 1, sizeof(text) - 2, 0)) < 0)
		dsu_ftrace_fail(cpu->drain->output,
				dsu_ftrace_failure(cpu->drain->instance, "per_cpu", errno));
	return (struct counts){
		.waiting = count_of(text, "\nentries:"),
		.read = count_of(text, "\nread events:"),
		.overwritten = count_of(text, "\noverrun:"),
		.unmarked =
			count_of(text, "\ncommit overrun:") + count_of(text, "\ndropped events:"),
	};
}

/* Gives how far the kernel's @count is ahead of @ours, or less than 0. It wraps as a long does. */
static int64_t lead_of(const struct dsu_ftrace_cpu *cpu, uint64_t count, uint64_t ours)
{
	return cpu->drain->page->long_size == 4 ? (int32_t)(count - ours) : (int64_t)(count - ours);
}

static void mark_clearing(struct dsu_ftrace_cpu *cpu)
{
	cpu->flags |= DSU_FTRACE_LOST_UNKNOWN;
	cpu->drain->was_cleared = true;
}

/* The kernel empties the buffers and their counts when a module whose events are on is unloaded. */
static void notice_clearing(struct dsu_ftrace_cpu *cpu, struct counts counts)
{
	if (lead_of(cpu, counts.read, cpu->read) >= 0)
		return;
	cpu->read = counts.read;
	cpu->missing = cpu->unmarked = 0;
	mark_clearing(cpu);
}

size_t dsu_ftrace_size_of_enabled(struct tracefs_instance *instance)
{
	__autofree char *list = tracefs_instance_file_read(instance, "set_event", NULL);

	return list ? strlen(list) : 0;
}

/* Until an event has been read no count can go back, so only the module's missing events tell. */
static void notice_early_clearing(struct dsu_ftrace_cpu *cpu)
{
	if (!cpu->read &&
	    dsu_ftrace_size_of_enabled(cpu->drain->instance) < cpu->drain->size_of_enabled)
		mark_clearing(cpu);
}

static void widen_gap(struct dsu_ftrace_cpu *cpu, uint64_t count, bool is_meant)
{
	cpu->gap += count;
	cpu->flags |= count && is_meant ? DSU_FTRACE_SKIPPED : 0;
	*(is_meant ? &cpu->drain->skipped : &cpu->drain->lost) += count;
	cpu->missing += count;
}

static void add_block(struct dsu_ftrace_cpu *cpu, int64_t time, const void *page, uint32_t size)
{
	struct dsu_ftrace_block block = { .kind = DSU_FTRACE_PAGE,
					  .flags = cpu->flags,
					  .lost = cpu->gap,
					  .size = size,
					  .time = time };

	dsu_ftrace_add_block(cpu->drain->output, block, page);
	cpu->gap = cpu->flags = 0;
}

/* Gives the number of its events. What the kernel has kept back of a page is often only padding. */
static uint64_t add_page(struct dsu_ftrace_cpu *cpu)
{
	const struct dsu_ftrace_page *page = cpu->drain->page;
	uint64_t events = 0;

	notice_early_clearing(cpu);
	widen_gap(cpu, page->missed, cpu->drain->is_flight_recorder);
	for (void *event = kbuffer_read_event(page->events, NULL); event;
	     event = kbuffer_next_event(page->events, NULL))
		events++;
	cpu->read += events;
	cpu->drain->events += events;
	if (events)
		add_block(cpu, page->time, page->bytes, page->size);
	return events;
}

static bool has_room(struct dsu_ftrace_drain *drain)
{
	const struct dsu_ftrace_output *output = drain->output;

	drain->is_full |= !dsu_fits(output->size + output->blocks.count,
				    sizeof(struct dsu_ftrace_block) + drain->page->capacity,
				    drain->size_limit);
	return !drain->is_full && !output->failure;
}

/* Reading may itself cause events, so waiting for an empty buffer could take for ever. */
void dsu_ftrace_cpu_drain(struct dsu_ftrace_cpu *cpu, int64_t until)
{
	struct dsu_ftrace_drain *drain = cpu->drain;
	struct counts counts = read_counts(cpu);
	uint64_t events = 0;
	int errnum = 0;

	notice_clearing(cpu, counts);
	widen_gap(cpu, MAX(lead_of(cpu, counts.unmarked, cpu->unmarked), 0),
		  drain->is_flight_recorder);
	cpu->unmarked = counts.unmarked;
	while (counts.waiting && has_room(drain)) {
		errnum = dsu_ftrace_page_read(drain->page, cpu->pipe, false);
		if (errnum == EAGAIN && events < counts.waiting)
			errnum = dsu_ftrace_page_read(drain->page, cpu->pipe, true);
		if (errnum)
			break;
		events += add_page(cpu);
		if (drain->page->time > until)
			break;
		if (drain->output->blocks.count >= BATCH_SIZE)
			dsu_ftrace_flush(&cpu->file);
	}
	dsu_ftrace_flush(&cpu->file);
	if (errnum && errnum != EAGAIN)
		dsu_ftrace_fail(drain->output,
				dsu_ftrace_failure(drain->instance, "per_cpu", errnum));
}

static void add_last_gap(struct dsu_ftrace_cpu *cpu, uint64_t count, bool is_meant)
{
	widen_gap(cpu, count, is_meant);
	if (cpu->gap || cpu->flags)
		add_block(cpu, dsu_now_ns(), NULL, 0);
}

void dsu_ftrace_cpu_end(struct dsu_ftrace_cpu *cpu, uint64_t lost_elsewhere)
{
	struct counts counts = read_counts(cpu);

	notice_clearing(cpu, counts);
	notice_early_clearing(cpu);
	add_last_gap(cpu,
		     MAX(lead_of(cpu, counts.overwritten + counts.unmarked, cpu->missing), 0) +
			     counts.waiting,
		     cpu->drain->is_flight_recorder || cpu->drain->is_full);
	add_last_gap(cpu, lost_elsewhere, false);
	dsu_ftrace_flush(&cpu->file);
}

void dsu_ftrace_cpu_close(struct dsu_ftrace_cpu *cpu)
{
	if (!cpu->drain)
		return;
	if (cpu->pipe >= 0)
		close(cpu->pipe);
	if (cpu->stats >= 0)
		close(cpu->stats);
	dsu_ftrace_close_file(&cpu->file);
	cpu->drain = NULL;
}
