/* SPDX-License-Identifier: MIT */
/* Keeping LTTng-UST alive in a program that forks and closes its descriptors. */
#ifndef DSU_UST_PROCESS_H
#define DSU_UST_PROCESS_H

#include "ust/imports.h"

/* These replace what the program calls, and what liblttng-ust calls. */
extern struct dsu_ust_import dsu_ust_program_imports[], dsu_ust_lttng_imports[];

/* From now on LTTng's descriptors are this process's. A child of vfork() may close its copies. */
void dsu_ust_own_descriptors(void);
/* Redirect the calls of the objects that have been loaded since the last time. */
void dsu_ust_guard_new_objects(void);

/* A swap puts LTTng's variables back as they were saved, and a second swap undoes that. */
void dsu_ust_save_environment(void);
void dsu_ust_swap_environment(void);

/* Tell the recorder, if there is one, that its session has not reached this process. */
void dsu_ust_report_if_untraced(void);
/* In a child, the thread that held the registry's lock is gone. */
void dsu_ust_reset_registry_lock(void);

#endif
