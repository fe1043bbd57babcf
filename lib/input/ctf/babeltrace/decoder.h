/* SPDX-License-Identifier: MIT */
/* The program dsutrace-ctf, which is the only one that runs Babeltrace. It has a single thread. */
#ifndef DSU_INPUT_CTF_BABELTRACE_DECODER_H
#define DSU_INPUT_CTF_BABELTRACE_DECODER_H

#include <babeltrace2/babeltrace.h>
#include "base/error.h"
#include "base/table.h"
#include "input/ctf/protocol.h"

/* This is an open view. */
struct source {
	unsigned int users;
	bool is_version_2;
	bt_graph *graph;
	const bt_component_source *component;
	/* These are in an order that is the same whenever the view is opened. */
	DSU_VECTOR(const bt_port_output *) ports;
	/* This is made when the first stream is started. */
	bt_self_component_sink *sink;
	DSU_VECTOR(int) descriptors;
	/* This leads from a file's device and inode to the reader's number for it, plus one. */
	struct dsu_table files;
	/* This leads from a class of events to its plan, and from one of streams to anything. */
	struct dsu_table described;
};

struct stream {
	struct source *source;
	bt_message_iterator *iterator;
	/* Those from next on are ours to put. */
	bt_message_array_const batch;
	uint64_t next, count;
	enum dsu_ctf_status after_batch;
	const bt_stream *stream;
	bool has_clock;
};

/* These tell the reader, and end the program. */
_Noreturn __printf(2, 3) void give_up(int errnum, const char *format, ...);
_Noreturn void give_up_for_memory(void);
/* Babeltrace does not tell a want of descriptors from damage, so @count are tried beforehand. */
void require_descriptors(size_t count);
/* This ends the program if Babeltrace's failure is for want of memory. */
void require_memory(void);

#define must(condition)                       \
	do {                                  \
		if (unlikely(!(condition)))   \
			give_up_for_memory(); \
	} while (0)

void send_reply(enum dsu_ctf_status status, uint32_t number, const void *data, size_t size);
/* This ends the program if the reader has gone. */
void receive(void *data, size_t size);

const bt_plugin *find_plugin(const char *name);
/* This gives Babeltrace's own words for its last failure, which last until the next call. */
const char *take_cause(void);
/* It gives NULL if Babeltrace refuses the view. */
struct source *open_source(struct dsu_ctf_cursor view);
void put_source(struct source *source);
/* This removes the folder of links of a view that is being opened. A handler may call it. */
void remove_links(void);
/* It gives NULL if Babeltrace refuses the stream. */
bt_message_iterator *create_iterator(struct source *source, size_t port);

/* It gives the next message, which the caller puts, or NULL, and then after_batch says why. */
const bt_message *pull_message(struct stream *stream);
void release_stream(struct stream *stream);
/* This appends the record of @message, if it has one, after the descriptions that it needs. */
void encode_message(struct dsu_ctf_buffer *out, struct stream *stream, const bt_message *message);

/* It gives false if Babeltrace has failed, and then nothing can be freed. */
bool rewrite(struct source *source, const char *path);
/* This gives a new reference to @message, with the values of @verdict. */
const bt_message *amend_message(bt_self_message_iterator *iterator, const bt_stream *stream,
				const bt_message *message, const struct dsu_ctf_verdict *verdict);
/*
 * This takes one of the losses that the verdict @of_packet adds, as a message, or gives NULL if none is
 * left. It begins at @from.
 */
const bt_message *take_added_loss(bt_self_message_iterator *iterator, const bt_stream *stream,
				  struct dsu_ctf_verdict *of_packet, uint64_t from);

#endif
