/* SPDX-License-Identifier: MIT */
/* CTF traces on the timeline. libbabeltrace2 decodes the events of the packets that we find sound. */
#ifndef DSU_INPUT_CTF_CTF_H
#define DSU_INPUT_CTF_CTF_H

#include <babeltrace2/babeltrace.h>
#include "capture/ctf_flight.h"
#include "input/card.h"
#include "input/ctf/layout.h"
#include "input/input.h"

#define DSU_TRACER_NAME "dsutrace"
/* In the environment of a trace whose times a merge has mapped. */
#define DSU_CTF_BOUND "dsutrace_bound_ns"
#define DSU_CTF_HOST "dsutrace_host"
#define DSU_CTF_MAGIC 0xc1fc1fc1

/* If the trace's layout is not known, one of these stands for all of a file, and has no head. */
struct dsu_ctf_packet {
	struct dsu_ctf_file *file;
	const struct dsu_ctf_head *head;
	/* The size is of what the file holds. */
	uint64_t offset, size, facts[DSU_CTF_FACTS];
	/* One is left out if its events turn out to be garbled, or if another file has it too. */
	bool cut, left_out;
};

typedef DSU_VECTOR(struct dsu_ctf_packet *) dsu_ctf_packets;

struct dsu_ctf_file {
	const char *path;
	/* These are the packets with a sound header. A flawed file has or lacks something else. */
	DSU_VECTOR(struct dsu_ctf_packet) packets;
	bool flawed, unreadable;
	/* This is the device and the inode of what Babeltrace reads: the file, or a copy. */
	struct dsu_key shown_as;
};

/* The files that Babeltrace is shown in place of a trace's folders. */
struct dsu_ctf_view {
	DSU_VECTOR(int) descriptors;
};

/* These are the values of the event that was last asked for them. */
struct dsu_ctf_values {
	const bt_event *of;
	dsu_values values;
};

struct dsu_ctf_trace {
	struct dsu_input input;
	struct dsu_timeline *timeline;
	/* A rotated trace, or one in several snapshots, has several folders. */
	dsu_strings folders;
	struct dsu_ctf_layout layout;
	DSU_VECTOR(struct dsu_ctf_file *) files;
	DSU_VECTOR(struct dsu_ctf_view) views;
	bt_graph *graph;
	/* Babeltrace gets a corrected copy of metadata that needs a repair. */
	bool opened, damaged, repaired;

	/* Known from the first stream on. */
	bool described;
	/* Since LTTng 2.11, no event lies after its packet's end. */
	bool has_exact_ends;
	/* These are from the environment; see ctf_flight.h. */
	bool is_flight, skips_start, skips_end;
	/* The packets' numbers show that a stream of a flight recorder lacks its start. */
	bool starts_late;
	const char *name;
	const struct dsu_card *card;
	struct dsu_time_base base;
	struct dsu_table classes;
	struct dsu_ctf_values fields, context;
};

/* NULL unless @input is CTF. */
static inline struct dsu_ctf_trace *dsu_as_ctf_trace(struct dsu_input *input)
{
	return input->ops == &dsu_ctf_input ? container_of(input, struct dsu_ctf_trace, input) :
					      NULL;
}

uint64_t dsu_ctf_trace_size(const struct dsu_ctf_trace *trace);

/* A class's private pointer is its trace. */
extern const struct dsu_class_ops dsu_ctf_class_ops;

/* Turns the messages of one stream into events. */
struct dsu_ctf_feed {
	struct dsu_feed feed;
	struct dsu_ctf_trace *trace;
	bt_message_iterator *iterator;
	/* Those from next on are ours to put. */
	bt_message_array_const batch;
	uint64_t next, count;
	bool ended, fails_next;
	/* The first reading reports the damage. */
	bool rereading;
	const bt_message *current;
	const bt_stream *stream;
	const struct dsu_source *source;
	uint16_t cluster;
	/* The thread that sched_switch last put on this stream's CPU. */
	uint32_t running;
	uint64_t note[3];

	/* A rereading has no list. The times, in cycles, bound the packet's next event. */
	dsu_ctf_packets packets;
	size_t packets_begun;
	uint64_t earliest_time, latest_time;
	/* After a garbled packet, the rest of the stream is read through a graph of its own. */
	bool broken, resuming;
	unsigned int resumptions;
	bt_graph *graph;
	struct dsu_ctf_view view;
	/* These keep the names of fields alive, which readers may point to. */
	DSU_VECTOR(const bt_stream *) earlier_streams;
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
/* The same, with the packets' layout, which the caller frees, and whether the text was repaired. */
char *dsu_ctf_read_metadata(const char *folder, struct dsu_ctf_layout *layout, bool *repaired);
bool dsu_ctf_is_version_2(const char *folder);
/* Metadata only grows, so the largest describes all the folders of a trace. */
const char *dsu_ctf_fullest_folder(const dsu_strings *folders);

/* List the trace's files and their sound packets, and report what is damaged or missing. */
struct dsu_error *dsu_ctf_survey(struct dsu_ctf_trace *trace);
/* List the packets of the stream whose first file Babeltrace knows as @path, in its order. */
void dsu_ctf_list_packets(struct dsu_ctf_trace *trace, const char *path, dsu_ctf_packets *packets);
/* Gives the last time that an event of packet @index can have, if that begins at @begin. */
uint64_t dsu_ctf_latest_time(const dsu_ctf_packets *packets, size_t index, uint64_t begin,
			     bool is_exact);

/* As dsu_ctf_open_source(), but without what is known to be damaged. @folders give the metadata. */
struct dsu_error *dsu_ctf_open_sound(struct dsu_ctf_trace *trace, const dsu_strings *folders,
				     bt_graph **graph, const bt_component_source **source);
/* As dsu_ctf_open_source(), with another @name in messages. */
struct dsu_error *dsu_ctf_open_named(const dsu_strings *folders, const char *name, bt_graph **graph,
				     const bt_component_source **source);
/* Try each file alone, and leave out those that Babeltrace refuses. Fails for bad metadata. */
struct dsu_error *dsu_ctf_drop_refused_files(struct dsu_ctf_trace *trace);
/* Give @feed a graph whose @source reads the packets that it has not begun. */
struct dsu_error *dsu_ctf_open_rest(struct dsu_ctf_feed *feed, const bt_component_source **source);
/* Fill @iterators with one for each of the first @count streams of @source; the caller puts them. */
bool dsu_ctf_make_iterators(bt_graph *graph, const bt_component_source *source,
			    bt_message_iterator **iterators, uint64_t count);
void dsu_ctf_view_close(struct dsu_ctf_view *view);

/*
 * Write the events that @keep accepts to the new folder @path, leaving out what is damaged. @folders
 * hold the trace. With a reference, their clock counts nanoseconds, and gets those of CLOCK_MONOTONIC.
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
