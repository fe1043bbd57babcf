/* SPDX-License-Identifier: MIT */
/* Roots and findings as JSON, with their doubts in words. */
#ifndef DSU_REPORT_ROOT_ROWS_H
#define DSU_REPORT_ROOT_ROWS_H

#include "analysis/causes.h"
#include "report/json.h"

/* With these of the kernel's events, a host thread's time can be told apart. */
#define DSU_SCHEDULER_EVENTS \
	"sched_switch,sched_waking,irq_handler_*,irq_softirq_*,timer_hrtimer_expire_*,dsu_pcie_*"

/* This sets "kind" and "label". */
void dsu_set_kind(json_object *object, enum dsu_step_kind kind);
json_object *dsu_root_row(const struct dsu_root *root);
json_object *dsu_cause_row(const struct dsu_cause *cause);
/* This gives a text, or NULL if the answers are matched with their requests beyond doubt. */
json_object *dsu_matching_doubt(const struct dsu_causes *causes);

/* This gives the request that stands for a cause. */
static inline const struct dsu_examined *dsu_example_of(const struct dsu_cause *cause)
{
	return cause->culprit ?: cause->slowest;
}

static inline int64_t dsu_shown_number(const struct dsu_request *request)
{
	return (int64_t)request->number - request->is_frame;
}

#endif
