// SPDX-License-Identifier: MIT
/* A board as a link: the requests that it takes. */
#include "card/board_private.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>
#include "base/file.h"

#define REMARKS_MAX 256

int dsu_board_fail(struct dsu_board *board, struct dsu_error *err)
{
	if (!err)
		return 0;
	dsu_error_free(board->link.detail);
	board->link.detail = err;
	return EIO;
}

void dsu_board_remark(struct dsu_board *board, const char *format, ...)
{
	bool is_new = board->remarks.count < REMARKS_MAX;
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	va_end(arguments);
	dsu_vector_for_each(old, &board->remarks)
		is_new &= text && strcmp(*old, text) != 0;
	if (!text || !is_new || !dsu_vector_push(&board->remarks, text))
		free(text);
}

const char *dsu_board_next_remark(struct dsu_link *link)
{
	struct dsu_board *board = dsu_board_of(link);

	return board->remarks_said < board->remarks.count ?
		       board->remarks.items[board->remarks_said++] :
		       NULL;
}

void dsu_cluster_set_state(struct dsu_board_cluster *cluster, enum dsu_cluster_state state)
{
	cluster->board->state_changed |= cluster->state != state;
	cluster->state = state;
}

struct dsu_error *dsu_board_set_doorbell(struct dsu_link *link, const char *name)
{
	return dsu_doorbell_open(&dsu_board_of(link)->doorbell, name);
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
	entries = &board->images.items[command->object - 1].image->catalog->entries;
	command->address = MIN(command->address, entries->count);
	command->size = MIN(command->size, entries->count - command->address);
	memcpy(data, entries->items + command->address, command->size);
	command->address = entries->count;
}

static int read_status(struct dsu_board *board, struct dsu_command *command,
		       struct dsu_cluster_status *status)
{
	if (command->size < board->link.card.clusters * sizeof(*status))
		return EINVAL;
	dsu_for_each_cluster(cluster, board) *status++ =
		(struct dsu_cluster_status){ .state = cluster->state,
					     .generation = cluster->generation,
					     .exit_status = cluster->exit_status };
	command->size = board->link.card.clusters * sizeof(*status);
	return 0;
}

static int set_patterns(struct dsu_board *board, const void *text, size_t size)
{
	board->patterns.count = 0;
	if (!dsu_bytes_append(&board->patterns, text, size))
		return ENOMEM;
	dsu_for_each_cluster(cluster, board)
	{
		cluster->has_patterns = false;
		dsu_cluster_apply_patterns(cluster);
	}
	return 0;
}

static int run_command(struct dsu_board *board, struct dsu_command *command)
{
	void *data = (void *)(uintptr_t)command->data;

	command->result = DSU_RESULT_OK;
	switch (command->op) {
	case DSU_OP_STATUS:
		return read_status(board, command, data);
	case DSU_OP_CATALOG_READ:
		read_catalog(board, command, data);
		return 0;
	case DSU_OP_READ_FLAGS:
		return dsu_board_read_flags(board, command);
	case DSU_OP_SWITCH:
		return dsu_board_switch(board, command);
	case DSU_OP_PATTERNS_SET:
		return set_patterns(board, data, command->size);
	default:
		return refuse(board);
	}
}

static int board_request(struct dsu_link *link, unsigned long request, void *args)
{
	struct dsu_board *board = dsu_board_of(link);

	if (link->absent) {
		struct dsu_error *err = dsu_board_look(link);

		if (err || link->absent)
			return dsu_board_fail(board, err ?: dsu_board_absence(link));
	}
	switch (request) {
	case DSU_IOC_COMMAND:
		return run_command(board, args);
	case DSU_IOC_CLOCK:
		return dsu_board_sample_clock(board, args);
	case DSU_IOC_TRACE_START:
		return dsu_board_start_trace(board, args);
	case DSU_IOC_TRACE_SYNC:
		return dsu_board_sync_trace(board, args);
	case DSU_IOC_DMA:
		return ((struct dsu_dma_args *)args)->flags || !board->ops->read ?
			       refuse(board) :
			       board->ops->read(board, args);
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

	if (board->timer >= 0)
		close(board->timer);
	dsu_doorbell_close(&board->doorbell);
	dsu_board_free_images(board);
	for (size_t i = 0; i < ARRAY_SIZE(board->clusters); i++) {
		dsu_table_free(&board->clusters[i].names.known, true);
		free(board->clusters[i].flags);
		free(board->clusters[i].streams);
	}
	dsu_vector_for_each(remark, &board->remarks)
		free(*remark);
	free(board->remarks.items);
	free(board->scratch);
	free(board->patterns.items);
	free(board->blocks.items);
	free(board->ring);
	board->ops->close(board);
}

static const struct dsu_link_ops board_ops = {
	.request = board_request,
	.map_ring = board_map_ring,
	.watch = board_watch,
	.close = board_close,
};

void dsu_board_init(struct dsu_board *board, const struct dsu_board_ops *ops, char *name)
{
	*board = (struct dsu_board){
		.link = { .ops = &board_ops,
			  .path = name,
			  .card = dsu_board_card(1, 1, 1000000),
			  .is_board = true,
			  .absent = true },
		.ops = ops,
		.timer = -1,
	};
	for (size_t i = 0; i < ARRAY_SIZE(board->clusters); i++)
		board->clusters[i].board = board;
}
