/* SPDX-License-Identifier: MIT */
/* What the files of a board's link share. */
#ifndef DSU_CARD_BOARD_PRIVATE_H
#define DSU_CARD_BOARD_PRIVATE_H

#include <dsutrace/soft/layout.h>
#include "base/packer.h"
#include "base/table.h"
#include "card/board.h"
#include "card/doorbell.h"
#include "catalog/image.h"
#include "catalog/statements.h"

struct dsu_board;
struct dsu_board_cluster;

/* How the board is reached. Those that give an int give 0 or an errno, and may leave link.detail. */
struct dsu_board_ops {
	/* Memory can hold several images at once, and can be read after a crash. */
	bool is_memory;
	/* Take the board for a recorder. */
	struct dsu_error *(*claim)(struct dsu_board *board);
	/* Say why no firmware has been found. */
	struct dsu_error *(*absence)(struct dsu_board *board);
	/* Read the firmware's memory. It is NULL if the host cannot map that. */
	int (*read)(struct dsu_board *board, const struct dsu_dma_args *args);
	/* Pass the firmware that is new to dsu_board_admit(). Unless @is_thorough, it may take several calls. */
	struct dsu_error *(*find)(struct dsu_board *board, bool is_thorough);
	/* The cluster's streams have been reset for its firmware. */
	void (*attach)(struct dsu_board_cluster *cluster);
	/* Hand what is new to the streams. With @last the recording ends. */
	struct dsu_error *(*collect)(struct dsu_board *board, bool last);
	/* The sample has the firmware's own time and epoch. *@skew is that of its worst core, in ticks. */
	int (*sample)(struct dsu_board_cluster *cluster, struct dsu_clock_sample *sample,
		      uint32_t *skew);
	/* Carry out DSU__ASK_READ, DSU__ASK_DISABLE or DSU__ASK_ENABLE. */
	int (*reach_flag)(struct dsu_board_cluster *cluster, const struct dsu_tracepoint *tp,
			  enum dsu__soft_operation operation, bool *enabled);
	/* Carry out changes that are known to name the cluster's sites. */
	int (*switch_sites)(struct dsu_board_cluster *cluster,
			    const struct dsu_site_change *changes, size_t count);
	/* Leave the ELF file's path and the cluster's number for other programs. It may be NULL. */
	void (*leave_note)(const struct dsu_board_cluster *cluster);
	/* Release what the way holds, and free the board. */
	void (*close)(struct dsu_board *board);
};

/* An ELF file that the board may be running. Its generation is its place among them, from 1. */
struct dsu_board_image {
	struct dsu_image *image;
	/* For each tracepoint of the catalogue, this is the marker that names its flag. */
	struct dsu_board_marker {
		uint64_t address;
		uint32_t index;
		bool exists;
	} * markers;
	/* This is the id for the range of code that was last asked about. */
	uint32_t code, code_size, id;
	bool has_run;
};

/* One core's records on their way into blocks, or a cluster's switches. */
struct dsu_board_stream {
	struct dsu_board_cluster *cluster;
	uint8_t core;
	/* These are as of the last record, and valid from the first anchor on. */
	bool anchored;
	uint64_t time;
	uint32_t counter, thread, firmware_epoch;
	uint16_t epoch;
	/* These follow the firmware's counts of the events that it has written and dropped. */
	uint32_t events, dropped;
	/* What is missing before the first anchor came before the recorder, and is not lost. */
	bool joins_late;
	/* So many of the drops that are yet to be reported came before the recorder. */
	uint32_t dropped_unseen;
	/* Records were passed over, so the next one must be an anchor. */
	bool has_gap;
	/* This is the mark or the answer that ended the latest records, if one did. */
	bool has_note;
	struct dsu__soft_note note;

	/* In memory, this is the buffer that is being read; in a stream, the latest frame. */
	uint32_t buffer, words_read, head_crc;
	bool is_spoiled;
	/* The frames from this one up to the next that came were counted as lost. */
	uint32_t first_missing, after_missing;
	/* The core had written so many events at its latest flush. */
	bool has_flushed;
	uint32_t events_at_flush;

	uint64_t packed_time;
	struct dsu_packer packer;
};

/* Firmware that has been found. */
struct dsu_board_sighting {
	struct dsu__soft_info info;
	/* These are for memory. The address is that of the window, as the firmware sees it. */
	struct dsu__soft_header *header;
	uint64_t window_address, offset;
};

/* This is a time in the firmware's ticks, with the card's epoch. */
struct dsu_board_moment {
	uint16_t epoch;
	uint64_t time;
};

/* Whether the trace may lack names that the firmware's table has. */
enum dsu_names_doubt {
	DSU_NAMES_TOLD,
	/* It may, from the next event on. */
	DSU_NAMES_AWAIT_EVENT,
	DSU_NAMES_DUE,
	/* Events were lost. That may go on, so the table is not read each time. */
	DSU_NAMES_DUE_SOON,
};

struct dsu_board_names {
	struct dsu_hooks hooks;
	/* This is what the trace has said of each thread, object and interrupt. */
	struct dsu_table known;
	enum dsu_names_doubt doubt;
	/* No event about a name is missing after this. */
	struct dsu_board_moment since;
	/* Events have been lost, or a hook has been switched on, since the recorder's first event. */
	bool has_missed_events;
	uint32_t told_lost[DSU_KEPT_TABLES];
};

/* This is what holds for all slots of the firmware's tables. */
struct dsu_board_tables {
	/* It has a bit for each enum dsu_hook. */
	unsigned int hooks_on;
	/* Each has DSU__LOST_UNNAMED and DSU__LOST_NAMED, and is 0 if the table has never been full. */
	uint32_t lost[DSU_KEPT_TABLES];
};

/* A place on the card for one firmware at a time. */
struct dsu_board_cluster {
	struct dsu_board *board;
	/* The rest stays as it was while the firmware restarts. */
	bool is_present;
	struct dsu__soft_info info;
	struct dsu__soft_header *header;
	uint64_t window_address;
	uint32_t generation;
	/* The image runs so far from where it was linked. */
	uint64_t bias;
	const struct dsu_tracepoint *switch_tracepoint, *sample_tracepoint;
	struct dsu_board_names names;
	/* For each tracepoint of the catalogue, this is its enum dsu_flag_state as last seen. */
	uint8_t *flags;
	enum dsu_cluster_state state;
	int32_t exit_status;

	/* The recorder was waiting when this firmware started. */
	bool was_awaited;
	bool has_patterns;
	uint32_t session, unprivileged;
	/* A restart takes the firmware's epochs back to 0. */
	uint32_t epoch_base, last_epoch;
	/* This has the firmware's ticks, and the card's epoch. */
	struct dsu_clock_sample latest;
	/* There is one for each core of the card, and then one for the switches. */
	struct dsu_board_stream *streams;
};

enum dsu_flag_state {
	DSU_FLAG_UNKNOWN,
	DSU_FLAG_OFF,
	DSU_FLAG_ON,
};

struct dsu_board {
	struct dsu_link link;
	const struct dsu_board_ops *ops;
	struct dsu_doorbell doorbell;
	bool is_recorded, post_mortem, is_one_of_many, was_absent;

	/* The first so many were named by the user, and the others by the board's memory. */
	DSU_VECTOR(struct dsu_board_image) images;
	size_t named_images;
	struct dsu_board_cluster clusters[DSU_MAX_CLUSTERS];
	bool state_changed;
	/* These are the first few that match no ELF file. */
	struct dsu_board_stranger {
		struct dsu__soft_info info;
		uint64_t offset;
	} strangers[DSU_MAX_CLUSTERS];
	size_t stranger_count;
	bool has_old_firmware, is_overfull;
	DSU_VECTOR(char *) remarks;
	size_t remarks_said;

	/* The rest is the trace. */
	bool is_tracing, lossy, finished, out_of_memory;
	struct dsu_board_losses losses;
	dsu_bytes patterns;
	uint32_t *scratch;
	/* This errno ends it, once the ring has been read. */
	int failure;
	/* This counts the words of records that have come. */
	uint64_t progress;
	dsu_bytes blocks;
	uint8_t *ring;
	uint32_t ring_size, head;
	int timer;
	int64_t flush_due;
};

#define dsu_for_each_cluster(cluster, board)                        \
	for (struct dsu_board_cluster *cluster = (board)->clusters; \
	     cluster < (board)->clusters + (board)->link.card.clusters; cluster++)

static inline struct dsu_board *dsu_board_of(struct dsu_link *link)
{
	return container_of(link, struct dsu_board, link);
}

static inline unsigned int dsu_cluster_number(const struct dsu_board_cluster *cluster)
{
	return cluster - cluster->board->clusters;
}

/* It is NULL for firmware that uses only the clock. */
static inline struct dsu_board_image *dsu_cluster_image(const struct dsu_board_cluster *cluster)
{
	return cluster->generation ? &cluster->board->images.items[cluster->generation - 1] : NULL;
}

static inline const struct dsu_catalog *dsu_cluster_catalog(const struct dsu_board_cluster *cluster)
{
	return cluster->generation ? dsu_cluster_image(cluster)->image->catalog : NULL;
}

/* board.c */
/* Takes @name over. */
void dsu_board_init(struct dsu_board *board, const struct dsu_board_ops *ops, char *name);
/* Leave @err, which may be NULL, for the caller of the request. Gives an errno, or 0. */
int dsu_board_fail(struct dsu_board *board, struct dsu_error *err);
/* The sentence follows the board's name. Each is said once. */
__printf(2, 3) void dsu_board_remark(struct dsu_board *board, const char *format, ...);
void dsu_cluster_set_state(struct dsu_board_cluster *cluster, enum dsu_cluster_state state);

/* board_images.c */
void dsu_board_free_images(struct dsu_board *board);
/* Add the ELF file at @path, unless it is there already, without counting it as named. */
struct dsu_error *dsu_board_recall(struct dsu_board *board, const char *path);
bool dsu_board_image_runs(struct dsu_board_image *image, const struct dsu__soft_info *info);
/* Say why none of the board's images is the one that @info describes. */
__new_error struct dsu_error *dsu_board_mismatch(struct dsu_board *board,
						 const struct dsu__soft_info *info);
/* Refuse an image whose id could be that of one with other declarations. */
struct dsu_error *dsu_board_check_image(struct dsu_board_image *image,
					const struct dsu__soft_info *info);
uint64_t dsu_board_code_address(const struct dsu_image *image, const struct dsu__soft_info *info);

/* board_clusters.c */
bool dsu_board_info_valid(const struct dsu__soft_info *info);
struct dsu_card_info dsu_board_card(unsigned int clusters, unsigned int cores, uint32_t hz);
/* Give it a cluster. Firmware that cannot have one is noted in the board, and is no error yet. */
struct dsu_error *dsu_board_admit(struct dsu_board *board, const struct dsu_board_sighting *seen);
/* Look for firmware while recording. It is an error if all that is there cannot be recorded. */
struct dsu_error *dsu_board_find_more(struct dsu_board *board, bool is_thorough);
/* The firmware has restarted; its trace goes on once it has been admitted again. */
void dsu_cluster_lose_firmware(struct dsu_board_cluster *cluster);

/* board_clock.c */
uint16_t dsu_cluster_epoch(struct dsu_board_cluster *cluster, uint32_t firmware_epoch);
/* From the firmware's ticks to the card's trace clock. */
uint64_t dsu_cluster_card_time(const struct dsu_board_cluster *cluster, uint64_t ticks);
/* On entry, @sample's epoch is the number of the cluster. */
int dsu_board_sample_clock(struct dsu_board *board, struct dsu_clock_sample *sample);

/* board_trace.c */
int dsu_board_start_trace(struct dsu_board *board, const struct dsu_trace_start_args *args);
int dsu_board_sync_trace(struct dsu_board *board, struct dsu_trace_sync_args *args);
void dsu_cluster_begin_streams(struct dsu_board_cluster *cluster);
void dsu_cluster_close_blocks(struct dsu_board_cluster *cluster);
/* The recorder counts it as damage. */
void dsu_board_take_garbage(struct dsu_board *board, size_t size);

/* board_records.c */
/*
 * Take whole records. If any does not add up, none is taken: they are garbage, and it gives false.
 * With @unseen, only their times and counts are followed.
 */
bool dsu_board_take_records(struct dsu_board_stream *stream, const uint32_t *words, size_t count,
			    bool unseen);
/* The core has dropped @total events so far. */
void dsu_board_take_drops(struct dsu_board_stream *stream, uint32_t total);
/* The cluster's unprivileged threads have lost @total events so far. */
void dsu_board_take_unprivileged(struct dsu_board_stream *stream, uint32_t total);
/* A @count of 0 says that it is not known. */
void dsu_board_take_loss(struct dsu_board_stream *stream, uint64_t count);
void dsu_board_take_switch(struct dsu_board_cluster *cluster, uint32_t id, bool enabled,
			   int64_t host_ns);
/* Put a control record in the cluster's own stream. */
void dsu_board_put_note(struct dsu_board_cluster *cluster, struct dsu_board_moment when,
			unsigned int core, const struct dsu_content *content);

static inline size_t dsu_soft_record_words(uint32_t tag)
{
	return dsu_wire_size(tag & DSU_RECORD_PAYLOAD_MAX) / 4;
}

/* board_names.c */
void dsu_board_names_reset(struct dsu_board_cluster *cluster);
/* Events before the stream's present time are missing. */
void dsu_board_names_doubt(const struct dsu_board_stream *stream, enum dsu_names_doubt doubt);
void dsu_board_names_switched_on(struct dsu_board_cluster *cluster,
				 const struct dsu_tracepoint *tp);
/* This is the stream's latest event, which may be a hook's. */
void dsu_board_names_learn(const struct dsu_board_stream *stream, const struct dsu_content *event);
/* Take what a slot of the firmware's tables says, unless the trace has a later event about that. */
void dsu_board_names_take(struct dsu_board_cluster *cluster, const struct dsu__soft_name *slot,
			  const struct dsu_board_tables *tables, struct dsu_board_moment when);
/* After all slots, end the threads and the objects that had none. */
void dsu_board_names_end_others(struct dsu_board_cluster *cluster,
				const struct dsu_board_tables *tables,
				struct dsu_board_moment when);
void dsu_board_names_announce_full(struct dsu_board_cluster *cluster,
				   const struct dsu_board_tables *tables,
				   struct dsu_board_moment when);
void dsu_board_names_take_repeat(struct dsu_board_cluster *cluster,
				 const struct dsu__soft_repeat *repeat,
				 struct dsu_board_moment when);

/* board_switch.c */
int dsu_board_read_flags(struct dsu_board *board, const struct dsu_command *command);
int dsu_board_switch(struct dsu_board *board, const struct dsu_command *command);
/* Enable what the recorder's patterns match, once for each start of the firmware. */
void dsu_cluster_apply_patterns(struct dsu_board_cluster *cluster);
/* Remember the flag's state. The capture hears of a change if @host_ns, its time, is not negative. */
void dsu_cluster_note_flag(struct dsu_board_cluster *cluster, const struct dsu_tracepoint *tp,
			   bool enabled, int64_t host_ns);

#endif
