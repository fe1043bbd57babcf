/* SPDX-License-Identifier: MIT */
/* The LTTng session that runs beside a recording. */
#ifndef DSU_RECORD_LTTNG_H
#define DSU_RECORD_LTTNG_H

#include <sys/types.h>
#include "record/plan.h"

#define DSU_LTTNG_CHANNEL "dsutrace"

struct dsu_lttng {
	const struct dsu_lttng_plan *plan;
	const char *name; /* NULL until there is a session */
	char *folder;
	bool snapshots;
	/* Of the user's own session. */
	bool was_running;
	char *own_path;

	/* What must not outlive the recorder, even if that is killed. */
	char session[64], probe_session[64];
	char *probe_folder;
	pid_t daemon, guardian;

	uint64_t discarded;
};

/* The caller closes @lttng, also after a failure. It may be closed as all zeroes. */
struct dsu_error *dsu_lttng_start(struct dsu_lttng *lttng, const struct dsu_record_plan *plan);
struct dsu_error *dsu_lttng_snapshot(const struct dsu_lttng *lttng);
/* When this returns the trace is whole in the recording. A -u that matched nothing is an error. */
struct dsu_error *dsu_lttng_stop(struct dsu_lttng *lttng);
void dsu_lttng_close(struct dsu_lttng *lttng);

/* An error if @result, of a call to liblttng-ctl, is negative. */
struct dsu_error *dsu_lttng_check(int result, const char *doing);
/* Add the plan's channels and events to the new session. */
struct dsu_error *dsu_lttng_add_events(const struct dsu_lttng *lttng);
/* A channel that records nothing, but whose metadata comes to name every program's tracepoints. */
struct dsu_error *dsu_lttng_add_probe_channel(const char *session);
uint64_t dsu_lttng_count_discarded(const char *session);

#endif
