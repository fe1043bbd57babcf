/* SPDX-License-Identifier: MIT */
/* One traced process: a thread of the recorder moves its rings into its capture. */
#ifndef DSU_RECORD_PROCESS_H
#define DSU_RECORD_PROCESS_H

#include "record/process_file.h"

/* Finds out which clock the processes can use, and its rate. @header is the cards'. */
void dsu_process_commons_set_clock(struct dsu_process_commons *commons,
				   const struct dsu_capture_header *header);
struct dsu_capture_sample dsu_process_clock_sample(bool counts_cycles);
/* Chooses the rings' size and number so that their memory stays within the limit on files. */
void dsu_process_commons_set_rings(struct dsu_process_commons *commons, uint64_t wanted_size);

/* Gives the path of the program that @pid runs, in a new string; NULL if memory is short. */
char *dsu_program_of(pid_t pid);
/* Makes memory that cannot shrink, and maps its first @mapped bytes. Gives 0 or an errno. */
int dsu_share_memory(size_t size, size_t mapped, int *fd, void **start);

struct dsu_process;

/*
 * Gives 0 or an errno. The caller closes *@memory, which is for the process. On success this takes
 * over @predecessor, which is NULL, or what had the same id until it executed another program.
 */
int dsu_process_start(struct dsu_process_commons *commons, pid_t pid, bool is_first,
		      struct dsu_process *predecessor, struct dsu_process **out, int *memory);
pid_t dsu_process_id(const struct dsu_process *process);
/* Whether its capture has been ended. */
bool dsu_process_is_over(const struct dsu_process *process);
/* Whether it has handed on all that it held at the commons' last wish for a flush. If not, it will. */
bool dsu_process_has_flushed(struct dsu_process *process);
/* Has it take what its rings hold and end its capture. If it still runs, it does so untraced. */
void dsu_process_ask_to_end(struct dsu_process *process);
/* The same, but this waits for that, and frees @process. */
void dsu_process_finish(struct dsu_process *process);

#endif
