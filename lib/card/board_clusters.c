// SPDX-License-Identifier: MIT
/* Giving each firmware that is found on a board a cluster of the card. */
#include "card/board_private.h"

#include "base/topology.h"

/* What the counter's rate may be off by. */
#define RATE_TOLERANCE 0.01

struct dsu_card_info dsu_board_card(unsigned int clusters, unsigned int cores, uint32_t hz)
{
	return (struct dsu_card_info){
		.magic = DSU_CARD_MAGIC,
		.version = DSU_CARD_VERSION,
		.capabilities = DSU_CAP_CORE_STREAMS,
		.clusters = clusters,
		.cores = cores,
		/* Which addresses can be reached is the link's business. */
		.memory_size = UINT64_MAX,
		.hz = hz,
		.hz_min = (uint64_t)(hz * (1 - RATE_TOLERANCE)),
		.hz_max = (uint64_t)(hz * (1 + RATE_TOLERANCE)),
	};
}

bool dsu_board_info_valid(const struct dsu__soft_info *info)
{
	struct dsu_card_info card = dsu_board_card(1, info->cores, info->hz);

	return info->version == DSU__SOFT_VERSION && dsu_card_info_valid(&card) &&
	       info->cores - 1U < DSU__SOFT_CORES_MAX && info->counter_bits - 16U <= 16 &&
	       info->buffer_size <= DSU__SOFT_BUFFER_MAX && !(info->buffer_size % DSU__SOFT_LINE) &&
	       (!info->buffer_size || info->buffer_size >= DSU__SOFT_BUFFER_MIN);
}

static struct dsu_error *other_version(const struct dsu_board *board, unsigned int version)
{
	return dsu_fail(DSU_ERROR_PROTOCOL,
			"%s: its firmware has version %u of the board interface, and this release "
			"speaks version %d; rebuild the firmware with this release's kit",
			board->link.path, version, DSU__SOFT_VERSION);
}

struct dsu_error *dsu_board_absence(const struct dsu_link *link)
{
	struct dsu_board *board = dsu_board_of((struct dsu_link *)link);

	return board->ops->absence(board);
}

/* These clusters are kept for the ELF files, in their order, so that their numbers are the user's. */
static size_t reserved_clusters(struct dsu_board *board)
{
	return board->is_one_of_many || !board->ops->is_memory ?
		       0 :
		       MIN(board->named_images, DSU_MAX_CLUSTERS);
}

static struct dsu_board_cluster *choose_cluster(struct dsu_board *board,
						const struct dsu_board_sighting *seen,
						uint32_t *generation)
{
	size_t limit = board->link.absent ? DSU_MAX_CLUSTERS : board->link.card.clusters;
	size_t reserved = MIN(reserved_clusters(board), limit);
	size_t wish = seen->header ? dsu_window_get(&seen->header->host.cluster) - 1U : limit;
	struct dsu_board_cluster *clusters = board->clusters;

	for (size_t i = 0; i < limit; i++) {
		if (clusters[i].is_present || !clusters[i].state ||
		    clusters[i].header != seen->header ||
		    clusters[i].info.image_id != seen->info.image_id)
			continue;
		*generation = clusters[i].generation;
		return &clusters[i];
	}
	/* The number that was left there holds while a recorder runs, or if no ELF file is named. */
	if (wish < limit && !clusters[wish].is_present &&
	    (!board->named_images ||
	     (!board->is_recorded && dsu_window_get(&seen->header->host.recorder))))
		return &clusters[wish];
	for (size_t i = 0; i < reserved && *generation; i++) {
		if (clusters[i].is_present ||
		    !dsu_board_image_runs(&board->images.items[i], &seen->info))
			continue;
		*generation = i + 1;
		return &clusters[i];
	}
	for (size_t i = reserved; i < limit; i++) {
		if (!clusters[i].is_present)
			return &clusters[i];
	}
	return NULL;
}

/* Both the first field and that at @index must have this @size. */
static const struct dsu_tracepoint *find_hook(const struct dsu_catalog *catalog, const char *name,
					      unsigned int index, unsigned int size)
{
	const struct dsu_tracepoint *tp = dsu_catalog_find_name(catalog, name);
	bool fits = tp && tp->size > 0 && tp->field_count > index && tp->fields[0].size == size &&
		    tp->fields[index].size == size;

	return fits ? tp : NULL;
}

static struct dsu_error *bind_image(struct dsu_board_cluster *cluster)
{
	const struct dsu_catalog *catalog = dsu_cluster_catalog(cluster);

	free(cluster->flags);
	cluster->flags = NULL;
	if (!catalog)
		return NULL;
	dsu_cluster_image(cluster)->has_run = true;
	cluster->bias = dsu_load64(cluster->info.origin) - catalog->kit.origin;
	cluster->switch_tracepoint = find_hook(catalog, "os:context_switch", 1, sizeof(uint32_t));
	cluster->sample_tracepoint = find_hook(catalog, DSU_SOFT_SAMPLE, 0, sizeof(uint64_t));
	dsu_hooks_bind(&cluster->names.hooks, catalog);
	cluster->flags = calloc(catalog->tracepoints.count + 1, 1);
	cluster->is_present = cluster->flags != NULL;
	return cluster->flags ? NULL : dsu_no_memory();
}

static struct dsu_error *settle(struct dsu_board_cluster *cluster,
				const struct dsu_board_sighting *seen, uint32_t generation)
{
	struct dsu_board *board = cluster->board;
	const struct dsu_card_info *card = &board->link.card;

	if (!board->link.absent &&
	    (seen->info.cores > card->cores || (card->clusters == 1 && seen->info.hz != card->hz)))
		return dsu_fail(
			DSU_ERROR_GONE,
			"%s: it restarted with other cores or another clock; record it anew",
			board->link.path);
	/* What ran at this place before has been replaced, and is no longer waited for. */
	dsu_for_each_cluster(other, board)
	{
		if (!other->is_present && other->state && other->header == seen->header)
			dsu_cluster_set_state(other, DSU_CLUSTER_STOPPED);
	}
	cluster->info = seen->info;
	cluster->header = seen->header;
	cluster->window_address = seen->window_address;
	cluster->generation = generation;
	cluster->exit_status = 0;
	cluster->is_present = true;
	cluster->has_patterns = false;
	cluster->was_awaited = board->was_absent || board->is_tracing;
	DSU_TRY(bind_image(cluster));
	dsu_cluster_set_state(cluster, DSU_CLUSTER_RUNNING);
	if (board->ops->leave_note)
		board->ops->leave_note(cluster);
	if (board->is_tracing && !board->finished)
		dsu_cluster_begin_streams(cluster);
	return NULL;
}

static void note_stranger(struct dsu_board *board, const struct dsu_board_sighting *seen)
{
	for (size_t i = 0; i < board->stranger_count; i++) {
		if (board->strangers[i].offset == seen->offset &&
		    board->strangers[i].info.image_id == seen->info.image_id)
			return;
	}
	if (board->stranger_count < ARRAY_SIZE(board->strangers))
		board->strangers[board->stranger_count++] =
			(struct dsu_board_stranger){ seen->info, seen->offset };
}

struct dsu_error *dsu_board_admit(struct dsu_board *board, const struct dsu_board_sighting *seen)
{
	const struct dsu__soft_info *info = &seen->info;
	struct dsu_board_cluster *cluster;
	uint32_t generation = 0;

	if (info->version != DSU__SOFT_VERSION)
		return other_version(board, info->version);
	if (!dsu_board_info_valid(info))
		return dsu_fail(
			DSU_ERROR_PROTOCOL,
			"%s: its soft DSU (%u cores at %u Hz, buffers of %u bytes) is out of "
			"range; the counter needs at least 17 kHz",
			board->link.path, info->cores, info->hz, info->buffer_size);
	for (size_t i = 0; info->buffer_size && !generation && i < board->images.count; i++)
		generation = dsu_board_image_runs(&board->images.items[i], info) ? i + 1 : 0;
	if (info->buffer_size && !generation) {
		note_stranger(board, seen);
		return NULL;
	}
	cluster = choose_cluster(board, seen, &generation);
	if (generation)
		DSU_TRY(dsu_board_check_image(&board->images.items[generation - 1], info));
	board->is_overfull |= !cluster;
	return cluster ? settle(cluster, seen, generation) : NULL;
}

void dsu_cluster_lose_firmware(struct dsu_board_cluster *cluster)
{
	dsu_cluster_close_blocks(cluster);
	cluster->epoch_base = cluster->last_epoch + 1;
	cluster->latest = (struct dsu_clock_sample){ 0 };
	cluster->is_present = false;
	cluster->board->losses.has_uncounted = true;
}

/* A capture has one shape, so it leaves room for all that the ELF files may bring. */
static struct dsu_error *shape_card(struct dsu_board *board)
{
	unsigned int clusters = reserved_clusters(board), cores = 0;
	bool is_clock_only = true;

	for (size_t i = 0; i < ARRAY_SIZE(board->clusters); i++) {
		const struct dsu_board_cluster *cluster = &board->clusters[i];

		if (!cluster->is_present)
			continue;
		clusters = MAX(clusters, i + 1);
		cores = MAX(cores, cluster->info.cores);
		is_clock_only &= !cluster->generation;
	}
	if (!cores)
		return NULL;
	for (size_t i = 0; i < board->named_images && !board->is_one_of_many; i++)
		cores = MAX(cores, MIN(board->images.items[i].image->catalog->kit.cores,
				       DSU__SOFT_CORES_MAX));
	if (clusters * (cores + 1) > DSU_BOARD_STREAMS_MAX)
		return dsu_fail(DSU_ERROR_TOO_LARGE,
				"%s: %u clusters of %u cores are too many for one card; give each "
				"half of the memory its own -d",
				board->link.path, clusters, cores);
	/* Clusters may count at different rates, so the card then counts in nanoseconds. */
	board->link.card = dsu_board_card(clusters, cores,
					  clusters > 1 ? NSEC_PER_SEC : board->clusters->info.hz);
	board->link.card.capabilities |= is_clock_only && clusters == 1 ? DSU_CAP_CLOCK_ONLY : 0;
	board->link.absent = false;
	return NULL;
}

static const struct dsu_board_image *unused_image(const struct dsu_board *board)
{
	for (size_t i = 0; i < board->named_images && !board->is_one_of_many; i++) {
		if (!board->images.items[i].has_run)
			return &board->images.items[i];
	}
	return NULL;
}

static bool has_firmware(const struct dsu_board *board)
{
	for (size_t i = 0; i < ARRAY_SIZE(board->clusters); i++) {
		if (board->clusters[i].is_present)
			return true;
	}
	return false;
}

/* Other firmware may share the memory. But if an ELF file is left over, that file is stale. */
static struct dsu_error *judge_left_out(struct dsu_board *board)
{
	bool is_wanted = !has_firmware(board) || unused_image(board);

	if (board->stranger_count && is_wanted)
		return dsu_board_mismatch(board, &board->strangers->info);
	if (board->has_old_firmware && is_wanted)
		return other_version(board, 1);
	if (board->is_overfull)
		return dsu_fail(
			DSU_ERROR_TOO_LARGE,
			"%s: firmware ran there for which no cluster was left. A card has at "
			"most %d; for firmware that starts late, give an --elf for each copy",
			board->link.path, DSU_MAX_CLUSTERS);
	for (size_t i = 0; i < board->stranger_count; i++)
		dsu_board_remark(
			board,
			"the firmware whose soft DSU is at the offset %#llx is left out; to "
			"record it, add its --elf",
			(unsigned long long)board->strangers[i].offset);
	return NULL;
}

struct dsu_error *dsu_board_look(struct dsu_link *link)
{
	struct dsu_board *board = dsu_board_of(link);
	struct dsu_error *err;

	if (!link->absent)
		return NULL;
	/* An earlier look may have failed for want of an ELF file that has been named since. */
	for (size_t i = 0; i < ARRAY_SIZE(board->clusters); i++)
		board->clusters[i].is_present = false;
	board->stranger_count = 0;
	err = board->ops->find(board, true) ?: judge_left_out(board) ?: shape_card(board);
	board->was_absent = link->absent;
	return err;
}

struct dsu_error *dsu_board_find_more(struct dsu_board *board, bool is_thorough)
{
	size_t known = board->stranger_count;

	DSU_TRY(board->ops->find(board, is_thorough));
	if (has_firmware(board) || board->stranger_count == known)
		return NULL;
	return dsu_board_mismatch(board, &board->strangers[known].info);
}

struct dsu_error *dsu_board_expect(struct dsu_link *link, unsigned int how)
{
	struct dsu_board *board = dsu_board_of(link);

	board->is_recorded = true;
	board->post_mortem = how & DSU_BOARD_POST_MORTEM && board->ops->is_memory;
	board->is_one_of_many = how & DSU_BOARD_ONE_OF_MANY;
	DSU_TRY(board->ops->claim(board));
	DSU_TRY(dsu_board_look(link));
	return board->post_mortem && link->absent ? dsu_board_absence(link) : NULL;
}

bool dsu_board_blocks(struct dsu_link *link)
{
	struct dsu_board *board = dsu_board_of(link);
	bool waits = false;

	dsu_for_each_cluster(cluster, board)
		waits |= cluster->is_present && cluster->info.flags & DSU__SOFT_WAITS;
	return waits && !board->lossy;
}

struct dsu_error *dsu_board_conclude(struct dsu_link *link)
{
	struct dsu_board *board = dsu_board_of(link);
	const struct dsu_board_image *unused;

	if (link->absent || board->failure)
		return NULL;
	if (board->ops->is_memory)
		DSU_TRY(board->ops->find(board, true));
	DSU_TRY(judge_left_out(board));
	unused = unused_image(board);
	if (unused)
		dsu_board_remark(board, "%s did not run there", unused->image->name);
	return NULL;
}
