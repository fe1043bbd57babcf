/* SPDX-License-Identifier: MIT */
/*
 * The kernel's events from ftrace. They come as the blocks of capture/ftrace_format.h: from the
 * files of a recording, or from the program that reads a trace.dat.
 */
#ifndef DSU_INPUT_FTRACE_FTRACE_H
#define DSU_INPUT_FTRACE_FTRACE_H

#include "capture/ftrace_format.h"
#include "input/ftrace/format_file.h"
#include "input/ftrace/page.h"
#include "input/input.h"

/* So many bytes can be read after a stream's blocks. */
#define DSU_FTRACE_SLACK 16
/* A stream takes about so many bytes of blocks at a time. */
#define DSU_FTRACE_CHUNK (128 * 1024)
/* Every event begins with its id, two bytes of flags, and its thread. */
#define DSU_FTRACE_COMMON_SIZE 8
#define DSU_FTRACE_CPUS_MAX 65536
#define DSU_FTRACE_ANY_SEQUENCE UINT64_MAX
#define DSU_FTRACE_CONTEXTS 3
/* LTTng takes the kernel's MAX_RT_PRIO off each priority. */
#define DSU_LTTNG_PRIORITY_OFFSET 100

struct dsu_ftrace_field {
	/* This has all that every event's value shares. For an array it describes an element. */
	struct dsu_value value;
	enum dsu_ftrace_field_kind {
		DSU_FTRACE_INTEGER,
		DSU_FTRACE_TEXT,
		DSU_FTRACE_ARRAY,
		/* The event holds the address of a constant string. */
		DSU_FTRACE_CONSTANT,
		/* The event holds a thread's id, and the value is what is known of that thread. */
		DSU_FTRACE_PROCESS_OF,
		DSU_FTRACE_NAMESPACE_OF,
		DSU_FTRACE_LOCAL_IDS_OF,
	} kind;
	enum dsu_ftrace_place place;
	uint32_t offset, size;
	/* This is added to an integer. */
	int bias;
};

struct dsu_ftrace_layout {
	const char *name;
	DSU_VECTOR(struct dsu_ftrace_field) fields;
};

struct dsu_ftrace_class {
	struct dsu_ftrace *trace;
	const struct dsu_class *class;
	uint16_t id;
	/* An event has at least so many bytes. */
	uint32_t least_size;
	/* Readers show one of these two. */
	struct dsu_ftrace_layout own, as_lttng;
};

/* This says that thread @tid has these from @time on. */
struct dsu_ftrace_known_thread {
	int64_t time;
	uint32_t tid, pid, pid_namespace, local_tid;
	char name[17];
};

/* These are the events of one CPU in one of the kernel's buffers. */
struct dsu_ftrace_stream {
	struct dsu_feed feed;
	struct dsu_ftrace *trace;
	size_t index;
	uint32_t cpu;
	/* Messages call it so. */
	char *name;

	/* The blocks at hand begin at @taken. */
	dsu_bytes blocks;
	size_t taken;
	uint64_t sequence;
	bool has_ended;
	/* Only the input knows what these mean. */
	uint64_t position;
	dsu_bytes ahead;

	struct dsu_ftrace_page page;
	/* The page's event has been found, and waits behind the notes of a gap. */
	bool has_event;
	uint64_t lost, skipped;
	bool has_uncounted_loss, has_skipped;
	/* This is the time of the latest event or note, and then that of the latest block. */
	int64_t last_ts, block_ts;
	uint64_t note[2 + DSU_PAYLOAD_SLACK / sizeof(uint64_t)];
	uint64_t garbled_bytes;

	/* The values of the event at hand, once they have been asked for. */
	const struct dsu_ftrace_layout *unpacked;
	const struct dsu_value *first_value;
	dsu_values values;
	dsu_bytes texts;
	struct dsu_value context[DSU_FTRACE_CONTEXTS];
	struct dsu_ftrace_known_thread idle;
	/* This is the latest thread that was looked up. It holds before that time of the kernel. */
	const struct dsu_ftrace_known_thread *emitter;
	uint32_t emitter_id;
	int64_t emitter_until;
};

typedef DSU_VECTOR(struct dsu_ftrace_known_thread) dsu_ftrace_history;

struct dsu_ftrace_ops {
	/*
	 * This appends blocks to those of @stream, and gives false if there are no more. If it passes
	 * over pages that end before @time, of the trace's own clock, it resets the sequence.
	 */
	bool (*read)(struct dsu_ftrace_stream *stream, int64_t time);
	/* This may add a thread that has no history yet. It can be NULL. */
	void (*find_thread)(struct dsu_ftrace *trace, uint32_t tid);
};

typedef DSU_VECTOR(struct dsu_ftrace_stream *) dsu_ftrace_streams;

struct dsu_ftrace {
	struct dsu_input input;
	const struct dsu_ftrace_ops *ops;
	struct dsu_timeline *timeline;
	struct dsu_time_base base;
	struct dsu_ftrace_session session;
	struct dsu_ftrace_abi abi;
	/* A recording knows its threads' processes, and shows its events as LTTng would. */
	bool is_recording;
	/* These are by the kernel's id of an event. */
	DSU_VECTOR(struct dsu_ftrace_class *) classes;
	const struct dsu_class *lost, *skipped;
	dsu_ftrace_streams streams;
	/* These lead from an address to a string, and from a thread's id to its history. */
	struct dsu_table constants, threads;
};

extern const struct dsu_class_ops dsu_ftrace_class_ops;
/* Every event has these. A trace.dat lacks the first, which is the process. */
extern const struct dsu_value dsu_ftrace_contexts[DSU_FTRACE_CONTEXTS];

/* Gives NULL if @input is of another format. */
static inline struct dsu_ftrace *dsu_as_ftrace(struct dsu_input *input)
{
	return input->ops == &dsu_ftrace_input || input->ops == &dsu_trace_dat_input ?
		       container_of(input, struct dsu_ftrace, input) :
		       NULL;
}

/* Gives the stream that has the event or the note at hand; NULL if it is of another format. */
static inline struct dsu_ftrace_stream *dsu_ftrace_stream_of(const struct dsu_event *event)
{
	if (event->class->ops != &dsu_ftrace_class_ops)
		return NULL;
	if (event->class->tracepoint)
		return (void *)(event->payload - offsetof(struct dsu_ftrace_stream, note));
	return (struct dsu_ftrace_stream *)event->handle;
}

/* Gives the size of the sound block at @bytes; 0 if there is none, and -1 if it is cut short. */
ssize_t dsu_ftrace_block_size(const uint8_t *bytes, size_t size);

/* This takes a block of the metadata or of the threads. It gives false if that is garbled. */
bool dsu_ftrace_describe(struct dsu_ftrace *trace, const struct dsu_ftrace_block *block);
/* The stream takes @name over. These two set the timeline's out_of_memory if they fail. */
void dsu_ftrace_add_stream(struct dsu_ftrace *trace, uint32_t cpu, char *name);
void dsu_ftrace_add_thread(struct dsu_ftrace *trace, const struct dsu_ftrace_thread *thread);
struct dsu_error *dsu_ftrace_add_feeds(struct dsu_input *input, struct dsu_timeline *timeline);
/* This frees all but @trace itself. */
void dsu_ftrace_release(struct dsu_ftrace *trace);

/* @format is the text of the event's format file. This gives false if that is garbled. */
bool dsu_ftrace_add_class(struct dsu_ftrace *trace, const char *system, const char *name,
			  const char *format);
void dsu_ftrace_advance(struct dsu_feed *feed, int64_t not_before);

/* These give the values of @stream's event at hand. */
const struct dsu_value *dsu_ftrace_unpack(struct dsu_ftrace_stream *stream,
					  const struct dsu_ftrace_layout *layout);
const struct dsu_value *dsu_ftrace_context(struct dsu_ftrace_stream *stream);

#endif
