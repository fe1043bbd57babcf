/* SPDX-License-Identifier: MIT */
/* The card of record --sim. */
#ifndef DSU_RECORD_SIMULATOR_H
#define DSU_RECORD_SIMULATOR_H

#include "base/child.h"

struct dsu_simulator {
	pid_t pid;
	char *folder, *socket;
};

/* @settings are KEY=VALUE,... The caller stops @simulator, also after a failure. */
struct dsu_error *dsu_simulator_start(struct dsu_simulator *simulator, const char *settings);
void dsu_simulator_stop(struct dsu_simulator *simulator);

#endif
