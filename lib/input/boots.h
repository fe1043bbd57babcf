/* SPDX-License-Identifier: MIT */
/* A trace.dat may count on CLOCK_MONOTONIC, but does not say of which boot. */
#ifndef DSU_INPUT_BOOTS_H
#define DSU_INPUT_BOOTS_H

#include "timeline/timeline.h"

/* This gives each such input the boot of the others, if only one fits, and notes the assumption. */
void dsu_assume_boots(struct dsu_timeline *timeline);

#endif
