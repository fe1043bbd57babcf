/* SPDX-License-Identifier: MIT */
/* The reading side, as the recorder sees it. */
#ifndef DSU_TOOLS_LIVE_H
#define DSU_TOOLS_LIVE_H

#include "record/parts.h"

extern const struct dsu_reader_ops dsu_live_reader;

#endif
