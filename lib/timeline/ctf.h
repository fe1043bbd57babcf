/* SPDX-License-Identifier: MIT */
/* CTF traces on the timeline. libbabeltrace2 does all the parsing. */
#ifndef DSU_TIMELINE_CTF_H
#define DSU_TIMELINE_CTF_H

#include <babeltrace2/babeltrace.h>
#include "timeline/ctf_entry.h"

#define DSU_TRACER_NAME "dsutrace"
/* In the environment of a trace whose times a merge has mapped. */
#define DSU_CTF_BOUND "dsutrace_bound_ns"
#define DSU_CTF_HOST "dsutrace_host"
#define DSU_CTF_MAGIC 0xc1fc1fc1

struct dsu_ctf_trace {
	struct dsu_timeline *timeline;
	/* A rotated trace, or one in several snapshots, has several folders. */
	dsu_strings folders;
	const char *group;
	/* Where the sound parts of a trace that does not open were put; NULL if it does. */
	char *scratch;
	dsu_strings salvaged;
	bt_graph *graph;
	bool opened, damaged;

	/* Known from the first stream on. */
	bool described;
	const char *name;
	const struct dsu_card *card;
	struct dsu_time_base base;
	struct dsu_table classes;
};

/* Turns the messages of one stream into events. */
struct dsu_ctf_feed {
	struct dsu_feed feed;
	struct dsu_ctf_trace *trace;
	bt_message_iterator *iterator;
	/* Those from next on are ours to put. */
	bt_message_array_const batch;
	uint64_t next, count;
	bool ended;
	/* The first reading reports the damage. */
	bool rereading;
	const bt_message *current;
	const bt_stream *stream;
	const struct dsu_source *source;
	uint16_t cluster;
	/* The thread that sched_switch last put on this stream's CPU. */
	uint32_t running;
	uint64_t note[3];
};

/* The CTF plugin, kept for the life of the process; NULL if it is not installed. */
const bt_plugin *dsu_ctf_plugin(void);
/* Babeltrace's current error as ours, after "@path: @what". */
__new_error struct dsu_error *dsu_ctf_error(const char *path, const char *what);
/* A new graph with a source that reads @folders. The caller puts the graph, also after a failure. */
struct dsu_error *dsu_ctf_open_source(const dsu_strings *folders, bt_graph **graph,
				      const bt_component_source **source);
/* Whether @entry of a trace's folder is a stream's file; for scandir(). */
struct dirent;
int dsu_ctf_is_stream(const struct dirent *entry);
/* The text of a folder's metadata, which the caller frees; NULL if it cannot be read. */
char *dsu_ctf_metadata(const char *folder);

/* Gather the streams that open, and the whole packets of those that were cut. */
struct dsu_error *dsu_ctf_salvage(struct dsu_ctf_trace *trace);

/*
 * Write the events that @keep accepts to the new folder @path, leaving out what is damaged. @folders
 * hold the trace. With a guide, their clock counts nanoseconds, and gets those of CLOCK_MONOTONIC.
 */
struct dsu_error *dsu_ctf_rewrite(struct dsu_ctf_trace *trace, const dsu_strings *folders,
				  const char *path, bool (*keep)(const struct dsu_event *, void *),
				  void *context);
/* A new reference to @message as it is at its mapped time; NULL if that fails. */
const bt_message *dsu_ctf_retime(bt_self_message_iterator *iterator, const bt_stream *stream,
				 const bt_message *message,
				 const struct dsu_clock_segment *segment);

/* The next message, which the caller puts; NULL at the stream's end or at damage. */
const bt_message *dsu_ctf_feed_pull(struct dsu_ctf_feed *feed);
/* Take note of @message. True if the feed's event now stands for it. */
bool dsu_ctf_feed_translate(struct dsu_ctf_feed *feed, const bt_message *message);
void dsu_ctf_feed_release(struct dsu_ctf_feed *feed);
/* Takes @iterator over. */
bool dsu_ctf_add_feed(struct dsu_ctf_trace *trace, bt_message_iterator *iterator);

/* Learn the trace's clock and kind, and the classes of @stream's events. */
void dsu_ctf_describe(struct dsu_ctf_trace *trace, const bt_stream *stream);
const struct dsu_source *dsu_ctf_source(struct dsu_ctf_trace *trace, const bt_stream *stream,
					int cpu);

struct dsu_ctf_class {
	const struct dsu_class *class;
	/* The index of the thread's id in the common context, or -1. */
	int thread_member;
	bool is_switch;
};

static inline struct dsu_key dsu_ctf_class_key(const bt_event_class *class)
{
	return (struct dsu_key){ bt_stream_class_get_id(
					 bt_event_class_borrow_stream_class_const(class)),
				 bt_event_class_get_id(class) };
}

/* Of an integer field, which may be NULL; else @fallback. */
uint64_t dsu_ctf_number(const bt_field *field, uint64_t fallback);

#endif
