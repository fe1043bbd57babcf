/* SPDX-License-Identifier: MIT */
/* One stream on its way from a decoder or the cache to the timeline, and what all streams share. */
#ifndef DSU_INPUT_CTF_STREAM_H
#define DSU_INPUT_CTF_STREAM_H

#include "input/ctf/cache.h"
#include "input/ctf/classes.h"
#include "input/ctf/decoders.h"

/* This is what the CTF traces of one timeline share. */
struct dsu_ctf_reading {
	struct dsu_timeline *timeline;
	DSU_VECTOR(struct dsu_ctf_trace *) traces;
	bool surveyed;
	size_t traces_opened;
	/* This leads from a name to its source. */
	struct dsu_table sources;

	struct dsu_ctf_decoders decoders;
	/* Each is for the answers to opening a view with that decoder. */
	struct dsu_ctf_inbox openings[DSU_CTF_DECODERS_MAX + 1];
	size_t decoder_count, next_decoder;
	uint64_t packet_bytes;
	/* So many blocks of this size are asked for ahead, for each stream. */
	uint32_t depth, block_size;
	/* Unfinished streams hold so many of the decoders' descriptors, and may hold so many. */
	size_t descriptors, descriptors_max;

	struct dsu_ctf_cache cache;
	/* Something has gone wrong that might not in another reading, so this one is not kept. */
	bool has_accident;
	/* This file has no name, and holds the blocks that are decoded long before they are due. */
	int spill;
	uint64_t spill_size;
};

/*
 * A run is one pass of Babeltrace over packets of a stream, from first to before end. It ends at
 * the first that is garbled, since Babeltrace cannot go on after an error.
 */
struct dsu_ctf_run {
	/* It is in the view of the whole trace, and else has a view of its own. */
	bool is_shared;
	size_t first, end, decoder_index;
	/* It is NULL until the run is started, and the decoder had ended so often by then. */
	struct dsu_ctf_decoder *decoder;
	unsigned int endings;
	struct dsu_ctf_inbox inbox;
	/* Babeltrace has accepted the view and begun the stream. */
	bool is_open;
	/* These count events and packets' edges. So many were taken from an earlier attempt. */
	uint64_t seen, repeated;
	/* This is how many bytes of packets the next run may have. */
	uint64_t window;
	unsigned int kills;
};

/* This is a loss as Babeltrace tells it, before the packet that shows it. */
struct dsu_ctf_discard {
	bool exists;
	uint64_t from;
	struct dsu_ctf_loss loss;
};

/* A note waits for the next event, which it must not be later than. */
struct dsu_ctf_note {
	uint32_t kind;
	uint64_t time, count, duration_ns;
};

/* This is how far the checking of a stream's records has come. */
struct dsu_ctf_progress {
	/* This is the index of the packet that begins next. */
	size_t next;
	bool in_packet, has_begun, has_event;
	/* The current packet has been reported, and its remaining events are dropped. */
	bool is_garbled;
	/* Damage has taken events since the last one. */
	bool has_gap;
	/* The tracer has discarded events somewhere up to the end of the current packet. */
	bool is_lossy;
	const struct dsu_ctf_packet *packet;
	/* This counts the beginning and the events of the current packet. */
	uint64_t seen_in_packet;
	struct dsu_ctf_place place;
	/* The block does not have that place yet. */
	bool has_moved;
	/* In cycles: the last event, the last packet's end, and the bounds of this one's next event. */
	uint64_t last_time, packet_end, earliest_time, latest_time;
	uint64_t event_count;
	/* So many events in a row were earlier than the last one, and the first was at this time. */
	uint64_t early_events, early_bytes, early_time;
	/* This is the thread that the last switch has put on the stream's CPU, or 0. */
	uint32_t running;
	struct dsu_ctf_discard events, packets;
	DSU_VECTOR(struct dsu_ctf_note) notes;
	/* This is the block that is being filled. */
	struct dsu_ctf_buffer out;
	struct dsu_ctf_block block;
	/* So many records were read from the cache before that failed. */
	uint64_t delivered;
};

/* This is the start of a record of damage. The warning follows. */
struct dsu_ctf_damage {
	uint64_t bytes;
	/* This is the index of a packet that a merge must leave out, or DSU_CTF_UNKNOWN. */
	uint64_t packet;
} __attribute__((packed));

struct dsu_ctf_stream {
	struct dsu_feed feed;
	struct dsu_ctf_trace *trace;
	dsu_ctf_packets packets;
	/* This is its number in the view of the whole trace, or -1 if it is read on its own. */
	ssize_t number;
	/* These are known once it has classes. */
	struct dsu_ctf_stream_facts facts;
	const struct dsu_ctf_classes *classes;
	/* This is the CPU of its first packet, or else those of its events. */
	dsu_numbers cpus;
	bool has_cpus_in_events;
	/* The table leads from each CPU to its source. Notes belong to the first. */
	const struct dsu_source *source;
	struct dsu_table sources;

	DSU_VECTOR(struct dsu_ctf_block) blocks;
	/* It has all its blocks. */
	bool ended;
	/* This is its part of the reading's. */
	size_t descriptors;
	struct dsu_ctf_run run;
	struct dsu_ctf_progress progress;

	/* The feed is at this place, in the block before the next. */
	size_t next_block;
	uint8_t *data;
	struct dsu_ctf_cursor cursor;
	struct dsu_ctf_place place;
	uint64_t note[3];
	bool has_left_range;
};

/* The trace frees the stream. It gives NULL if memory is short. */
struct dsu_ctf_stream *dsu_ctf_new_stream(struct dsu_ctf_trace *trace);
void dsu_ctf_release_stream(struct dsu_ctf_stream *stream);
/* This makes @stream begin from its start. */
void dsu_ctf_rewind(struct dsu_ctf_stream *stream, size_t decoder_index);
/* This takes what Babeltrace says of a stream at its beginning. False says that it does not fit. */
bool dsu_ctf_identify_stream(struct dsu_ctf_stream *stream,
			     const struct dsu_ctf_stream_facts *facts);
/* This asks the decoder at @index to open @view. NULL is a failure. */
struct dsu_ctf_decoder *dsu_ctf_begin_opening(struct dsu_ctf_reading *reading, size_t index,
					      const struct dsu_ctf_buffer *view);
/* This gives the answer to that, which the caller frees, and may change *@decoder. NULL is a failure. */
struct dsu_ctf_answer *dsu_ctf_end_opening(struct dsu_ctf_reading *reading, size_t index,
					   const struct dsu_ctf_buffer *view,
					   struct dsu_ctf_decoder **decoder);
/* This adds a block to @stream, unless it ends. A block that is not due soon is to be @spilled. */
void dsu_ctf_decode_block(struct dsu_ctf_stream *stream, bool spilled);
/* This finishes the cache's entry and ends the decoders, if no stream has anything left to decode. */
void dsu_ctf_finish_reading(struct dsu_ctf_reading *reading);

/* This checks a decoder's record, and adds to the block what the timeline is to get of it. */
void dsu_ctf_check_record(struct dsu_ctf_stream *stream, const struct dsu_ctf_record *record);
/*
 * This reports the packet at @index, which has a @fault, and leaves a gap for the rest of it. A merge
 * keeps the start of a file whose packets are unknown, unless the fault @is_fatal to Babeltrace.
 */
void dsu_ctf_lose_packet(struct dsu_ctf_stream *stream, size_t index, const char *fault,
			 bool is_fatal);
/* This reports that what follows cannot be read, where no packet is known to be to blame. */
void dsu_ctf_lose_rest(struct dsu_ctf_stream *stream);
/* This adds to the block what has waited for another event. */
void dsu_ctf_check_end(struct dsu_ctf_stream *stream);
/* This gives how many events or packets a discard of @kind has taken, which may be 0 or unknown. */
uint64_t dsu_ctf_count_discarded(const struct dsu_ctf_stream *stream, uint32_t kind, uint64_t count,
				 bool is_first);
bool dsu_ctf_starts_late(const struct dsu_ctf_stream *stream);

/* This gives the class of an event's record, or NULL if the timeline is not to get it. */
static inline const struct dsu_ctf_class *dsu_ctf_class_of(const struct dsu_ctf_stream *stream,
							   const struct dsu_ctf_record *record)
{
	size_t index = record->kind - DSU_CTF_RECORD_EVENT;

	return index < stream->classes->count && stream->classes->items[index].class ?
		       &stream->classes->items[index] :
		       NULL;
}

/* This gives an event's thread, and follows the one that is *@running on its stream's CPU. */
uint32_t dsu_ctf_thread_of(const struct dsu_ctf_class *class, const struct dsu_ctf_record *record,
			   uint32_t *running);
/* This gives the CPU that an event names, or DSU_CTF_UNKNOWN. */
uint64_t dsu_ctf_cpu_of(const struct dsu_ctf_class *class, const struct dsu_ctf_record *record);
/* This gives the nanoseconds since the clock's origin, as Babeltrace does. False is an overflow. */
bool dsu_ctf_time_ns(const struct dsu_ctf_clock *clock, uint64_t cycles, int64_t *ns);
/* This gives @event its time on the timeline. False says that it is out of range. */
bool dsu_ctf_stamp(struct dsu_event *event, const struct dsu_ctf_stream *stream, uint64_t cycles);
/* This makes @event stand for @record at @time, but for its thread. False says that its time is out of range. */
bool dsu_ctf_fill_event(struct dsu_event *event, const struct dsu_ctf_stream *stream,
			const struct dsu_ctf_class *class, const struct dsu_ctf_record *record,
			uint64_t time, const struct dsu_ctf_place *place);
/* This gives the timeline the stream's sources and its feed. */
void dsu_ctf_add_feed(struct dsu_ctf_stream *stream);

#endif
