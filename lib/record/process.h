/* SPDX-License-Identifier: MIT */
/* One traced process: a thread of the recorder moves its rings into its capture. */
#ifndef DSU_RECORD_PROCESS_H
#define DSU_RECORD_PROCESS_H

#include "capture/writer.h"
#include "functions/probes.h"
#include "intercept/protocol.h"

/* What the processes of a recording have in common. */
struct dsu_process_commons {
	const char *folder;
	struct dsu_capture_header header;
	struct dsu_shared settings;
	struct dsu_probes probes;
	uint64_t size_limit;
	size_t started;
	/* Atomic. */
	uint64_t captures, events, lost, stalls, written;
	bool failed, is_full;
};

/* Finds out which clock the processes can use, and its rate. @header is the cards'. */
void dsu_process_commons_set_clock(struct dsu_process_commons *commons,
				   const struct dsu_capture_header *header);
struct dsu_capture_sample dsu_process_clock_sample(bool counts_cycles);

struct dsu_process;

/* *@memory is for the process, and stays open as long as *@out. */
struct dsu_error *dsu_process_start(struct dsu_process_commons *commons, pid_t pid,
				    struct dsu_process **out, int *memory);
pid_t dsu_process_id(const struct dsu_process *process);
/* Whether its capture has been closed. */
bool dsu_process_is_over(const struct dsu_process *process);
/* Take what its rings hold, close its capture and free it. If it still runs, it does so untraced. */
void dsu_process_finish(struct dsu_process *process);

#endif
