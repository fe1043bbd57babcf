/* SPDX-License-Identifier: MIT */
/*
 * What a reader and its decoders say to each other. A decoder is a child process that runs
 * Babeltrace, and answers the requests on its standard input in their order.
 */
#ifndef DSU_INPUT_CTF_PROTOCOL_H
#define DSU_INPUT_CTF_PROTOCOL_H

#include "capture/ctf_index.h"

/* This changes with anything here, and with what the cache keeps. */
#define DSU_CTF_PROTOCOL 3
/* This is the decoder's place under the prefix. */
#define DSU_CTF_DECODER "lib/dsutrace/dsutrace-ctf"
/* What lies deeper in a field is given as absent. */
#define DSU_CTF_DEPTH_MAX 64

enum dsu_ctf_request_kind {
	/* The data is a view. The reply's number counts its streams, which later requests mean. */
	DSU_CTF_OPEN,
	/* This begins to read a stream under a new id. The reply has records. */
	DSU_CTF_START,
	DSU_CTF_CONTINUE,
	/*
	 * The data is the name of a new folder, to which the view is copied. Each reply but the last
	 * has records of the stream with that number, and is answered with a verdict for each.
	 */
	DSU_CTF_REWRITE,
};

struct dsu_ctf_request {
	uint32_t kind, id, stream, block_size;
	uint64_t size;
};

enum dsu_ctf_status {
	DSU_CTF_MORE,
	DSU_CTF_DONE,
	/* Babeltrace has failed after these records. To other requests, the data gives the cause. */
	DSU_CTF_FAILED,
	/* The same, but the signal with this number has ended the decoder. */
	DSU_CTF_CRASHED,
	/* The fault is not the trace's. The number is an errno or 0, and the data may be a message. */
	DSU_CTF_UNABLE,
	/* The reader makes this reply for a decoder that has gone without a word. */
	DSU_CTF_KILLED,
};

struct dsu_ctf_reply {
	uint32_t status, number;
	uint64_t size;
};

/*
 * A view says what Babeltrace gets to see. It is written with the functions below, as:
 *
 *   whether the metadata is CTF 2;
 *   the number of folders, and each: if there are any, Babeltrace reads them as they are;
 *   the path of the metadata, and a text to be used in its place, which may be empty;
 *   up to its end, files: the reader's number for one, and then extents up to an empty path.
 *
 * An extent is a path, an offset, a size, and a count of patches, each an offset, a size and a value.
 */

enum dsu_ctf_record_kind {
	/* This gives the environment as pairs of texts. */
	DSU_CTF_RECORD_TRACE,
	/*
	 * This gives the id of a class of streams, and the number of its classes of events. Each has a
	 * name, its model's URI, and three types that are structs: the common and its own context, and
	 * its fields.
	 */
	DSU_CTF_RECORD_CLASSES,
	DSU_CTF_RECORD_STREAM,
	DSU_CTF_RECORD_PACKET,
	DSU_CTF_RECORD_PACKET_END,
	DSU_CTF_RECORD_LOST_EVENTS,
	DSU_CTF_RECORD_LOST_PACKETS,
	/* Only the reader makes these three. */
	DSU_CTF_RECORD_LOST,
	DSU_CTF_RECORD_SKIPPED,
	DSU_CTF_RECORD_DAMAGE,
	/* The index of the event's class is added to this. The values of its three structs follow. */
	DSU_CTF_RECORD_EVENT,
};

/* The time is in cycles, or DSU_CTF_UNKNOWN. The reader fills the thread in. */
struct dsu_ctf_record {
	uint64_t time;
	uint32_t size, kind, thread;
	uint8_t data[];
} __attribute__((packed));

struct dsu_ctf_clock {
	/* The frequency is 0 if there is no clock. */
	uint64_t hz;
	int64_t origin_ns;
	uint8_t from_epoch, has_identity, identity[16];
} __attribute__((packed));

struct dsu_ctf_stream_facts {
	/* The file is the reader's number for the first one. */
	uint64_t file, class, id;
	struct dsu_ctf_clock clock;
} __attribute__((packed));

struct dsu_ctf_place {
	uint64_t cpu, generation;
} __attribute__((packed));

/* Either may be DSU_CTF_UNKNOWN. */
struct dsu_ctf_loss {
	uint64_t count, until;
} __attribute__((packed));

/*
 * This says whether a record's message is to be copied, and with which values. For a packet's
 * beginning, the loss and the lost packets are those before it that Babeltrace has not told.
 */
struct dsu_ctf_verdict {
	uint64_t time;
	struct dsu_ctf_loss loss;
	uint32_t keep, lost_packets;
};

/*
 * A type is its kind, its size in bytes, whether it is shown in hex, and a count. That many labels
 * follow a number, each a text, the lowest and the highest value. That many parts follow any other
 * kind, each a name and a type.
 */
enum dsu_ctf_kind {
	DSU_CTF_ABSENT,
	DSU_CTF_BOOL,
	DSU_CTF_UNSIGNED,
	/* Its value is folded, so that it is short if it is near zero. */
	DSU_CTF_SIGNED,
	/* Its value is the bits of a double. */
	DSU_CTF_REAL,
	DSU_CTF_STRING,
	DSU_CTF_STRUCT,
	/* Its value begins with its length. */
	DSU_CTF_ARRAY,
	/* Its value begins with the index of the part that it holds. */
	DSU_CTF_VARIANT,
};

/* All zeroes is an empty one. After a failure, it takes nothing more. */
struct dsu_ctf_buffer {
	dsu_bytes bytes;
	bool failed;
};

/* This makes room for @size more bytes, without counting them. NULL says that memory is short. */
static inline uint8_t *dsu_ctf_room(struct dsu_ctf_buffer *out, size_t size)
{
	if (unlikely(out->bytes.capacity - out->bytes.count <= size)) {
		out->failed = out->failed || !dsu_vector_extend(&out->bytes, size + 1);
		if (out->failed)
			return NULL;
		out->bytes.count -= size + 1;
	}
	return out->bytes.items + out->bytes.count;
}

static inline void dsu_ctf_put(struct dsu_ctf_buffer *out, const void *data, size_t size)
{
	uint8_t *at = dsu_ctf_room(out, size);

	if (at && size) {
		memcpy(at, data, size);
		out->bytes.count += size;
	}
}

static inline void dsu_ctf_put_text(struct dsu_ctf_buffer *out, const char *text)
{
	dsu_ctf_put(out, text, strlen(text) + 1);
}

/* A number below this is one byte. Any other is a byte that gives its length, and then its bytes. */
#define DSU_CTF_SHORT_NUMBERS 248

static inline void dsu_ctf_put_number(struct dsu_ctf_buffer *out, uint64_t number)
{
	uint8_t *at = dsu_ctf_room(out, 1 + sizeof(number));
	unsigned int length = 0;

	if (unlikely(!at))
		return;
	if (number < DSU_CTF_SHORT_NUMBERS) {
		*at = number;
	} else {
		length = sizeof(number) - __builtin_clzll(number) / 8;
		*at = DSU_CTF_SHORT_NUMBERS - 1 + length;
		memcpy(at + 1, &number, sizeof(number));
	}
	out->bytes.count += 1 + length;
}

/* So many bytes can be read behind whatever a cursor reads. */
#define DSU_CTF_SLACK 8

/* Beyond the end it gives zeroes and empty texts, and fails. */
struct dsu_ctf_cursor {
	const uint8_t *at, *end;
	bool failed;
};

static inline struct dsu_ctf_cursor dsu_ctf_cursor_on(const void *data, size_t size)
{
	return (struct dsu_ctf_cursor){ .at = data, .end = (const uint8_t *)data + size };
}

/* It gives NULL if fewer than @size bytes are left. */
static inline const void *dsu_ctf_take(struct dsu_ctf_cursor *in, uint64_t size)
{
	const uint8_t *start = in->at;

	if (unlikely(size > (size_t)(in->end - start))) {
		in->failed = true;
		in->at = in->end;
		return NULL;
	}
	in->at += size;
	return start;
}

static inline const char *dsu_ctf_take_text(struct dsu_ctf_cursor *in)
{
	return dsu_ctf_take(in, strnlen((const char *)in->at, in->end - in->at) + 1) ?: "";
}

static inline uint64_t dsu_ctf_take_number(struct dsu_ctf_cursor *in)
{
	const uint8_t *at = dsu_ctf_take(in, 1);
	unsigned int length;

	if (unlikely(!at))
		return 0;
	if (*at < DSU_CTF_SHORT_NUMBERS)
		return *at;
	length = *at - (DSU_CTF_SHORT_NUMBERS - 1);
	return dsu_ctf_take(in, length) ? dsu_load64(at + 1) & ~0ULL >> (64 - 8 * length) : 0;
}

/* It gives NULL after the last. */
static inline const struct dsu_ctf_record *dsu_ctf_take_record(struct dsu_ctf_cursor *in)
{
	const struct dsu_ctf_record *record = in->at == in->end ? NULL :
								  dsu_ctf_take(in, sizeof(*record));

	return record && dsu_ctf_take(in, record->size) ? record : NULL;
}

static inline void dsu_ctf_put_record(struct dsu_ctf_buffer *out, uint32_t kind, uint64_t time,
				      const void *data, uint32_t size)
{
	dsu_ctf_put(out, &(struct dsu_ctf_record){ .time = time, .size = size, .kind = kind },
		    sizeof(struct dsu_ctf_record));
	dsu_ctf_put(out, data, size);
}

#endif
