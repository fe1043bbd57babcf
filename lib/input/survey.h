/* SPDX-License-Identifier: MIT */
/* A first reading of the ranks' captures, for what has passed between their hosts. */
#ifndef DSU_INPUT_SURVEY_H
#define DSU_INPUT_SURVEY_H

#include "clock/hosts.h"
#include "timeline/timeline.h"

#define DSU_MPI_SEND "mpi:send"
#define DSU_MPI_RECEIVE "mpi:receive"

/*
 * What is the same for the two events of one message, and for no other. The low half is the
 * sender's rank and the receiver's, of 32 bits each.
 */
struct dsu_key dsu_mpi_message_key(const struct dsu_event *event);

/* The bases have their hosts, but no references yet. Their offsets are left undefined. */
struct dsu_error *dsu_survey_constraints(const struct dsu_timeline *timeline,
					 struct dsu_clock_constraints *constraints);

#endif
