// SPDX-License-Identifier: MIT
#include "base/sorter.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>
#include "base/file.h"

#define BYTES_IN_MEMORY (2 * 1024 * 1024)
/* So many runs of one level are merged into one of the next, so that few files are ever open. */
#define FAN_IN 32

struct dsu_sorted_run {
	FILE *file;
	unsigned int level;
	/* The next record; empty at the end. */
	dsu_bytes head;
};

typedef bool take_fn(const struct dsu_sorted *record, void *context);

static FILE *open_nameless(void)
{
	int fd = dsu_open_nameless();
	FILE *file = fd < 0 ? NULL : fdopen(fd, "w+");

	if (!file && fd >= 0)
		close(fd);
	return file;
}

static void close_runs(struct dsu_sorter *sorter, size_t first)
{
	while (sorter->runs.count > first) {
		struct dsu_sorted_run *run = &sorter->runs.items[--sorter->runs.count];

		fclose(run->file);
		free(run->head.items);
	}
}

static int compare(const struct dsu_sorted *a, const struct dsu_sorted *b)
{
	return DSU_COMPARE(a->group, b->group)	 ?:
		       DSU_COMPARE(a->ts, b->ts) ?:
						   DSU_COMPARE(a->order, b->order);
}

static int by_record(const void *a, const void *b, void *records)
{
	return compare(records + *(const size_t *)a, records + *(const size_t *)b);
}

static void drain_memory(struct dsu_sorter *sorter, take_fn *take, void *context)
{
	if (sorter->offsets.count)
		qsort_r(sorter->offsets.items, sorter->offsets.count, sizeof(size_t), by_record,
			sorter->records.items);
	dsu_vector_for_each(offset, &sorter->offsets) {
		if (!take((void *)(sorter->records.items + *offset), context))
			break;
	}
}

static const struct dsu_sorted *head_of(const struct dsu_sorted_run *run)
{
	return (const void *)run->head.items;
}

static void read_head(struct dsu_sorter *sorter, struct dsu_sorted_run *run)
{
	struct dsu_sorted start;
	size_t rest;

	run->head.count = 0;
	if (!fread_unlocked(&start, sizeof(start), 1, run->file)) {
		sorter->errnum = ferror(run->file) ? EIO : sorter->errnum;
		return;
	}
	rest = start.size - sizeof(start);
	if (!dsu_vector_extend(&run->head, start.size))
		sorter->errnum = ENOMEM;
	else if (fread_unlocked(mempcpy(run->head.items, &start, sizeof(start)), 1, rest,
				run->file) != rest)
		sorter->errnum = EIO;
}

/* Runs tend to overlap little, so the best is followed until it passes the second best. */
static void drain_runs(struct dsu_sorter *sorter, size_t first, take_fn *take, void *context)
{
	struct dsu_sorted_run *runs = sorter->runs.items;

	for (size_t i = first; i < sorter->runs.count; i++) {
		rewind(runs[i].file);
		read_head(sorter, &runs[i]);
	}
	while (!sorter->errnum) {
		struct dsu_sorted_run *best = NULL, *second = NULL;

		for (struct dsu_sorted_run *run = runs + first; run < runs + sorter->runs.count;
		     run++) {
			if (!run->head.count)
				continue;
			if (!best || compare(head_of(run), head_of(best)) < 0) {
				second = best;
				best = run;
			} else if (!second || compare(head_of(run), head_of(second)) < 0) {
				second = run;
			}
		}
		do {
			if (!best || !take(head_of(best), context))
				return;
			read_head(sorter, best);
		} while (!sorter->errnum && best->head.count &&
			 (!second || compare(head_of(best), head_of(second)) <= 0));
	}
}

static bool write_record(const struct dsu_sorted *record, void *file)
{
	return fwrite_unlocked(record, record->size, 1, file);
}

/* At level 0 from what is in memory; else from the last runs, which it replaces. */
static void add_run(struct dsu_sorter *sorter, unsigned int level)
{
	FILE *file = open_nameless();

	if (!file) {
		sorter->errnum = errno;
		return;
	}
	if (level) {
		drain_runs(sorter, sorter->runs.count - FAN_IN, write_record, file);
		close_runs(sorter, sorter->runs.count - FAN_IN);
	} else {
		drain_memory(sorter, write_record, file);
		sorter->records.count = sorter->offsets.count = 0;
	}
	if (ferror(file) || fflush(file))
		sorter->errnum = errno;
	if (!dsu_vector_push(&sorter->runs, (struct dsu_sorted_run){ file, level, { 0 } })) {
		fclose(file);
		sorter->errnum = ENOMEM;
	}
	if (!sorter->errnum && sorter->runs.count >= FAN_IN &&
	    sorter->runs.items[sorter->runs.count - FAN_IN].level == level)
		add_run(sorter, level + 1);
}

void *dsu_sorter_add(struct dsu_sorter *sorter, size_t size)
{
	size_t room = roundup(size, _Alignof(struct dsu_sorted));
	void *record = NULL;

	if (!sorter->errnum && sorter->records.count + room > BYTES_IN_MEMORY)
		add_run(sorter, 0);
	if (sorter->errnum)
		return NULL;
	if (size <= UINT32_MAX && dsu_vector_push(&sorter->offsets, sorter->records.count))
		record = dsu_vector_extend(&sorter->records, room);
	if (!record)
		sorter->errnum = ENOMEM;
	return record;
}

struct dsu_error *dsu_sorter_drain(struct dsu_sorter *sorter, take_fn *take, void *context)
{
	if (!sorter->errnum && sorter->runs.count)
		add_run(sorter, 0);
	if (!sorter->errnum && sorter->runs.count)
		drain_runs(sorter, 0, take, context);
	else if (!sorter->errnum)
		drain_memory(sorter, take, context);
	if (!sorter->errnum)
		return NULL;
	return dsu_fail_errno(sorter->errnum,
			      "%s: cannot sort there (set TMPDIR to a folder with more room)",
			      dsu_scratch_folder());
}

void dsu_sorter_free(struct dsu_sorter *sorter)
{
	close_runs(sorter, 0);
	free(sorter->runs.items);
	free(sorter->records.items);
	free(sorter->offsets.items);
}
