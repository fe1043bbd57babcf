// SPDX-License-Identifier: MIT
/* Opening and reading a stream of frames. */
#include "card/board_stream.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define READ_SIZE (64 * 1024)
#define READS_AT_A_TIME 4
/* At the end of a recording, what a pipe or a line still holds is less than so many reads. */
#define READS_AT_THE_END 64
/* A quiet board is asked for a frame so often, and a program other than the recorder waits so long. */
#define PROD_PERIOD_MS 100
#define FIRST_FRAME_PATIENCE_MS 1500
/* A board that polls sends a frame twice a second. */
#define SILENCE_MAX_NS (2 * NSEC_PER_SEC)
/* In a replayed log, another start may follow an end mark. */
#define AFTER_EXIT_NS (200 * NSEC_PER_MSEC)

static struct dsu_stream_board *stream_of(struct dsu_board *board)
{
	return container_of(board, struct dsu_stream_board, board);
}

bool dsu_stream_receive(struct dsu_stream_board *self, int timeout_ms)
{
	struct pollfd input = { .fd = self->fd, .events = POLLIN };
	uint8_t *room;
	ssize_t got;

	if (self->has_ended || poll(&input, 1, timeout_ms) <= 0)
		return false;
	room = dsu_vector_extend(&self->received, READ_SIZE);
	self->board.out_of_memory |= !room;
	got = room ? read(self->fd, room, READ_SIZE) : 0;
	self->has_ended = !got || (got < 0 && errno != EAGAIN && errno != EINTR);
	self->received.count -= room ? READ_SIZE - MAX(got, 0) : 0;
	if (got > 0)
		self->last_arrival = dsu_now_ns();
	return got > 0;
}

/* Gives whether there is no more for now. */
static bool receive_some(struct dsu_stream_board *self, int reads)
{
	while (reads--) {
		if (!dsu_stream_receive(self, 0))
			return true;
	}
	return false;
}

static struct dsu_error *absence(struct dsu_board *board)
{
	const struct dsu_stream_board *self = stream_of(board);
	unsigned long long size = self->taken + self->received.count;

	if (self->is_serial && !self->has_ended)
		return dsu_fail(
			DSU_ERROR_NOT_FOUND,
			"%s: no frame of the soft DSU was among the %llu bytes that came at %u "
			"baud; check --baud and the wiring, and that a thread of the firmware "
			"calls dsu_soft_poll()",
			board->link.path, size, self->baud);
	return dsu_fail(
		DSU_ERROR_NOT_FOUND,
		"%s: %s without a frame of the soft DSU, after %llu bytes; pass on all that "
		"DSU_PORT_SEND gets, unchanged",
		board->link.path, self->has_ended ? "it ended" : "it is still", size);
}

static struct dsu_error *find(struct dsu_board *board, bool is_thorough)
{
	struct dsu_stream_board *self = stream_of(board);
	int64_t deadline = board->is_recorded ? 0 : dsu_deadline(FIRST_FRAME_PATIENCE_MS);

	(void)is_thorough;
	if (!board->is_recorded && !self->is_serial)
		return dsu_fail(
			DSU_ERROR_INVALID,
			"%s: frames lead only away from a board; name a serial line, or a pipe "
			"that a recorder has with --doorbell, or switch in the ELF file with -i",
			board->link.path);
	dsu_relay_serve(&self->relay, NULL);
	do {
		if (dsu_now_ns() >= self->prod_due) {
			dsu_stream_tell(self, DSU__ASK_TIME);
			self->prod_due = dsu_deadline(PROD_PERIOD_MS);
		}
		dsu_stream_receive(self, dsu_ms_left(MIN(deadline, self->prod_due)));
		receive_some(self, READS_AT_A_TIME);
		DSU_TRY(dsu_stream_find_firmware(self));
		if (self->has_frames || board->has_old_firmware)
			return NULL;
	} while (!self->has_ended && (self->is_file || dsu_now_ns() < deadline));
	return self->has_ended ? absence(board) : NULL;
}

static void attach(struct dsu_board_cluster *cluster)
{
	struct dsu_stream_board *self = stream_of(cluster->board);

	for (uint32_t core = 0; core < cluster->info.cores; core++)
		cluster->streams[core].joins_late = !self->starts;
	self->starts++;
	self->skew = self->exit_time = 0;
	self->has_sent_all = self->is_started = false;
}

static struct dsu_error *collect(struct dsu_board *board, bool last)
{
	struct dsu_stream_board *self = stream_of(board);
	struct dsu_board_cluster *cluster = board->clusters;
	bool is_quiet, is_dead;

	if (cluster->state != DSU_CLUSTER_RUNNING && self->has_ended)
		return NULL;
	is_dead = last && self->has_answered && !self->exit_time && !dsu_stream_flush(self);
	is_quiet = receive_some(self, last ? READS_AT_THE_END : READS_AT_A_TIME);
	DSU_TRY(dsu_stream_take_frames(self));
	if (self->has_ended || last)
		dsu_stream_take_end(self,
				    self->has_ended || is_dead ||
					    dsu_now_ns() - self->last_arrival > SILENCE_MAX_NS);
	if (self->exit_time &&
	    (self->has_ended || (is_quiet && dsu_now_ns() - self->exit_time > AFTER_EXIT_NS)))
		dsu_cluster_set_state(cluster, DSU_CLUSTER_EXITED);
	else if (self->has_ended)
		dsu_cluster_set_state(cluster, DSU_CLUSTER_STOPPED);
	if (self->has_ended || last)
		return NULL;
	dsu_cluster_apply_patterns(cluster);
	if (!self->is_started)
		dsu_stream_tell(self, DSU__ASK_START);
	self->is_started = true;
	dsu_relay_serve(&self->relay, &board->link);
	return NULL;
}

static struct dsu_error *claim(struct dsu_board *board)
{
	struct dsu_stream_board *self = stream_of(board);

	if (board->doorbell.window.bytes || board->doorbell.uio > 0)
		return dsu_fail(DSU_ERROR_USAGE,
				"%s: a board that sends frames takes its commands as bytes; name a "
				"--doorbell that leads to dsu_soft_answer()",
				board->link.path);
	return dsu_stream_leads_back(self) ?
		       dsu_relay_listen(&self->relay, self->fd, board->link.path) :
		       NULL;
}

static void close_stream(struct dsu_board *board)
{
	struct dsu_stream_board *self = stream_of(board);

	dsu_relay_close(&self->relay);
	close(self->fd);
	free(self->received.items);
	free(self);
}

static const struct dsu_board_ops stream_ops = {
	.claim = claim,
	.absence = absence,
	.find = find,
	.attach = attach,
	.collect = collect,
	.sample = dsu_stream_sample,
	.reach_flag = dsu_stream_reach_flag,
	.switch_sites = dsu_stream_switch_sites,
	.close = close_stream,
};

struct dsu_stream_board *dsu_stream_board_of(struct dsu_board *board)
{
	return board->ops == &stream_ops ? stream_of(board) : NULL;
}

struct dsu_error *dsu_stream_adopt(int fd, const char *name, struct dsu_link **out)
{
	struct dsu_stream_board *self;
	struct dsu_error *err = dsu_relay_connect(fd, name, out);
	struct stat st;
	char *path;

	if (err || *out) {
		close(fd);
		return err;
	}
	self = calloc(1, sizeof(*self));
	path = strdup(name);
	if (!self || !path) {
		free(self);
		free(path);
		close(fd);
		return dsu_no_memory();
	}
	dsu_board_init(&self->board, &stream_ops, path);
	self->fd = fd;
	self->is_file = !fstat(fd, &st) && S_ISREG(st.st_mode);
	*out = &self->board.link;
	return NULL;
}

struct dsu_error *dsu_board_open_stream(const char *path, struct dsu_link **out)
{
	bool standard = !strcmp(path, "-");
	int fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
			    open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0)
		return dsu_fail_errno(errno, "%s", path);
	return dsu_stream_adopt(fd, standard ? "standard input" : path, out);
}
