/* SPDX-License-Identifier: MIT */
/* Which of a process's blocks reach its capture. All processes share one limit, and one flight recorder. */
#ifndef DSU_RECORD_PROCESS_FILE_H
#define DSU_RECORD_PROCESS_FILE_H

#include "functions/event_ids.h"
#include "record/process_names.h"
#include "record/watch.h"

struct dsu_held_process_block;

/* What the processes of a recording have in common. */
struct dsu_process_commons {
	struct dsu_folder *folder;
	struct dsu_watcher *watcher;
	struct dsu_untraced *untraced;
	struct dsu_capture_header header;
	struct dsu_shared settings;
	struct dsu_event_ids event_ids;
	/* In these 0 stands for none. */
	uint64_t size_limit, flight_size;

	/* These are atomic. @unfiled counts the skipped events of processes that have no capture. */
	uint64_t captures, events, lost, skipped, unfiled, stalls, written, reserved;
	uint64_t failures, flushes_wanted;
	bool is_full;

	/* With a flight recorder any thread may write any file, and holds this lock to do so. */
	pthread_mutex_t flight_lock;
	TAILQ_HEAD(, dsu_held_process_block) held;
	uint64_t held_size;
	/* Blocks that began by this time belong to a dump, also if they come after it. */
	uint64_t dump_time;
};

/* Says the first few such errors, and has the manifest say that the recording is incomplete. */
void dsu_processes_fail(struct dsu_process_commons *commons, struct dsu_error *err);
/* Writes what the flight recorder holds from before @time, which is in the processes' ticks. */
void dsu_processes_dump(struct dsu_process_commons *commons, uint64_t time);
/* When all files have been ended, this counts what is still held, and what found no file. */
void dsu_processes_finish(struct dsu_process_commons *commons);

/* One thread uses it at a time. The file on the disk is made for the first block that it gets. */
struct dsu_process_file;

/* Gives NULL if memory is short. @is_needed makes the file even if it stays empty. */
struct dsu_process_file *dsu_process_file_open(struct dsu_process_commons *commons, pid_t pid,
					       const char *program, bool is_needed);
/* Adds a tracepoint to the catalogue. Gives the other edge of its span, or 0. */
uint32_t dsu_process_file_describe(struct dsu_process_file *file, uint32_t id);
void dsu_process_file_put_sample(struct dsu_process_file *file, struct dsu_capture_sample sample);
/* This is dsu_process_names_take() for the file's process. */
bool dsu_process_file_follow_name(struct dsu_process_file *file,
				  const struct dsu_named_thread *named, uint64_t time);
void dsu_process_file_put_block(struct dsu_process_file *file, const struct dsu_block *block);
/* Neither the size limit nor the flight recorder keeps such a block from the file. */
void dsu_process_file_put_notice(struct dsu_process_file *file, const struct dsu_block *block);
void dsu_process_file_put_garbage(struct dsu_process_file *file, uint64_t bytes);
void dsu_process_file_flush(struct dsu_process_file *file);
/* This frees @file, once the flight recorder holds none of its blocks. */
void dsu_process_file_end(struct dsu_process_file *file);

#endif
