// SPDX-License-Identifier: MIT
/* Prints the first log and the steps of firmware/kinds.c, through the public library. */
#include <stdio.h>
#include <string.h>
#include <dsutrace/timeline.h>

static void print_step(const struct dsu_event *event)
{
	const struct dsu_value *now = dsu_event_fields(event), *samples = dsu_value_next(now);
	unsigned int count = 0, sum = 0;

	for (const struct dsu_value *at = dsu_value_first(samples); at; at = dsu_value_next(at)) {
		count++;
		sum += dsu_value_unsigned(at);
	}
	printf("%d %s: %u adding up to %u%s\n", (int)dsu_value_signed(now),
	       dsu_value_string(now) ?: "unnamed", count, sum,
	       dsu_value_is_cut(samples) ? ", and more" : "");
}

int main(int argc, char **argv)
{
	struct dsu_timeline *timeline;
	const struct dsu_event *event;
	int logs = 0;

	if (dsu_timeline_open((const char *const *)argv + 1, argc - 1, &timeline))
		return 1;
	while (!dsu_timeline_next(timeline, &event) && event) {
		if (!strcmp(dsu_event_name(event), "app:log") && !logs++)
			puts(dsu_value_string(dsu_event_field(event, "message")));
		else if (!strcmp(dsu_event_name(event), "app:step"))
			print_step(event);
	}
	dsu_timeline_close(timeline);
	return 0;
}
