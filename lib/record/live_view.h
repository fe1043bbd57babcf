/* SPDX-License-Identifier: MIT */
/*
 * The viewer of record --view is a process of its own, which reads the recording's files. Once it has
 * started, the recorder only sends it heartbeats, and drops those that it does not take.
 */
#ifndef DSU_RECORD_LIVE_VIEW_H
#define DSU_RECORD_LIVE_VIEW_H

#include "record/signals.h"

struct dsu_recorder;

struct dsu_heartbeat {
	/* All that the recorder had got by this time of CLOCK_MONOTONIC is in the files. */
	int64_t settled;
	bool is_flight_recorder, has_lttng, has_lttng_kernel;
};

/* All zeroes is none. */
struct dsu_live_view {
	pid_t pid;
	int socket;
	int64_t beat_due;
};

/* This returns once the viewer serves, if the plan has one. The cards must be open. */
struct dsu_error *dsu_live_view_start(struct dsu_recorder *recorder);
/* This sends a heartbeat if one is due, and gives when the next is. */
int64_t dsu_live_view_tend(struct dsu_recorder *recorder);
/* This tells the viewer that the recording is sealed. */
void dsu_live_view_finish(struct dsu_live_view *view);
/* This waits until the user has seen enough. */
void dsu_live_view_linger(struct dsu_live_view *view, struct dsu_signals *signals);
void dsu_live_view_stop(struct dsu_live_view *view);

#endif
