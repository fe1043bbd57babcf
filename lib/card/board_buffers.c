// SPDX-License-Identifier: MIT
/* Reading the cores' buffers in a board's memory, while the firmware writes them. */
#include "card/board_memory.h"

/* Losses that no anchor tells of are looked at so often. */
#define LOSSES_PERIOD_MS 100

bool dsu_memory_has_restarted(const struct dsu_board_cluster *cluster)
{
	return !cluster->board->post_mortem &&
	       (dsu_window_get(&cluster->header->host.session) != cluster->session ||
		dsu_window_get(&cluster->header->board.info.magic) != DSU__SOFT_MAGIC);
}

static bool overwrites(const struct dsu_board_cluster *cluster)
{
	return cluster->info.flags & DSU__SOFT_COUNTS;
}

static void go_to_buffer(struct dsu_board_stream *stream, uint32_t buffer)
{
	bool has_head = stream->cluster->info.flags & DSU__SOFT_SENDS;

	stream->buffer = buffer;
	stream->words_read = has_head ? sizeof(struct dsu__soft_frame) / 4 : 0;
	stream->is_spoiled = false;
}

/*
 * Copy the whole records from the stream's place on, and give their words. The tags are walked
 * first: a thread's record may change until another follows it.
 */
static size_t copy_records(const struct dsu_board_stream *stream, bool is_final)
{
	const struct dsu_board_cluster *cluster = stream->cluster;
	uint32_t *to = cluster->board->scratch;
	size_t size = cluster->info.buffer_size / 4, room = size - stream->words_read;
	size_t count = 0, last = 0;
	const uint32_t *from =
		(const uint32_t *)dsu_cluster_core(cluster, cluster->info.cores) +
		stream->words_read +
		(stream->core * DSU__SOFT_BUFFERS + stream->buffer % DSU__SOFT_BUFFERS) * size;

	while (count < room && (to[count] = dsu_window_get(from + count))) {
		last = count;
		count += MIN(dsu_soft_record_words(to[count]), room - count);
	}
	if (count && !is_final && to[last] == DSU__TAG_THREAD)
		count = last;
	for (size_t at = 0, words; at < count; at += words) {
		words = MIN(dsu_soft_record_words(to[at]), count - at);
		dsu_window_read(to + at + 1, from + at + 1, 4 * (words - 1));
	}
	return count;
}

static void report_damage(struct dsu_board_stream *stream, size_t size)
{
	dsu_board_take_garbage(stream->cluster->board, MAX(size, sizeof(uint32_t)));
	stream->has_gap = stream->is_spoiled = true;
	stream->joins_late = false;
}

/* Gives whether the buffer is closed, and done with. */
static bool read_buffer(struct dsu_board_stream *stream, uint32_t opened, bool unseen)
{
	struct dsu_board_cluster *cluster = stream->cluster;
	const struct dsu__soft_core *shared = dsu_cluster_core(cluster, stream->core);
	uint32_t length =
		dsu_window_get(&shared->board.lengths[stream->buffer % DSU__SOFT_BUFFERS]);
	bool is_closed = length || stream->buffer + 1 != opened;
	bool is_oldest = overwrites(cluster) && opened - stream->buffer == DSU__SOFT_BUFFERS;
	size_t count = stream->is_spoiled ? 0 : copy_records(stream, is_closed);

	/* The copy is done before the look at what would have spoiled it. */
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	if (dsu_memory_has_restarted(cluster))
		return false;
	if (overwrites(cluster) &&
	    ((is_oldest && !length) ||
	     dsu_window_get(&shared->board.lengths[stream->buffer % DSU__SOFT_BUFFERS]) < length ||
	     dsu_window_get(&shared->board.opened) - stream->buffer > DSU__SOFT_BUFFERS)) {
		/* The next anchor tells how many events were overwritten. */
		cluster->board->losses.was_full |= !stream->joins_late;
		stream->has_gap = true;
		return true;
	}
	if (stream->is_spoiled)
		return is_closed;
	if (is_closed && 4 * (stream->words_read + count) != length)
		report_damage(stream, 4 * count);
	else if (!dsu_board_take_records(stream, cluster->board->scratch, count, unseen))
		stream->is_spoiled = true;
	stream->words_read += count;
	return is_closed;
}

static void drain_core(struct dsu_board_stream *stream, bool unseen)
{
	struct dsu_board_cluster *cluster = stream->cluster;
	struct dsu__soft_core *shared = dsu_cluster_core(cluster, stream->core);
	uint32_t opened = dsu_window_get(&shared->board.opened), first = stream->buffer;

	if (opened - stream->buffer > DSU__SOFT_BUFFERS) {
		bool is_possible = overwrites(cluster) &&
				   (stream->joins_late || opened - stream->buffer <= INT32_MAX);

		if (dsu_memory_has_restarted(cluster))
			return;
		if (!is_possible)
			report_damage(stream, 0);
		cluster->board->losses.was_full |= is_possible && !stream->joins_late;
		stream->has_gap = true;
		go_to_buffer(stream, is_possible ? opened - DSU__SOFT_BUFFERS : opened);
	}
	while (stream->buffer != opened && read_buffer(stream, opened, unseen))
		go_to_buffer(stream, stream->buffer + 1);
	if (stream->buffer != first && !dsu_memory_has_restarted(cluster))
		dsu_window_put(dsu_cluster_window(cluster), &shared->host.released, stream->buffer);
}

static void drain_cluster(struct dsu_board_cluster *cluster)
{
	for (uint32_t core = 0;
	     cluster->is_present && cluster->generation && core < cluster->info.cores; core++)
		drain_core(&cluster->streams[core], false);
}

void dsu_memory_drain(struct dsu_board *board)
{
	dsu_for_each_cluster(cluster, board) drain_cluster(cluster);
}

/* Gives a copy of both tables, with *@each slots a core, or NULL if the memory has none. */
static struct dsu__soft_name *copy_names(const struct dsu_board_cluster *cluster, uint32_t *each)
{
	const struct dsu__soft_core *shared = dsu_cluster_core(cluster, 0);
	const struct dsu_window *window = dsu_cluster_window(cluster);
	struct dsu__soft_name *copy;
	uint64_t at, size;

	*each = dsu_window_get(&shared->board.names);
	dsu_window_read(&at, shared->board.names_address, sizeof(at));
	at -= cluster->window_address;
	size = (uint64_t)*each * cluster->info.cores * sizeof(*copy);
	if (!size || *each > DSU__SOFT_NAMES_MAX || at % 4 || !dsu_window_holds(window, at, size))
		return NULL;
	copy = calloc(1, size);
	cluster->board->out_of_memory |= !copy;
	if (copy)
		dsu_window_read(copy, window->bytes + at, size);
	return copy;
}

/*
 * The table is newer than the moment from which the trace is whole. So the events up to its reading
 * are taken first: of all that they do not mention, it says what held at that moment too.
 */
static void take_names(struct dsu_board_cluster *cluster)
{
	struct dsu_board_moment since = cluster->names.since;
	__autofree struct dsu__soft_name *slots = NULL;
	struct dsu_board_tables tables = { 0 };
	uint32_t each;

	cluster->names.doubt = DSU_NAMES_TOLD;
	for (unsigned int i = 0; i < DSU_HOOKS_REPEATED; i++) {
		const struct dsu_tracepoint *tp = cluster->names.hooks.tracepoints[i];

		tables.hooks_on |= (unsigned int)(tp && dsu_memory_is_enabled(cluster, tp)) << i;
	}
	if (!tables.hooks_on)
		return;
	slots = copy_names(cluster, &each);
	dsu_window_read(tables.lost, dsu_cluster_core(cluster, 0)->board.names_lost,
			sizeof(tables.lost));
	drain_cluster(cluster);
	if (dsu_memory_has_restarted(cluster))
		return;
	dsu_board_names_announce_full(cluster, &tables, since);
	if (!slots)
		return;
	for (uint32_t i = 0; i < each * cluster->info.cores; i++)
		dsu_board_names_take(cluster, &slots[i], &tables, since);
	dsu_board_names_end_others(cluster, &tables, since);
}

/* What a recorder has had is still there, and a post-mortem wants it too. */
static uint32_t first_of_dump(struct dsu_board_stream *stream, const struct dsu__soft_core *shared)
{
	uint32_t opened = dsu_window_get(&shared->board.opened);

	for (uint32_t unused = opened; unused < DSU__SOFT_BUFFERS; unused++) {
		if (dsu_window_get(&shared->board.lengths[unused]))
			report_damage(stream, 0);
	}
	return opened - MIN(opened, DSU__SOFT_BUFFERS);
}

void dsu_memory_attach(struct dsu_board_cluster *cluster)
{
	const struct dsu_window *window = dsu_cluster_window(cluster);
	struct dsu__soft_header *header = cluster->header;
	struct dsu_board *board = cluster->board;
	/* The first recorder gets the boot's events. To a later one they are stale. */
	bool stale = dsu_window_get(&header->host.session) && !board->post_mortem;

	cluster->session = (uint32_t)dsu_now_ns() | 1;
	dsu_window_put(window, &header->host.session, cluster->session);
	dsu_window_put(window, &header->host.recorder,
		       board->lossy ? DSU__RECORDER_LOSSY : DSU__RECORDER_BLOCKING);
	cluster->unprivileged = stale ? dsu_window_get(&header->board.unprivileged) : 0;
	for (uint32_t core = 0; cluster->generation && core < cluster->info.cores; core++) {
		const struct dsu__soft_core *shared = dsu_cluster_core(cluster, core);
		struct dsu_board_stream *stream = &cluster->streams[core];
		uint32_t dropped = dsu_window_get(&shared->board.dropped);

		stream->joins_late = (stale || !cluster->was_awaited) &&
				     dsu_window_get(&shared->board.opened);
		go_to_buffer(stream, board->post_mortem ? first_of_dump(stream, shared) :
							  dsu_window_get(&shared->host.released));
		if (stale) {
			stream->dropped = dropped;
			drain_core(stream, true);
		} else if (!cluster->was_awaited && !board->post_mortem) {
			/* In a dump they are lost, since it is its end that they are missing from. */
			stream->dropped_unseen = dropped;
		}
	}
	if (stale && dsu_window_get(&header->board.exited))
		dsu_board_remark(board, "its firmware has called dsu_soft_exit() already");
	dsu_memory_learn_flags(cluster);
}

/* No anchor follows these. */
static void take_last_losses(struct dsu_board_cluster *cluster)
{
	for (uint32_t core = 0; core < cluster->info.cores; core++) {
		struct dsu_board_stream *stream = &cluster->streams[core];

		if (stream->has_gap)
			dsu_board_take_loss(stream, 0);
		dsu_board_take_drops(
			stream, dsu_window_get(&dsu_cluster_core(cluster, core)->board.dropped));
	}
}

static void collect_from(struct dsu_board_cluster *cluster, bool last, bool losses_are_due)
{
	const struct dsu_window *window = dsu_cluster_window(cluster);
	struct dsu__soft_header *header = cluster->header;
	/* These come before the records, so that none that came before them is left behind. */
	bool exited = dsu_window_get(&header->board.exited);
	int32_t exit_status = (int32_t)dsu_window_get(&header->board.exit_status);
	uint32_t unprivileged = dsu_window_get(&header->board.unprivileged);

	if (dsu_memory_has_restarted(cluster)) {
		dsu_cluster_lose_firmware(cluster);
		return;
	}
	dsu_cluster_apply_patterns(cluster);
	dsu_window_put(window, &header->host.started, 1);
	dsu_memory_follow_switches(cluster);
	drain_cluster(cluster);
	if (cluster->names.doubt == DSU_NAMES_DUE ||
	    (cluster->names.doubt == DSU_NAMES_DUE_SOON && (last || losses_are_due)))
		take_names(cluster);
	if (cluster->generation && (last || losses_are_due))
		dsu_board_take_unprivileged(cluster->streams, unprivileged);
	if (cluster->generation && last && !dsu_memory_has_restarted(cluster))
		take_last_losses(cluster);
	if (last)
		dsu_window_put(window, &header->host.recorder, DSU__RECORDER_NONE);
	cluster->exit_status = exit_status;
	if (exited || cluster->board->post_mortem)
		dsu_cluster_set_state(cluster, cluster->board->post_mortem ? DSU_CLUSTER_STOPPED :
									     DSU_CLUSTER_EXITED);
}

struct dsu_error *dsu_memory_collect(struct dsu_board *board, bool last)
{
	struct dsu_memory_board *self = dsu_memory_board_of(board);
	bool losses_are_due = dsu_now_ns() >= self->losses_due, has_room = false;

	if (losses_are_due)
		self->losses_due = dsu_deadline(LOSSES_PERIOD_MS);
	dsu_for_each_cluster(cluster, board) has_room |= !cluster->is_present;
	if (has_room && !board->post_mortem)
		DSU_TRY(dsu_board_find_more(board, last));
	dsu_for_each_cluster(cluster, board)
	{
		if (cluster->is_present)
			collect_from(cluster, last, losses_are_due);
	}
	return NULL;
}
