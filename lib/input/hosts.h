/* SPDX-License-Identifier: MIT */
/* Telling the hosts of a recording apart, and mapping each one's clock to the first one's. */
#ifndef DSU_INPUT_HOSTS_H
#define DSU_INPUT_HOSTS_H

#include "input/open.h"

/* The timeline has all its inputs, and has not been started. @shared may be NULL. */
struct dsu_error *dsu_align_hosts(struct dsu_timeline *timeline, struct dsu_alignment *shared);

#endif
