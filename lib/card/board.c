// SPDX-License-Identifier: MIT
/* A board as a link: the requests that it takes. */
#include "card/board_private.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include "base/file.h"
#include "base/topology.h"

/* What the counter's rate may be off by. */
#define RATE_TOLERANCE 0.01

int dsu_board_fail(struct dsu_board *board, struct dsu_error *err)
{
	if (!err)
		return 0;
	dsu_error_free(board->link.detail);
	board->link.detail = err;
	return EIO;
}

static struct dsu_card_info card_for(const struct dsu__soft_info *info)
{
	return (struct dsu_card_info){
		.magic = DSU_CARD_MAGIC,
		.version = DSU_CARD_VERSION,
		.capabilities = DSU_CAP_CORE_STREAMS | (info->buffer_size ? 0 : DSU_CAP_CLOCK_ONLY),
		.clusters = 1,
		.cores = info->cores,
		/* Which addresses can be reached is the link's business. */
		.memory_size = UINT64_MAX,
		.hz = info->hz,
		.hz_min = (uint64_t)(info->hz * (1 - RATE_TOLERANCE)),
		.hz_max = (uint64_t)(info->hz * (1 + RATE_TOLERANCE)),
	};
}

bool dsu_board_info_valid(const struct dsu__soft_info *info)
{
	struct dsu_card_info card = card_for(info);

	return info->version == DSU__SOFT_VERSION && dsu_card_info_valid(&card) &&
	       info->cores - 1 < DSU__SOFT_CORES_MAX && info->counter_bits - 16 <= 16 &&
	       info->buffer_size <= DSU__SOFT_BUFFER_MAX && !(info->buffer_size % DSU__SOFT_LINE);
}

void dsu_board_set_state(struct dsu_board *board, enum dsu_cluster_state state)
{
	board->state_changed |= board->state != state;
	board->state = state;
}

struct dsu_error *dsu_board_absence(const struct dsu_link *link)
{
	return dsu_fail(
		DSU_ERROR_NOT_FOUND,
		"%s: no firmware has called dsu_soft_init() there; start it, and check that "
		"this is the memory that it uses",
		link->path);
}

static struct dsu_error *take_detail(struct dsu_link *link, int errnum)
{
	struct dsu_error *detail = link->detail;

	link->detail = NULL;
	return detail ?: dsu_link_error(link->path, errnum);
}

struct dsu_error *dsu_board_look(struct dsu_link *link)
{
	struct dsu_board *board = dsu_board_of(link);
	struct dsu__soft_info info = { 0 };
	int errnum = link->absent ? board->ops->find(board, &info) : 0;

	if (errnum || !info.magic)
		return errnum ? take_detail(link, errnum) : NULL;
	if (!dsu_board_info_valid(&info))
		return dsu_fail(
			DSU_ERROR_PROTOCOL,
			"%s: its soft DSU (version %u, %u cores at %u Hz) is not one that this "
			"release knows; it takes version %d and at least 17 kHz",
			link->path, info.version, info.cores, info.hz, DSU__SOFT_VERSION);
	if (board->streams && (info.cores != board->info.cores || info.hz != board->info.hz))
		return dsu_fail(
			DSU_ERROR_GONE,
			"%s: it restarted with other cores or another clock; record it anew",
			link->path);
	DSU_TRY(dsu_board_identify(board, &info));
	board->info = info;
	link->card = card_for(&info);
	link->absent = false;
	dsu_board_set_state(board, DSU_CLUSTER_RUNNING);
	if (board->streams)
		dsu_board_begin_streams(board);
	return NULL;
}

struct dsu_error *dsu_board_expect(struct dsu_link *link, bool post_mortem)
{
	struct dsu_board *board = dsu_board_of(link);
	int errnum = 0;

	board->post_mortem = post_mortem;
	if (board->window.read_only && !post_mortem)
		return dsu_fail(
			DSU_ERROR_PERMISSION,
			"%s: a recorder must be able to write to it; for a dump, use --post-mortem",
			link->path);
	board->window.read_only = post_mortem;
	if (board->window.bytes && !post_mortem)
		errnum = dsu_board_lock(board, DSU_LOCK_RECORDER, F_OFD_SETLK, F_WRLCK);
	if (errnum)
		return dsu_link_error(link->path, errnum == EAGAIN ? EBUSY : errnum);
	DSU_TRY(dsu_board_look(link));
	return post_mortem && link->absent ? dsu_board_absence(link) : NULL;
}

struct dsu_error *dsu_board_set_doorbell(struct dsu_link *link, const char *name)
{
	return dsu_doorbell_open(&dsu_board_of(link)->doorbell, name);
}

void dsu_board_ring(const struct dsu_board *board, uint8_t byte)
{
	if (board->doorbell.fd > 0)
		dsu_write_all(board->doorbell.fd, &byte, 1);
	else if (!dsu_doorbell_ring(&board->doorbell) && board->lent)
		ioctl(board->window.fd, DSU_IOC_DOORBELL);
}

uint16_t dsu_board_epoch(struct dsu_board *board, uint32_t firmware_epoch)
{
	uint16_t epoch = board->epoch_base + firmware_epoch;

	if ((int16_t)(epoch - board->last_epoch) > 0)
		board->last_epoch = epoch;
	return epoch;
}

void dsu_board_widen(const struct dsu_board *board, struct dsu_clock_sample *sample, uint32_t skew)
{
	uint64_t ns = howmany(skew * NSEC_PER_SEC, board->link.card.hz_min);

	sample->before_ns -= MIN(ns, sample->before_ns);
	sample->after_ns += ns;
}

static int refuse(struct dsu_board *board)
{
	return dsu_board_fail(board,
			      dsu_fail(DSU_ERROR_INVALID,
				       "%s: a board is only traced: it has no queues, and is "
				       "not loaded, started or written to",
				       board->link.path));
}

static void read_catalog(const struct dsu_board *board, struct dsu_command *command, void *data)
{
	const dsu_bytes *entries;

	if (command->object - 1 >= board->images.count) {
		command->result = DSU_RESULT_STALE;
		return;
	}
	entries = &board->images.items[command->object - 1]->catalog->entries;
	command->address = MIN(command->address, entries->count);
	command->size = MIN(command->size, entries->count - command->address);
	memcpy(data, entries->items + command->address, command->size);
	command->address = entries->count;
}

static int run_command(struct dsu_board *board, struct dsu_command *command)
{
	void *data = (void *)(uintptr_t)command->data;

	command->result = DSU_RESULT_OK;
	switch (command->op) {
	case DSU_OP_STATUS:
		*(struct dsu_cluster_status *)data =
			(struct dsu_cluster_status){ .state = board->state,
						     .generation = board->generation,
						     .exit_status = board->exit_status };
		command->size = sizeof(struct dsu_cluster_status);
		board->state_changed = false;
		return 0;
	case DSU_OP_CATALOG_READ:
		read_catalog(board, command, data);
		return 0;
	case DSU_OP_SWITCH:
		return dsu_board_switch(board, data,
					command->size / sizeof(struct dsu_site_change));
	case DSU_OP_PATTERNS_SET:
		board->patterns.count = 0;
		if (!dsu_bytes_append(&board->patterns, data, command->size))
			return ENOMEM;
		dsu_board_apply_patterns(board);
		return 0;
	default:
		return refuse(board);
	}
}

static int sample_clock(struct dsu_board *board, struct dsu_clock_sample *sample)
{
	int errnum = board->link.absent || board->post_mortem ? EAGAIN :
								board->ops->sample(board, sample);

	if (!errnum)
		board->latest = *sample;
	return errnum;
}

static int board_request(struct dsu_link *link, unsigned long request, void *args)
{
	struct dsu_board *board = dsu_board_of(link);

	/* A recorder waits for a restart to finish. */
	if (link->absent && !board->streams) {
		struct dsu_error *err = dsu_board_look(link);

		if (err || link->absent)
			return dsu_board_fail(board, err ?: dsu_board_absence(link));
	}
	switch (request) {
	case DSU_IOC_COMMAND:
		return run_command(board, args);
	case DSU_IOC_CLOCK:
		return sample_clock(board, args);
	case DSU_IOC_TRACE_START:
		return dsu_board_start_trace(board, args);
	case DSU_IOC_TRACE_SYNC:
		return dsu_board_sync_trace(board, args);
	case DSU_IOC_DMA:
		return ((struct dsu_dma_args *)args)->flags ? refuse(board) :
							      dsu_board_read(board, args);
	default:
		return refuse(board);
	}
}

static const uint8_t *board_map_ring(struct dsu_link *link, uint32_t size)
{
	(void)size;
	return dsu_board_of(link)->ring;
}

static struct pollfd board_watch(struct dsu_link *link, enum dsu_watch what)
{
	(void)what;
	return (struct pollfd){ .fd = dsu_board_of(link)->timer, .events = POLLIN };
}

static void board_close(struct dsu_link *link)
{
	struct dsu_board *board = dsu_board_of(link);
	const int descriptors[] = { board->timer, board->input };

	if (board->header && board->streams && !link->absent)
		dsu_window_put(&board->window, &board->header->host.recorder, DSU__RECORDER_NONE);
	for (size_t i = 0; i < ARRAY_SIZE(descriptors); i++) {
		if (descriptors[i] >= 0)
			close(descriptors[i]);
	}
	dsu_window_close(&board->window);
	dsu_doorbell_close(&board->doorbell);
	dsu_vector_for_each(image, &board->images)
		dsu_image_close(*image);
	free(board->images.items);
	free(board->scratch);
	free(board->patterns.items);
	free(board->received.items);
	free(board->streams);
	free(board->blocks.items);
	free(board->ring);
	free(board);
}

static const struct dsu_link_ops board_ops = {
	.request = board_request,
	.map_ring = board_map_ring,
	.watch = board_watch,
	.close = board_close,
};

struct dsu_board *dsu_board_create(const struct dsu_board_ops *ops, char *name)
{
	const struct dsu__soft_info unknown = { .hz = 1000000, .cores = 1 };
	struct dsu_board *board = name ? malloc(sizeof(*board)) : NULL;

	if (!board) {
		free(name);
		return NULL;
	}
	*board = (struct dsu_board){
		.link = { .ops = &board_ops,
			  .path = name,
			  .card = card_for(&unknown),
			  .is_board = true,
			  .absent = true },
		.ops = ops,
		.input = -1,
		.timer = -1,
	};
	return board;
}
