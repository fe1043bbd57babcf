// SPDX-License-Identifier: MIT
/* Opening a board's memory, and finding the firmware in it. */
#include "card/board_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>

/* While it records, the search for more firmware takes only so long at a time. */
#define SEARCH_SLICE_NS (200 * NSEC_PER_USEC)
#define LINES_BETWEEN_CLOCKS 64
#define PASSED_MAX 1024
#define PATH_ROOM sizeof(((struct dsu__soft_header *)NULL)->note.elf_path)

static void leave_note(const struct dsu_board_cluster *cluster)
{
	const struct dsu_window *window = dsu_cluster_window(cluster);
	uint32_t words[PATH_ROOM / 4] = { 0 };

	/* A program that switches one image does not renumber those of the recorder. */
	if (cluster->board->is_recorded || !dsu_window_get(&cluster->header->host.cluster))
		dsu_window_put(window, &cluster->header->host.cluster,
			       dsu_cluster_number(cluster) + 1);
	if (!cluster->generation ||
	    !memccpy(words, dsu_cluster_catalog(cluster)->path, 0, sizeof(words)))
		return;
	for (size_t i = ARRAY_SIZE(words); i--;)
		dsu_window_put(window, cluster->header->note_room + i, words[i]);
}

static struct dsu_error *recall_image(struct dsu_board *board,
				      const struct dsu__soft_header *header)
{
	char path[PATH_ROOM + 1] = "";

	dsu_window_read(path, header->note.elf_path, PATH_ROOM);
	return *path == '/' ? dsu_board_recall(board, path) : NULL;
}

/* A bus may show the same memory at several addresses. */
static bool is_taken(struct dsu_memory_board *self, struct dsu__soft_header *header, uint32_t check)
{
	dsu_vector_for_each(passed, &self->passed) {
		if (passed->header == header && passed->check == check)
			return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(self->board.clusters); i++) {
		const struct dsu_board_cluster *cluster = &self->board.clusters[i];
		uint32_t probe;

		if (!cluster->is_present)
			continue;
		if (cluster->header == header)
			return true;
		if (self->window.read_only ||
		    dsu_window_get(&cluster->header->board.check) != check)
			continue;
		probe = dsu_window_get(&cluster->header->host.probe) + 1;
		dsu_window_put(&self->window, &header->host.probe, probe);
		__atomic_thread_fence(__ATOMIC_SEQ_CST);
		if (dsu_window_get(&cluster->header->host.probe) == probe)
			return true;
	}
	return false;
}

static struct dsu_error *check_usable(struct dsu_memory_board *self, uint64_t at,
				      const struct dsu__soft_info *info)
{
	uint64_t size = sizeof(struct dsu__soft_header) +
			info->cores * (sizeof(struct dsu__soft_core) +
				       (uint64_t)DSU__SOFT_BUFFERS * info->buffer_size);

	if (!dsu_board_info_valid(info))
		return NULL;
	if (!dsu_window_holds(&self->window, at, size))
		return dsu_fail(
			DSU_ERROR_INVALID,
			"%s: the soft DSU's memory goes on to %#llx, beyond this range; give "
			"a larger SIZE",
			self->board.link.path,
			(unsigned long long)(self->window.offset + at + size));
	if (info->flags & DSU__SOFT_SENDS && self->board.is_recorded && !self->board.post_mortem)
		return dsu_fail(
			DSU_ERROR_INVALID,
			"%s: its firmware sends its events with DSU_PORT_SEND; name that link "
			"with -d, or add --post-mortem",
			self->board.link.path);
	return NULL;
}

/* In version 1, the second word was the version, and the thirteenth checked two others. */
static bool is_of_version_1(const uint32_t *words)
{
	return words[1] == 1 && words[12] == ~(DSU__SOFT_MAGIC ^ words[10] ^ words[6]);
}

static struct dsu_error *look_at(struct dsu_memory_board *self, uint64_t at)
{
	struct dsu__soft_header *header = (struct dsu__soft_header *)(self->window.bytes + at),
				copy;
	struct dsu_board *board = &self->board;

	if (dsu_window_get(&header->board.info.magic) != DSU__SOFT_MAGIC)
		return NULL;
	dsu_window_read(&copy, header, sizeof(copy.board_room));
	if (is_of_version_1(copy.board_room)) {
		board->has_old_firmware = true;
		return NULL;
	}
	if (copy.board.check != dsu__soft_hash(DSU__HASH_START, copy.board_room + 1,
					       offsetof(typeof(copy), board.check) - 4) ||
	    is_taken(self, header, copy.board.check))
		return NULL;
	DSU_TRY(check_usable(self, at, &copy.board.info));
	DSU_TRY(board->named_images || !copy.board.info.buffer_size ? NULL :
								      recall_image(board, header));
	DSU_TRY(dsu_board_admit(board,
				&(struct dsu_board_sighting){ copy.board.info, header,
							      dsu_load64(copy.board.address) - at,
							      self->window.offset + at }));
	if (!board->link.absent && self->passed.count < PASSED_MAX &&
	    !is_taken(self, header, copy.board.check))
		dsu_vector_push(&self->passed,
				(struct dsu_passed_header){ header, copy.board.check });
	return NULL;
}

static struct dsu_error *find(struct dsu_board *board, bool is_thorough)
{
	struct dsu_memory_board *self = dsu_memory_board_of(board);
	const struct dsu_window *window = &self->window;
	uint64_t first = -(uintptr_t)window->bytes % DSU__SOFT_LINE;
	int64_t deadline = dsu_now_ns() + SEARCH_SLICE_NS;

	if (self->is_lent && ioctl(window->fd, DSU_IOC_INFO, &(struct dsu_info_args){ 0 }))
		return dsu_link_error(board->link.path, errno);
	/* Firmware that restarts comes back to its place. */
	dsu_for_each_cluster(cluster, board)
	{
		if (!cluster->is_present && cluster->header)
			DSU_TRY(look_at(self, (uint8_t *)cluster->header - window->bytes));
	}
	self->searched = is_thorough ? first : MAX(self->searched, first);
	for (unsigned int lines = 1;
	     dsu_window_holds(window, self->searched, sizeof(struct dsu__soft_header)); lines++) {
		if (!is_thorough && !(lines % LINES_BETWEEN_CLOCKS) && dsu_now_ns() > deadline)
			return NULL;
		DSU_TRY(look_at(self, self->searched));
		self->searched += DSU__SOFT_LINE;
	}
	self->searched = first;
	return NULL;
}

static struct dsu_error *claim(struct dsu_board *board)
{
	struct dsu_window *window = &dsu_memory_board_of(board)->window;
	int errnum;

	if (window->read_only && !board->post_mortem)
		return dsu_fail(
			DSU_ERROR_PERMISSION,
			"%s: a recorder must be able to write to it; for a dump, use --post-mortem",
			board->link.path);
	window->read_only = board->post_mortem;
	errnum = board->post_mortem ?
			 0 :
			 dsu_window_lock(window, DSU_LOCK_RECORDER, F_OFD_SETLK, F_WRLCK);
	return errnum ? dsu_link_error(board->link.path, errnum == EAGAIN ? EBUSY : errnum) : NULL;
}

static struct dsu_error *absence(struct dsu_board *board)
{
	return dsu_fail(
		DSU_ERROR_NOT_FOUND,
		"%s: no firmware has called dsu_soft_init() there; start it, and check that "
		"this is the memory that it uses",
		board->link.path);
}

static void close_memory(struct dsu_board *board)
{
	struct dsu_memory_board *self = dsu_memory_board_of(board);

	dsu_for_each_cluster(cluster, board)
	{
		if (board->is_tracing && cluster->is_present && !dsu_memory_has_restarted(cluster))
			dsu_window_put(&self->window, &cluster->header->host.recorder,
				       DSU__RECORDER_NONE);
	}
	dsu_window_close(&self->window);
	free(self->passed.items);
	free(self);
}

static const struct dsu_board_ops memory_ops = {
	.is_memory = true,
	.claim = claim,
	.absence = absence,
	.read = dsu_memory_read,
	.find = find,
	.attach = dsu_memory_attach,
	.collect = dsu_memory_collect,
	.sample = dsu_memory_sample,
	.reach_flag = dsu_memory_reach_flag,
	.switch_sites = dsu_memory_switch_sites,
	.leave_note = leave_note,
	.close = close_memory,
};

/* Takes @window and @name over, and @err, which says whether they were opened. */
static struct dsu_error *adopt(struct dsu_window *window, char *name, struct dsu_error *err,
			       struct dsu_link **out)
{
	struct dsu_memory_board *self = err || !name ? NULL : calloc(1, sizeof(*self));

	if (!self) {
		free(name);
		dsu_window_close(window);
		return err ?: dsu_no_memory();
	}
	dsu_board_init(&self->board, &memory_ops, name);
	self->window = *window;
	*out = &self->board.link;
	return NULL;
}

struct dsu_error *dsu_board_open_memory(const char *name, struct dsu_link **out)
{
	struct dsu_window window = { 0 };
	char *absolute = NULL;
	struct dsu_error *err = dsu_window_open_named(&window, name, &absolute);

	return adopt(&window, absolute, err, out);
}

struct dsu_error *dsu_board_open_lent(const char *path, const struct dsu_info_args *info,
				      struct dsu_link **out)
{
	struct dsu_window window;
	struct dsu_error *err = dsu_window_open(&window, path, 0, info->card.memory_size);

	DSU_TRY(adopt(&window, realpath(path, NULL), err, out));
	dsu_memory_board_of(dsu_board_of(*out))->is_lent = (*out)->has_driver = true;
	(*out)->id = info->number;
	return NULL;
}
