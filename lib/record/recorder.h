/* SPDX-License-Identifier: MIT */
/* One run of dsutrace record. */
#ifndef DSU_RECORD_RECORDER_H
#define DSU_RECORD_RECORDER_H

#include "record/firmware.h"
#include "record/ftrace.h"
#include "record/host_ranks.h"
#include "record/interceptor.h"
#include "record/live_view.h"
#include "record/lttng.h"
#include "record/rank.h"
#include "record/watch.h"

struct dsu_recorder {
	const struct dsu_record_plan *plan;
	struct dsu_rank rank;
	struct dsu_host_ranks host_ranks;
	struct dsu_channel *channels;
	size_t channel_count;
	struct dsu_capture_header shared_header;
	struct dsu_firmware firmware;
	/* Each of the two tables is NULL unless the plan needs it. */
	const struct dsu_lttng_ops *lttng_ops;
	const struct dsu_interceptor_ops *interceptor_ops;
	struct dsu_lttng lttng;
	/* This is NULL unless ftrace traces the kernel. */
	struct dsu_ftrace *ftrace;
	bool ftrace_has_stopped;
	struct dsu_watcher watcher;
	struct dsu_interceptor interceptor;
	struct dsu_folder folder;
	struct dsu_live_view view;
	struct dsu_signals signals;
	struct dsu_recorded_command command;

	int64_t started, progress_due;
	/* The recording is being finished, and waits for nothing but the cards' last blocks. */
	bool is_ending;
	/* It has ended while the command or its descendants still ran. */
	bool is_early;
	/* A card or a file has failed, and the user has been told. */
	bool failed;
	unsigned int dumps, faults_dumped;
};

#define dsu_for_each_channel(channel, recorder)                  \
	for (struct dsu_channel *channel = (recorder)->channels; \
	     channel < (recorder)->channels + (recorder)->channel_count; channel++)

/* Check all that can be checked, then start the host's tracers, the traces, the firmware and the command. */
struct dsu_error *dsu_recorder_start(struct dsu_recorder *recorder);
/* Says @err, which may be NULL, and has the manifest tell readers that something is missing. */
void dsu_recorder_fail(struct dsu_recorder *recorder, struct dsu_error *err);
/* Take away the files of a start that failed. */
void dsu_recorder_undo(struct dsu_recorder *recorder);
void dsu_recorder_show_progress(struct dsu_recorder *recorder);
void dsu_recorder_summarise(const struct dsu_recorder *recorder);
/* Says which command reads the recording. */
void dsu_recorder_suggest(const struct dsu_recorder *recorder);

/* Begin to record an awaited board, if its firmware has appeared. */
struct dsu_error *dsu_recorder_look_for(struct dsu_recorder *recorder, struct dsu_channel *channel);

#endif
