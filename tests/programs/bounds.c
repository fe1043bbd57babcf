// SPDX-License-Identifier: MIT
/* bounds PATH NAME: prints the time and the bound of each event of that name. */
#include <dsutrace/timeline.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include "must.h"

int main(int argc, const char **argv)
{
	const struct dsu_event *event;
	struct dsu_timeline *timeline;

	require(argc == 3);
	must(dsu_timeline_open(argv + 1, 1, &timeline));
	for (must(dsu_timeline_next(timeline, &event)); event;
	     must(dsu_timeline_next(timeline, &event))) {
		if (!strcmp(dsu_event_name(event), argv[2]))
			printf("%" PRId64 " %" PRId64 "\n", dsu_event_time(event),
			       dsu_event_bound(event));
	}
	dsu_timeline_close(timeline);
	return 0;
}
