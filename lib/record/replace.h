/* SPDX-License-Identifier: MIT */
/* record --overwrite: telling an old recording from the user's other files. */
#ifndef DSU_RECORD_REPLACE_H
#define DSU_RECORD_REPLACE_H

#include "base/error.h"

/* Refuses a folder that holds anything but a recording, or a job's of which a rank still runs. */
struct dsu_error *dsu_require_only_recording(const char *folder);
/* Takes the lock that a recorder holds on its folder. False if another has it. */
bool dsu_lock_folder(int fd);
/* Removes the recordings that an earlier, larger job has left for the ranks from @ranks on. */
struct dsu_error *dsu_remove_later_ranks(const char *job_folder, long ranks);

#endif
