/* SPDX-License-Identifier: MIT */
/* An input whose events are listed in a text, for tests of the model. No file is of this format. */
#ifndef DSU_INPUT_MEMORY_H
#define DSU_INPUT_MEMORY_H

#include "timeline/timeline.h"

/**
 * dsu_memory_open() - Make a timeline of the events that a text lists.
 * @text: the events in time order, with ';' between them
 * @out: receives the timeline, which the caller closes
 *
 * An event is "TIME [@SOURCE] [#THREAD] NAME [FIELD=VALUE]... [.CONTEXT=VALUE]...". A value that is
 * no number is a string. The first event of a name says which fields its class has.
 *
 * A source holds until the next is given, and the first is node0/core0. It is one of a card of two
 * clusters of two cores (node1, node1/core0), a process (pid7), or a CPU in one of the domains
 * "kernel", "user" and "other" (kernel/cpu0).
 *
 * Return: NULL, or an error that the caller frees.
 */
struct dsu_error *dsu_memory_open(const char *text, struct dsu_timeline **out);

#endif
