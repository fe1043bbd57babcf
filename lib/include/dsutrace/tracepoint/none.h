/* SPDX-License-Identifier: MIT */
/* Private to <dsutrace/tracepoint.h>: sites compiled out. Arguments are still type-checked. */
#ifndef DSUTRACE_TRACEPOINT_NONE_H
#define DSUTRACE_TRACEPOINT_NONE_H

#pragma GCC system_header

/* Firmware may use its port's macros for its own ends. */
#ifdef DSU_PORT
#include <dsutrace/soft/dsu_port_defaults.h>
#endif

#define DSU__DEFINE(key, provider, event, fields)
#define DSU__EMIT(key, provider, event, fields)
#define DSU__DEFINE_ENUM(it, ...)
#define DSU__LOG_KEY(text, unique, fields)
#define DSU__LOG_EMIT(provider, text, fields)
#define DSU__COUNTER_EMIT(provider, event, fields)
#define DSU__OWN_SITE(provider, event, unique, first, fields, ...) DSU__SITE(, , , __VA_ARGS__)
#define DSU__SET_THREAD(thread) ((void)sizeof(thread))

#define DSU__SITE(key, provider, event, ...) \
	do {                                 \
		if (0) {                     \
			__VA_ARGS__          \
		}                            \
	} while (0)

#endif
