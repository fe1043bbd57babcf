// SPDX-License-Identifier: MIT
/*
 * slowest BEGIN END PATH...: the longest time from an event BEGIN to the next event END, read with
 * the timeline iterator. The two may come from different machines, so the clock's bound is shown.
 */
#include <dsutrace/timeline.h>
#include <err.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sysexits.h>

struct moment {
	int64_t time, bound;
	const char *source;
};

static void must(struct dsu_error *error)
{
	if (error)
		errx(1, "%s", dsu_error_message(error));
}

static bool next(struct dsu_timeline *timeline, const char *name, struct moment *moment)
{
	const struct dsu_event *event;

	do {
		must(dsu_timeline_next(timeline, &event));
	} while (event && strcmp(dsu_event_name(event), name) != 0);
	if (event)
		*moment = (struct moment){ dsu_event_time(event), dsu_event_bound(event),
					   dsu_event_source(event) };
	return event;
}

int main(int argc, char **argv)
{
	struct moment begin, end, worst_begin = { 0 }, worst_end = { 0 };
	struct dsu_timeline *timeline;
	const char *warning;

	if (argc < 4)
		errx(EX_USAGE, "usage: slowest BEGIN END PATH...");
	must(dsu_timeline_open((const char *const *)argv + 3, argc - 3, &timeline));
	while (next(timeline, argv[1], &begin) && next(timeline, argv[2], &end)) {
		if (end.time - begin.time >= worst_end.time - worst_begin.time) {
			worst_begin = begin;
			worst_end = end;
		}
	}
	for (size_t i = 0; (warning = dsu_timeline_warning(timeline, i)); i++)
		warnx("%s", warning);
	if (!worst_end.source)
		errx(1, "no %s follows a %s", argv[2], argv[1]);
	if (worst_begin.bound < 0 || worst_end.bound < 0)
		errx(1, "a card is unsynchronised");
	printf("%" PRId64 " +- %" PRId64 " ns, from %s to %s\n", worst_end.time - worst_begin.time,
	       worst_begin.bound + worst_end.bound, worst_begin.source, worst_end.source);
	dsu_timeline_close(timeline);
	return 0;
}
