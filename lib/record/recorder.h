/* SPDX-License-Identifier: MIT */
/* One run of dsutrace record. */
#ifndef DSU_RECORD_RECORDER_H
#define DSU_RECORD_RECORDER_H

#include "record/firmware.h"
#include "record/interceptor.h"
#include "record/lttng.h"
#include "record/rank.h"
#include "record/watch.h"

struct dsu_recorder {
	const struct dsu_record_plan *plan;
	struct dsu_rank rank;
	struct dsu_channel *channels;
	size_t channel_count;
	struct dsu_capture_header shared_header;
	struct dsu_firmware firmware;
	struct dsu_lttng lttng;
	struct dsu_watcher watcher;
	struct dsu_interceptor interceptor;
	int signals;
	bool made_folder;

	pid_t command;
	int command_status;
	int64_t started, progress_due;
	bool interrupted;
	/* A card or a file has failed, and the user has been told. */
	bool failed;
	unsigned int dumps, triggered_dumps, faults_dumped;
};

#define dsu_for_each_channel(channel, recorder)                  \
	for (struct dsu_channel *channel = (recorder)->channels; \
	     channel < (recorder)->channels + (recorder)->channel_count; channel++)

/* Check all that can be checked, then start LTTng, the traces, the firmware and the command. */
struct dsu_error *dsu_recorder_start(struct dsu_recorder *recorder);
/* Take away the files of a start that failed. */
void dsu_recorder_undo(struct dsu_recorder *recorder);
void dsu_recorder_show_progress(struct dsu_recorder *recorder);
void dsu_recorder_summarise(const struct dsu_recorder *recorder);

/* Begin to record an awaited board, if its firmware has appeared. */
struct dsu_error *dsu_recorder_look_for(struct dsu_recorder *recorder, struct dsu_channel *channel);

#endif
