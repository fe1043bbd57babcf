/* SPDX-License-Identifier: MIT */
/* Looking at events as they come, to print them or to find a trigger. */
#ifndef DSU_RECORD_WATCH_H
#define DSU_RECORD_WATCH_H

#include "record/channel.h"

struct dsu_watcher {
	int64_t due;
	bool has_origin;
	int64_t origin;
	/* Set when a trigger is seen, for the recorder to clear. */
	struct dsu_trigger {
		const struct dsu_channel *channel;
		uint16_t epoch;
		uint64_t time;
		char name[2 * DSU_NAME_MAX + 2];
	} trigger;
	/* Whoever read the live output has gone. */
	bool unheard;
};

/* Decode what the channels' taps hold, if it is time to or if @now. */
struct dsu_error *dsu_watcher_look(struct dsu_watcher *watcher, struct dsu_channel *channels,
				   size_t count, bool now);

#endif
