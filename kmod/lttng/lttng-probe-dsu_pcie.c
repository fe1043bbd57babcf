// SPDX-License-Identifier: GPL-2.0-only
/* Shows the driver's tracepoints to LTTng. Apart, so that the driver does not need LTTng. */
#include <linux/module.h>
#include <lttng/tracer.h>

/* With the driver's own declarations in sight, a prototype that differs does not compile. */
#include "events.h"

#undef TRACE_INCLUDE_PATH
#undef TRACE_INCLUDE_FILE

#define LTTNG_PACKAGE_BUILD
#define CREATE_TRACE_POINTS
#define TRACE_INCLUDE_PATH lttng
#include "dsu_pcie.h"

MODULE_DESCRIPTION("LTTng probe for the tracepoints of dsu_pcie");
MODULE_LICENSE("GPL");
