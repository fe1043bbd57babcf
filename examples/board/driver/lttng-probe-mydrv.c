// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>
#include <lttng/tracer.h>

#include "mydrv_events.h"

#undef TRACE_INCLUDE_PATH
#undef TRACE_INCLUDE_FILE

#define LTTNG_PACKAGE_BUILD
#define CREATE_TRACE_POINTS
#define TRACE_INCLUDE_PATH lttng
#include "lttng/mydrv.h"

MODULE_DESCRIPTION("LTTng probe for the tracepoints of mydrv");
MODULE_LICENSE("GPL");
