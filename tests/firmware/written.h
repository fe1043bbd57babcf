/* SPDX-License-Identifier: MIT */
/* What both halves of the program of written.c share. */
#ifndef WRITTEN_H
#define WRITTEN_H

#include <dsutrace/tracepoint.h>

enum state {
	IDLE,
	BUSY = 5,
	WORKING = BUSY,
	FAILED = -3
};
DSU_DECLARE_ENUM(state, IDLE, BUSY, WORKING, FAILED)
DSU_DECLARE_TRACEPOINT(app, step, (DSU_ENUM_FIELD(state, now), DSU_ARRAY_FIELD(uint16_t, samples)))

static inline void in_header(int n)
{
	DSU_SCOPE(app, header);

	dsu_log(app, "header %d", n);
}

#ifdef __cplusplus
extern "C"
#endif
	void
	in_cxx(void);

#endif
