/* SPDX-License-Identifier: MIT */
/* What the exporter gives the writer of a format: tracks with slices, instants, counters and arrows. */
#ifndef DSU_EXPORT_WRITER_H
#define DSU_EXPORT_WRITER_H

#include "model/tracks.h"
#include "report/output.h"

/* This is an instant, or one edge of a slice. */
struct dsu_slice_edge {
	int64_t ts;
	/* The writer's arguments() has written these. */
	const void *arguments;
	size_t size;
	const struct dsu_flow_marks *flows;
};

struct dsu_slice {
	const struct dsu_track *track;
	/* The name outlives the writer. Its number is small, and stands for no other name. */
	const char *name;
	uint32_t name_number;
	/* An instant has only a begin. */
	bool is_instant;
	struct dsu_slice_edge begin, end;
};

/* This is a message that has both its ends. */
struct dsu_arrow {
	/* It outlives the writer. */
	const char *name;
	/* By side. */
	const struct dsu_track *tracks[2];
	int64_t ts[2];
	uint64_t bytes;
};

struct dsu_writer;

struct dsu_writer_ops {
	/* These are as in struct dsu_tracks_ops. The last two may be NULL. A track's data are the writer's. */
	void (*track_added)(struct dsu_writer *writer, struct dsu_track *track);
	void (*track_renamed)(struct dsu_writer *writer, struct dsu_track *track);
	void (*track_ended)(struct dsu_writer *writer, struct dsu_track *track);
	/* This appends a list of fields to @to, which is in memory. */
	void (*arguments)(struct dsu_writer *writer, struct dsu_output *to,
			  const struct dsu_value *first);
	/*
	 * Edges do not come in order of time, and an end may even come before its begin. But those
	 * of one track and one moment come as they happened, so a stable sort makes them nest.
	 */
	void (*begin)(struct dsu_writer *writer, const struct dsu_slice *slice);
	void (*end)(struct dsu_writer *writer, const struct dsu_slice *slice);
	void (*counter)(struct dsu_writer *writer, const struct dsu_track *track, int64_t ts,
			const struct dsu_value *value);
	/* This gives whether it has drawn an event of a host's CPU in the format's own terms. It may be NULL. */
	bool (*kernel_event)(struct dsu_writer *writer, const struct dsu_event *event,
			     const struct dsu_class_meaning *bound);
	/*
	 * The window begins at @ts while @thread has a host's CPU. The priority is as the switch to it
	 * gave it. This is NULL if kernel_event() is.
	 */
	void (*already_running)(struct dsu_writer *writer, const struct dsu_source *cpu,
				struct dsu_thread *thread, int64_t priority, int64_t ts);
	/* This is NULL where the marks on the edges serve. */
	void (*arrow)(struct dsu_writer *writer, const struct dsu_arrow *arrow);
	/* This ends the file at @ts, once all tracks have ended. */
	struct dsu_error *(*finish)(struct dsu_writer *writer, int64_t ts);
};

struct dsu_writer {
	const struct dsu_writer_ops *ops;
	struct dsu_model *model;
	/* A failure of the writer is kept here. */
	struct dsu_output *out;
};

/* These give NULL if memory is short. Such a writer frees itself when it finishes, after the model has read. */
struct dsu_writer *dsu_perfetto_writer(struct dsu_output *out, struct dsu_model *model);
struct dsu_writer *dsu_chrome_writer(struct dsu_output *out, struct dsu_model *model);

#endif
