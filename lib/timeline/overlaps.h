/* SPDX-License-Identifier: MIT */
/* Two tracers of one kernel may have recorded the same events, which would then count twice. */
#ifndef DSU_TIMELINE_OVERLAPS_H
#define DSU_TIMELINE_OVERLAPS_H

#include "timeline/timeline.h"

/* Whether ftrace and another input are of one kernel, so that the events have to be watched. */
bool dsu_inputs_may_overlap(const struct dsu_timeline *timeline);

/* This fails the reading once two such inputs take turns with one kind of event on one CPU. */
void dsu_watch_for_overlap(struct dsu_timeline *timeline, const struct dsu_event *event);

#endif
