/* SPDX-License-Identifier: MIT */
/* A profile as JSON, for the command and the viewer, and as folded stacks. */
#ifndef DSU_REPORT_PROFILE_ROWS_H
#define DSU_REPORT_PROFILE_ROWS_H

#include "analysis/profile.h"
#include "report/table.h"

/* Its time is in at most @periods. Only the tasks and threads that match @within give functions. */
json_object *dsu_profile_object(const struct dsu_profile *profile, const char *within,
				unsigned int periods);

/* A line for each stack, as flame graphs take them, with its time in ns. */
void dsu_put_folded(struct dsu_output *out, const struct dsu_profile *profile, const char *within);

/* An error unless the glob @within matches a task or a thread that has run. */
struct dsu_error *dsu_profile_require_owner(const struct dsu_profile *profile, const char *within);

#endif
