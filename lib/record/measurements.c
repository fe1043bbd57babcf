// SPDX-License-Identifier: MIT
#include "record/measurements.h"

#include <math.h>
#include "base/units.h"

#define STEPS_MAX (DSU_TRACE_PERIOD_MASK >> DSU_TRACE_PERIOD_SHIFT)

static struct dsu_error *ask_for_samples(int64_t period_ns, const struct dsu_link *link,
					 uint32_t *flags)
{
	double step_ns = (double)DSU_SAMPLE_STEP * NSEC_PER_SEC / (double)link->card.hz;
	double steps = round((double)period_ns / step_ns);

	if (steps > STEPS_MAX)
		return dsu_fail(DSU_ERROR_USAGE, "--profile: on %s the period is at most %s",
				link->path,
				dsu_duration_label((int64_t)(STEPS_MAX * step_ns)).text);
	*flags |= (uint32_t)MAX(steps, 1) << DSU_TRACE_PERIOD_SHIFT;
	return NULL;
}

struct dsu_error *dsu_ask_for_measurements(const struct dsu_record_plan *plan,
					   const struct dsu_link *link, uint32_t *flags)
{
	if ((plan->counter_group || plan->sample_period_ns) && link->capture_only)
		return dsu_fail(DSU_ERROR_PERMISSION,
				"%s: this node only captures; for --counters and --profile, name "
				"the card's other node",
				link->path);
	if (plan->counter_group && !(link->card.capabilities & DSU_CAP_COUNTERS))
		return dsu_fail(
			DSU_ERROR_INVALID,
			"%s: has no DSU that reads counters; leave out --counters, read them "
			"with <epapi.h>, and put them in a tracepoint",
			link->path);
	*flags |= plan->counter_group << DSU_TRACE_GROUP_SHIFT;
	if (plan->sample_period_ns && link->card.capabilities & DSU_CAP_SAMPLES)
		return ask_for_samples(plan->sample_period_ns, link, flags);
	return NULL;
}
