/* SPDX-License-Identifier: MIT */
/*
 * Private to dsutrace: what the soft DSU and the host share, as docs/board-interface.md describes
 * it. All is little-endian words. Each cache line has one writer, apart from the start.
 */
#ifndef DSUTRACE_SOFT_LAYOUT_H
#define DSUTRACE_SOFT_LAYOUT_H

#include <stdint.h>

#define DSU__SOFT_MAGIC 0x53555344 /* "DSUS" */
#define DSU__FRAME_MAGIC 0x46555344 /* "DSUF" */
#define DSU__SOFT_VERSION 2

#define DSU__SOFT_LINE 64
#define DSU__SOFT_CORES_MAX 64
#define DSU__SOFT_BUFFERS 8 /* of each core */
#define DSU__SOFT_BUFFER_MIN 256
#define DSU__SOFT_BUFFER_MAX (1024 * 1024)

/* A record is a tag, the counter, and the fields. A word without this bit follows the last. */
#define DSU__TAG_PRESENT 0x80000000
/* The tags from here on are not those of events. */
#define DSU__TAG_CONTROL 0xffff0000
#define DSU__TAG_ANCHOR (0xfffff000 | (sizeof(struct dsu__soft_anchor) - 8))
#define DSU__TAG_NOTE (0xffffe000 | (sizeof(struct dsu__soft_note) - 8))
#define DSU__TAG_REPEAT (0xffffc000 | (sizeof(struct dsu__soft_repeat) - 8))
/* This record has a thread's id in the place of the counter. While it is the last, that may change. */
#define DSU__TAG_THREAD 0xffffd000

/*
 * Among the fields, a string is 16 bits: its length times 4, plus its offset in its first word.
 * After the fields come the aligned words that hold each string.
 */
#define DSU__STRING_BYTES_MAX 259
#define DSU__STRING_WORDS(measure) ((((measure) >> 2) + ((measure)&3) + 3) / 4)

/* One begins each buffer, and comes again when the records cannot tell what has changed. */
struct dsu__soft_anchor {
	uint32_t tag, counter;
	uint32_t time[2]; /* core 0's clock, which does not wrap, at that reading */
	uint32_t epoch, thread;
	uint32_t dropped; /* by this core, so far */
	uint32_t stalled; /* ticks that it has just waited for a buffer */
	uint32_t events; /* that this core has written so far, with DSU__SOFT_COUNTS */
	uint32_t unprivileged; /* events that all cores have lost so far for that reason */
};

#define DSU__SOFT_NAME_WORDS 7
#define DSU__SOFT_NAMES_MAX 2048 /* slots of each core, in both tables */

enum dsu__slot_state {
	DSU__SLOT_THREAD = 1,
	DSU__SLOT_OBJECT = 2,
	DSU__SLOT_IRQ = 4,
	DSU__SLOT_TAKEN = 7,
	/* A search goes on past such a slot, and may end at one that has never been used. */
	DSU__SLOT_FREED = 8,
	DSU__SLOT_HAS_VALUES = 16,
	DSU__SLOT_LOWER_RUNS_FIRST = 32,
};

/* This is a slot of the table of threads, or of that of objects and interrupts. */
struct dsu__soft_name {
	uint32_t state;
	uint32_t id[2]; /* for thread 0, the second word is its core */
	uint32_t values[2]; /* a priority and its base, or a kind and a capacity */
	uint32_t text[DSU__SOFT_NAME_WORDS]; /* it was cut if it fills them */
};

/* These are the hooks that fill the slots. */
enum dsu__kept_hook {
	DSU__KEPT_THREAD_NAME,
	DSU__KEPT_THREAD_PRIORITY,
	DSU__KEPT_OBJECT_NAME,
	DSU__KEPT_OBJECT_CREATE,
	DSU__KEPT_IRQ_NAME,
	DSU__KEPT_HOOKS,
};

/* A table has had no room for an object without a name, or for anything else. */
#define DSU__LOST_UNNAMED 1
#define DSU__LOST_NAMED 2

/* A board that sends frames repeats each slot that is taken in such a record. */
struct dsu__soft_repeat {
	uint32_t tag, counter;
	uint16_t hooks_on; /* a bit for each enum dsu__kept_hook */
	uint8_t lost[2]; /* by each table */
	struct dsu__soft_name slot;
};

enum dsu__soft_flags {
	/* The buffers leave as frames, and begin with room for the head. */
	DSU__SOFT_SENDS = 1,
	DSU__SOFT_COUNTS = 2,
	/* The firmware has a longest wait. */
	DSU__SOFT_WAITS = 4,
};

/* The origin is the word dsu__unprivileged. It shows where the image was loaded. */
struct dsu__soft_info {
	uint32_t magic;
	uint8_t version, counter_bits, cores, flags;
	uint32_t hz;
	uint32_t buffer_size; /* 0 if there is only the clock */
	uint32_t boot; /* likely to differ after a restart */
	uint32_t code; /* its distance from the origin */
	uint32_t image_id; /* dsu__soft_hash() of the code */
	uint32_t code_size;
	uint32_t origin[2];
};

#define DSU__SOFT_LINES(count, name, ...)                         \
	union {                                                   \
		struct {                                          \
			__VA_ARGS__                               \
		} name;                                           \
		uint32_t name##_room[count * DSU__SOFT_LINE / 4]; \
	}

enum dsu__soft_recorder {
	DSU__RECORDER_NONE,
	DSU__RECORDER_LOSSY,
	DSU__RECORDER_BLOCKING,
};

/* clang-format off */
struct dsu__soft_core {
	DSU__SOFT_LINES(1, board,
		uint32_t opened; /* buffers, so far; the last may still be written */
		uint32_t dropped; /* events */
		uint32_t skew; /* its clock is within so many ticks of core 0's */
		uint32_t lengths[DSU__SOFT_BUFFERS]; /* in bytes; 0 while a buffer is open */
		/* Core 0's line has these, once a slot is taken. The two tables have so many slots a core. */
		uint32_t names_address[2], names, names_lost[2];
	);
	DSU__SOFT_LINES(1, host, uint32_t released; /* buffers */);
};

/* A struct dsu__soft_core for each core follows, and then each core's buffers. */
struct dsu__soft_header {
	DSU__SOFT_LINES(1, board,
		struct dsu__soft_info info;
		uint32_t address[2]; /* of this header */
		uint32_t check; /* dsu__soft_hash() of what lies between the magic and this */
		uint32_t exited, exit_status;
		uint32_t unprivileged;
	);
	/* An answer is whole if the ping, written first, equals the pong, written last. */
	DSU__SOFT_LINES(1, clock, uint32_t ping, time[2], epoch, pong;);
	DSU__SOFT_LINES(1, host,
		uint32_t session; /* the recorder's token; a restart clears it */
		uint32_t recorder;
		uint32_t started; /* the recorder has switched what it wants */
		uint32_t ping; /* 0 while nobody asks */
		/* The rest is between the host's processes. */
		uint32_t switches, switches_seen, switch_ns[2];
		uint32_t cluster; /* its number on the card, plus 1 */
		uint32_t probe; /* changed to see whether two places are one memory */
	);
	DSU__SOFT_LINES(4, note, char elf_path[4 * DSU__SOFT_LINE];);
};
/* clang-format on */

/* Without shared memory, the firmware sends each buffer with this head. The CRCs are zlib's. */
struct dsu__soft_frame {
	struct dsu__soft_info info;
	uint32_t size_and_core; /* the bytes of records that follow, times 256, plus the core */
	uint32_t sequence; /* among the core's frames, from 1 */
	uint32_t skew;
	uint32_t sent; /* the low word of the time, just before the frame left */
	uint32_t records_crc, head_crc;
};

/* The host's way to a board that sends frames. */
struct dsu__soft_command {
	uint32_t what; /* DSU__COMMAND_SYNC | operation << 8 | serial number << 16 */
	uint32_t marker; /* for a flag: its marker's offset in the code */
	uint32_t index; /* and which of the marker's bytes it is */
	uint32_t crc;
};

#define DSU__COMMAND_SYNC 0xd5

enum dsu__soft_operation {
	DSU__ASK_TIME,
	DSU__ASK_START,
	/* These give the flag's byte, or DSU__NO_SUCH_FLAG. */
	DSU__ASK_READ,
	DSU__ASK_DISABLE,
	DSU__ASK_ENABLE,
};

#define DSU__NO_SUCH_FLAG 0x100

/* The last record of a frame. It answers the command whose first word it repeats, or is a mark. */
struct dsu__soft_note {
	uint32_t tag, counter;
	uint32_t what, value;
};

enum dsu__soft_mark {
	DSU__MARK_ALIVE,
	/* The core has sent all that it had. */
	DSU__MARK_FLUSHED,
	/* So has every core, and the value is the exit status. */
	DSU__MARK_ENDED,
	/* The same, but another core still holds events. */
	DSU__MARK_ENDED_EARLY,
};

/*
 * Each declaration leaves one of these among the code, so that the image's id covers it. A command
 * can switch only the bytes that a marker names.
 */
struct dsu__soft_marker {
	int32_t flags; /* the distance from here to the first byte */
	uint32_t check; /* that distance, plus DSU__MARKER_MAGIC, plus the number of bytes */
	uint32_t hash; /* of the names and types */
};

/* FNV-1a. */
static inline __attribute__((no_instrument_function)) uint32_t dsu__soft_hash(
	uint32_t hash, const volatile void *bytes, uint32_t size)
{
	for (uint32_t i = 0; i < size; i++)
		hash = (hash ^ ((const volatile uint8_t *)bytes)[i]) * 0x01000193;
	return hash;
}

#define DSU__HASH_START 0x811c9dc5

#endif
