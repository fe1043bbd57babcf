// SPDX-License-Identifier: MIT
/*
 * Reads the traces that it is given as an awkward host would: several at once, each opened by a thread
 * that then ends, after leaving its folder, and with children reaped by the system. It prints for each
 * reading its events, the sum of their field n, and whether there was damage.
 */
#include <dsutrace/timeline.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define READINGS 4

static const char *const *paths;
static size_t path_count;

static void insist(struct dsu_error *err)
{
	if (!err)
		return;
	fprintf(stderr, "%s\n", dsu_error_message(err));
	exit(EXIT_FAILURE);
}

static void *open_traces(void *timeline)
{
	insist(dsu_timeline_open(paths, path_count, timeline));
	return NULL;
}

static void *read_traces(void *place)
{
	struct dsu_timeline *timeline = *(struct dsu_timeline **)place;
	const struct dsu_event *event;
	uint64_t count = 0, sum = 0;

	for (; insist(dsu_timeline_next(timeline, &event)), event; count++)
		sum += dsu_value_unsigned(dsu_event_field(event, "n"));
	printf("%" PRIu64 " %" PRIu64 " %d\n", count, sum,
	       dsu_timeline_damaged_bytes(timeline) > 0);
	dsu_timeline_close(timeline);
	return NULL;
}

static void in_threads(void *(*work)(void *), struct dsu_timeline **timelines)
{
	pthread_t threads[READINGS];

	for (int i = 0; i < READINGS; i++)
		pthread_create(&threads[i], NULL, work, &timelines[i]);
	for (int i = 0; i < READINGS; i++)
		pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
	struct dsu_timeline *timelines[READINGS];

	paths = (const char *const *)argv + 1;
	path_count = argc - 1;
	signal(SIGCHLD, SIG_IGN);
	in_threads(open_traces, timelines);
	if (chdir("/"))
		return EXIT_FAILURE;
	in_threads(read_traces, timelines);
	return EXIT_SUCCESS;
}
