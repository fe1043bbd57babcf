/* SPDX-License-Identifier: MIT */
/* Keeping LTTng-UST alive in a program that forks and closes its descriptors. */
#ifndef DSU_UST_PROCESS_H
#define DSU_UST_PROCESS_H

#include "base/ust_report.h"
#include "ust/imports.h"

/* These replace what the program calls, and what liblttng-ust calls. */
extern struct dsu_ust_import dsu_ust_program_imports[], dsu_ust_lttng_imports[],
	dsu_ust_listener_imports[];

/* From now on LTTng's descriptors are this process's. A child of vfork() may close its copies. */
void dsu_ust_own_descriptors(void);
/* Redirect the calls of the objects that have been loaded since the last time. */
void dsu_ust_guard_new_objects(void);
/* Redirect liblttng-ust's calls alone, which is possible while its constructor runs. */
void dsu_ust_guard_lttng(void);

/* A child has none of its parent's threads. */
void dsu_ust_forget_listeners(void);
bool dsu_ust_lacks_a_thread(void);
/* Whether the calling thread has had no room for what its daemon sent. */
bool dsu_ust_is_starved(void);
/* This is LTTng's recvmsg(). */
ssize_t dsu_ust_receive(int fd, struct msghdr *message, int flags);

/* A swap puts LTTng's variables back as they were saved, and a second swap undoes that. */
void dsu_ust_save_environment(void);
void dsu_ust_swap_environment(void);

/* Tell the recorder, if there is one, that its session has not reached this process. */
void dsu_ust_report_if_untraced(void);
/* LTTng had no room for a descriptor or a buffer that its daemon sent. */
void dsu_ust_report_starvation(enum dsu_ust_cause cause);
/* In a child, the thread that held the registry's lock is gone. */
void dsu_ust_reset_registry_lock(void);

#endif
