/* SPDX-License-Identifier: MIT */
/* A scene's tracks. Each is made, and told to the painter, when it is first wanted. */
#ifndef DSU_EXPORT_TRACKS_H
#define DSU_EXPORT_TRACKS_H

#include "export/scene.h"

struct dsu_tracks {
	struct dsu_timeline *timeline;
	struct dsu_painter *painter;
	uint32_t count;
	struct dsu_table by_purpose;
	/* The owner allocates it. */
	struct dsu_track **by_source;
	/* What os:thread_name has said. */
	struct dsu_table thread_names;
	/* Stands in for any other once memory is short. */
	struct dsu_track spare;
};

/* Where @event's thread is drawn: by card, cluster, core and thread, or as a host thread. */
struct dsu_track *dsu_track_of(struct dsu_tracks *tracks, const struct dsu_event *event);
/* The counter @name, which must last, under @source. */
struct dsu_track *dsu_counter_track(struct dsu_tracks *tracks, const struct dsu_source *source,
				    const char *name);
/* At the top, for the declared span @name, which must last. */
struct dsu_track *dsu_declared_track(struct dsu_tracks *tracks, const char *name);
/* The first of @track's further lanes that is free from @begin on. It is then taken until @end. */
struct dsu_track *dsu_free_lane(struct dsu_tracks *tracks, struct dsu_track *track, int64_t begin,
				int64_t end);
void dsu_tracks_name_thread(struct dsu_tracks *tracks, const struct dsu_event *naming);
void dsu_tracks_free(struct dsu_tracks *tracks);

#endif
