// SPDX-License-Identifier: MIT
#include "record/ftrace_cpu.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

/* Blocks are written in batches of this size. One with an unsettled gap may grow to the larger. */
#define BATCH_SIZE (128 * 1024)
#define BATCH_MAX (4 * 1024 * 1024)
#define NO_GAP SIZE_MAX

/* These are the kernel's counts of a CPU's events. */
struct counts {
	uint64_t waiting, read, missing;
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
		.missing = count_of(text, "\noverrun:") + count_of(text, "\ncommit overrun:") +
			   count_of(text, "\ndropped events:"),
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
	cpu->missing = 0;
	cpu->is_unsettled = true;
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

static void widen_gap(struct dsu_ftrace_cpu *cpu, struct dsu_ftrace_block *block, uint64_t count,
		      bool is_meant)
{
	if (!count)
		return;
	block->lost += count;
	block->flags |= is_meant ? DSU_FTRACE_SKIPPED : 0;
	*(is_meant ? &cpu->drain->skipped : &cpu->drain->lost) += count;
	cpu->missing += count;
}

/*
 * Only the kernel's total tells the size of a gap whose page has no room for the count. That total
 * grows all the time, so it is read before the next page. If no gap precedes that page, all of the
 * total is ours to place. Otherwise we place what cannot belong to the new gap, and go on.
 *
 * *@gap is the offset of the unsettled block in the batch. @total was read before the page was.
 */
static void add_page(struct dsu_ftrace_cpu *cpu, size_t *gap, uint64_t total)
{
	struct dsu_ftrace_drain *drain = cpu->drain;
	const struct dsu_ftrace_page *page = drain->page;
	dsu_bytes *batch = &drain->output->blocks;
	struct dsu_ftrace_block block = {
		.kind = DSU_FTRACE_PAGE, .flags = cpu->flags, .size = page->size, .time = page->time
	};
	uint64_t events = 0;

	widen_gap(cpu, &block, page->missed, drain->is_flight_recorder);
	if (cpu->is_unsettled)
		widen_gap(cpu, *gap == NO_GAP ? &block : (void *)(batch->items + *gap),
			  MAX(lead_of(cpu, total, cpu->missing), 0), drain->is_flight_recorder);
	cpu->is_unsettled = page->may_miss_more || (cpu->is_unsettled && page->missed);
	if (page->may_miss_more || !cpu->is_unsettled)
		*gap = cpu->is_unsettled ? batch->count : NO_GAP;
	for (void *event = kbuffer_read_event(page->events, NULL); event;
	     event = kbuffer_next_event(page->events, NULL))
		events++;
	cpu->read += events;
	drain->events += events;
	cpu->flags = 0;
	dsu_ftrace_add_block(drain->output, block, page->bytes);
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
	dsu_bytes *batch = &drain->output->blocks;
	struct counts counts = read_counts(cpu);
	size_t gap = NO_GAP;
	int errnum = 0;

	notice_clearing(cpu, counts);
	/* What interrupts lose by filling the whole buffer within another event marks no page. */
	cpu->is_unsettled |= lead_of(cpu, counts.missing, cpu->missing) > 0;
	while (counts.waiting && has_room(drain)) {
		errnum = dsu_ftrace_page_read(drain->page, cpu->pipe);
		if (errnum)
			break;
		notice_early_clearing(cpu);
		add_page(cpu, &gap, counts.missing);
		if (drain->page->time > until && gap == NO_GAP)
			break;
		if (batch->count >= (gap == NO_GAP ? BATCH_SIZE : BATCH_MAX)) {
			dsu_ftrace_flush(&cpu->file);
			gap = NO_GAP;
			if (drain->page->time > until)
				break;
		}
		if (cpu->is_unsettled)
			counts.missing = read_counts(cpu).missing;
	}
	dsu_ftrace_flush(&cpu->file);
	if (errnum && errnum != EAGAIN)
		dsu_ftrace_fail(drain->output,
				dsu_ftrace_failure(drain->instance, "per_cpu", errnum));
}

static void add_last_gap(struct dsu_ftrace_cpu *cpu, uint64_t count, bool is_meant)
{
	struct dsu_ftrace_block block = { .kind = DSU_FTRACE_PAGE,
					  .flags = cpu->flags,
					  .time = dsu_now_ns() };

	widen_gap(cpu, &block, count, is_meant);
	cpu->flags = 0;
	if (block.lost || block.flags)
		dsu_ftrace_add_block(cpu->drain->output, block, NULL);
}

void dsu_ftrace_cpu_end(struct dsu_ftrace_cpu *cpu, uint64_t lost_elsewhere)
{
	struct counts counts = read_counts(cpu);

	notice_clearing(cpu, counts);
	notice_early_clearing(cpu);
	add_last_gap(cpu, MAX(lead_of(cpu, counts.missing, cpu->missing), 0) + counts.waiting,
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
