/* SPDX-License-Identifier: MIT */
/*
 * Reading a recording while it grows. The follower opens it anew every moment, and gives the events
 * up to a horizon, before which no more are expected. What lies before the horizon keeps its time in
 * every reading, although each new clock sample changes the fit.
 */
#ifndef DSU_INPUT_FOLLOW_H
#define DSU_INPUT_FOLLOW_H

#include "input/open.h"

/* All readings of the recording share this. Its times are of CLOCK_MONOTONIC. */
struct dsu_following {
	/* The owner sets these. The recorder has written all that it had got by this time, or it is 0. */
	int64_t settled;
	/* From now on the recording is read like any other. */
	_Atomic bool is_over;

	int64_t horizon;
	/* An event's time is this much later than that. */
	int64_t offset;
	/* So many events have come when the horizon had passed them, and are missing. */
	uint64_t late;
	/* By capture, this says how far its file has been looked at. */
	struct dsu_table offsets;

	pthread_mutex_t lock;
	/* By capture and epoch, these are the dsu_clock_pieces that readings use. */
	struct dsu_table clocks;
	/* One of those has come to lie far from the latest fit. */
	bool is_adrift;
};

void dsu_following_free(struct dsu_following *following);

/**
 * dsu_timeline_follow() - Open a timeline that waits for further events.
 * @folder: the recording, which may be empty so far
 * @following: what its readings share; it outlives the timeline
 * @out: receives the timeline, whose reader must set its progress
 *
 * The timeline ends when the recording no longer fits it, as after a new process, image or late
 * events. The caller then opens another, which begins at the start.
 *
 * Return: NULL, or an error that the caller frees.
 */
struct dsu_error *dsu_timeline_follow(const char *folder, struct dsu_following *following,
				      struct dsu_timeline **out);

/*
 * This gives the timeline's cards the shared maps, and widens their bounds by how far those lie from
 * their own fits. With @leads, the maps beyond the horizon first follow those fits.
 */
struct dsu_error *dsu_pin_clocks(struct dsu_following *following, struct dsu_timeline *timeline,
				 bool leads);
void dsu_unpin_clocks(struct dsu_following *following);

#endif
