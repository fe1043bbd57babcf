/* SPDX-License-Identifier: MIT */
/* Agreeing on the pid namespace in which the inputs count their threads. */
#ifndef DSU_INPUT_NAMESPACES_H
#define DSU_INPUT_NAMESPACES_H

#include "timeline/timeline.h"

/*
 * A recorder in a container gets programs' tracepoints from an LTTng that names no namespace, and
 * so seems to be of the host's first. Unless a kernel's trace or the context pid_ns says otherwise,
 * this takes that container for the first namespace, so that a thread's two kinds of events meet.
 */
void dsu_reconcile_pid_namespaces(struct dsu_timeline *timeline);

#endif
