/* SPDX-License-Identifier: MIT */
/*
 * CTF traces on the timeline. The reader finds the sound packets, a decoder turns them into records
 * with Babeltrace, and the reader checks those and puts them in blocks, which the cache keeps.
 */
#ifndef DSU_INPUT_CTF_CTF_H
#define DSU_INPUT_CTF_CTF_H

#include "capture/ctf_flight.h"
#include "input/card.h"
#include "input/ctf/layout.h"
#include "input/ctf/protocol.h"
#include "input/input.h"

#define DSU_TRACER_NAME "dsutrace"
/* In the environment of a trace whose times a merge has mapped. */
#define DSU_CTF_BOUND "dsutrace_bound_ns"
#define DSU_CTF_HOST "dsutrace_host"
/* In the environment of a trace that a merge has made of ftrace's events. */
#define DSU_CTF_RECORDED_WITH "dsutrace_recorded_with"
#define DSU_CTF_FTRACE_CLOCK "dsutrace_ftrace_clock"
/* This is the model.emf.uri of a counter's class. */
#define DSU_CTF_COUNTER_URI "dsutrace:counter"
/* Our array NAME stands between the integers _NAME_length and _NAME_cut. Underscores may follow either. */
#define DSU_CTF_LENGTH_SUFFIX "_length"
#define DSU_CTF_CUT_SUFFIX "_cut"
/* LTTng has only arrays of integers. With this suffix on the length, they are the bits of floats. */
#define DSU_CTF_FLOATS_SUFFIX "_floats"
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
	/* These are its places among the trace's files, and its folder's among the folders. */
	size_t index, folder;
	/* These are the packets with a sound header. */
	DSU_VECTOR(struct dsu_ctf_packet) packets;
	struct dsu_ctf_stream *stream;
};

/* These are the values of the event that was last asked for them. */
struct dsu_ctf_values {
	const void *of;
	dsu_values values;
};

struct dsu_ctf_trace {
	struct dsu_input input;
	struct dsu_timeline *timeline;
	struct dsu_ctf_reading *reading;
	/* A rotated trace, or one in several snapshots, has several folders. */
	dsu_strings folders;
	struct dsu_ctf_layout layout;
	DSU_VECTOR(struct dsu_ctf_file *) files;
	uint64_t packet_bytes;
	/* This says why the trace cannot be read, until it is asked for its feeds. */
	struct dsu_error *refusal;
	/* The first is known from the headers. The second also covers the events read so far. */
	bool flawed, damaged;
	/* Babeltrace gets a corrected copy of metadata that needs a repair. */
	bool repaired;
	bool is_version_2;
	/* This shows all sound packets. */
	struct dsu_ctf_buffer view;
	DSU_VECTOR(struct dsu_ctf_stream *) streams;

	/* These are the records that describe it. */
	DSU_VECTOR(const struct dsu_ctf_record *) descriptions;
	const struct dsu_ctf_record *environment;
	/* This leads from the id of a class of streams to its dsu_ctf_classes. */
	struct dsu_table classes;
	/* The rest is known from the first stream on. */
	bool described;
	/* These are from the environment; see ctf_flight.h. */
	bool is_flight, skips_start, skips_end;
	/* The packets' numbers show that a stream of a flight recorder lacks its start. */
	bool starts_late;
	const char *name;
	const struct dsu_card *card;
	struct dsu_time_base base;
	struct dsu_ctf_values fields, context;
	/* If the trace has logs, this has room for the text of one. */
	char *message;
};

/* NULL unless @input is CTF. */
static inline struct dsu_ctf_trace *dsu_as_ctf_trace(struct dsu_input *input)
{
	return input->ops == &dsu_ctf_input ? container_of(input, struct dsu_ctf_trace, input) :
					      NULL;
}

/* This starts a decoder only to see whether it works. */
struct dsu_error *dsu_ctf_try_decoder(void);

/* Whether @entry of a trace's folder is a stream's file; for scandir(). */
struct dirent;
int dsu_ctf_is_stream(const struct dirent *entry);
/* The text of a folder's metadata, which the caller frees; NULL if it cannot be read. */
char *dsu_ctf_metadata(const char *folder);
/* This gives the packets' layout, which the caller frees, and whether the text needs a repair. */
struct dsu_error *dsu_ctf_read_layout(const char *folder, struct dsu_ctf_layout *layout,
				      bool *repaired);
/* This gives what the folders of one trace have in common. False says that @folder is alone. */
bool dsu_ctf_identify(const char *folder, struct dsu_key *identity);
bool dsu_ctf_is_version_2(const char *folder);
/* Metadata only grows, so the largest describes all the folders of a trace. */
const char *dsu_ctf_fullest_folder(const dsu_strings *folders);

/* List the trace's files and their sound packets, and report what is damaged or missing. */
struct dsu_error *dsu_ctf_survey(struct dsu_ctf_trace *trace);
/* This gives @stream the files that go with @first, and lists their packets in Babeltrace's order. */
void dsu_ctf_list_packets(struct dsu_ctf_trace *trace, const struct dsu_ctf_file *first,
			  struct dsu_ctf_stream *stream, dsu_ctf_packets *packets);
/* Gives the last time that an event of packet @index can have, if that begins at @begin. */
uint64_t dsu_ctf_latest_time(const dsu_ctf_packets *packets, size_t index, uint64_t begin,
			     bool is_exact);
/* This gives what was lost between two packets if their narrow @counter has wrapped, and else 0. */
uint64_t dsu_ctf_count_wrapped(const struct dsu_ctf_packet *before,
			       const struct dsu_ctf_packet *packet, enum dsu_ctf_fact counter);
/* This says whether @packet has counted any discarded events. Babeltrace 2.1 does not tell of a first one's. */
bool dsu_ctf_has_discarded(const struct dsu_ctf_packet *packet);

/* This gives @end, which may be that of one of @packets, or the beginning of the next if that is earlier. */
uint64_t dsu_ctf_trim_end(const dsu_ctf_packets *packets, uint64_t end);

/* This view has all that is not known to be damaged. @folders are the trace's, or copies of them. */
void dsu_ctf_view_trace(struct dsu_ctf_buffer *view, const struct dsu_ctf_trace *trace,
			const dsu_strings *folders);
/* This one has the metadata, and one file with @count @packets of a stream, unless that is 0. */
void dsu_ctf_view_packets(struct dsu_ctf_buffer *view, const struct dsu_ctf_trace *trace,
			  struct dsu_ctf_packet *const *packets, size_t count);

/*
 * Write the events that @keep accepts to the new folder @path, leaving out what is damaged. @folders
 * hold the trace. With a reference, their clock counts nanoseconds, and gets those of CLOCK_MONOTONIC.
 * A loss is left out if it lies wholly before @begin or after @end.
 */
struct dsu_error *dsu_ctf_rewrite(struct dsu_ctf_trace *trace, const dsu_strings *folders,
				  const char *path, bool (*keep)(const struct dsu_event *, void *),
				  void *context, int64_t begin, int64_t end);

#endif
