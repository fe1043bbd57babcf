// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>

/* sparse cannot follow the code that the kernel generates for tracepoints. */
#ifndef __CHECKER__
#define CREATE_TRACE_POINTS
#include "events.h"
#endif
