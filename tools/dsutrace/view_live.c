// SPDX-License-Identifier: MIT
/* The viewer that record --view starts. It follows the recording's files, so the recorder never waits for it. */
#include "viewer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include "view_cards.h"
#include "base/file.h"
#include "input/follow.h"
#include "record/live_view.h"

#define NICENESS 10
/* While it catches up, the page gets a snapshot only this often. */
#define BUSY_SNAPSHOT_MS 500
/* The index gives way to the recording when less than this is free, and less than that has taken. */
#define RESERVE_SIZE (1024 * 1024 * 1024)

struct live {
	struct dsu_viewer *viewer;
	struct dsu_index_watcher watcher;
	struct dsu_following following;
	struct dsu_view_cards cards;
	int socket;
	struct dsu_heartbeat heartbeat;
	bool has_ended;
	int64_t shown_at;
	/* This is why nothing more is shown until the recording has ended, or NULL. */
	struct dsu_error *failure;
};

static void step_aside(const dsu_strings *cards)
{
	int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
	/* A session of its own may be scheduled as a group, whatever its processes' priorities. */
	int group = open("/proc/self/autogroup", O_WRONLY | O_CLOEXEC);
	bool reads_board = false;

	setpriority(PRIO_PROCESS, 0, MAX(getpriority(PRIO_PROCESS, 0), NICENESS));
	if (group >= 0) {
		dprintf(group, "%d", NICENESS);
		close(group);
	}
	/* The recorder would take an orphaned browser for a descendant of its command. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	if (nothing < 0)
		return;
	/* Whoever is at the other end of the command's pipes must notice when it closes them. */
	dsu_vector_for_each(card, cards)
		reads_board |= !strcmp(strchrnul(*card, '='), "=-");
	if (!reads_board)
		dup2(nothing, STDIN_FILENO);
	dup2(nothing, STDOUT_FILENO);
	if (nothing > STDERR_FILENO)
		close(nothing);
}

static void listen_to_recorder(struct live *self)
{
	struct dsu_heartbeat beat;
	ssize_t got;

	while ((got = recv(self->socket, &beat, sizeof(beat), MSG_DONTWAIT)) == sizeof(beat))
		self->heartbeat = beat;
	self->has_ended |= got >= 0 || errno != EAGAIN;
	self->cards.is_over = self->has_ended;
	self->following.settled = self->failure ? 0 : self->heartbeat.settled;
}

static void compose_remark(struct live *self)
{
	char *remark = self->viewer->status.remark;
	FILE *text = fmemopen(remark, sizeof(self->viewer->status.remark) - 1, "w");

	*remark = '\0';
	if (!text)
		return;
	if (self->failure)
		fprintf(text, "The recording goes on, but is shown only once it has ended: %s. ",
			dsu_error_message(self->failure));
	if (self->heartbeat.is_flight_recorder)
		fputs("A flight recorder's events appear only when it writes a dump. ", text);
	if (self->heartbeat.has_lttng)
		fprintf(text, "What LTTng records%s appears only once the recording has ended. ",
			self->heartbeat.has_lttng_kernel ? ", which includes the kernel's events," :
							   "");
	if (self->following.late)
		fprintf(text,
			"Up to %" PRIu64
			" events came late, and are drawn only once the recording has ended.",
			self->following.late);
	fclose(text);
}

static struct dsu_error *require_room(const struct live *self, const struct dsu_index *index)
{
	const char *folder = self->viewer->server.query->paths.items[0];
	struct stat own, recording;
	struct statvfs disk;

	if (self->failure || fstat(index->fd, &own) || stat(folder, &recording) ||
	    own.st_dev != recording.st_dev || fstatvfs(index->fd, &disk) ||
	    (uint64_t)disk.f_bavail * disk.f_frsize >= (uint64_t)MIN(own.st_size, RESERVE_SIZE))
		return NULL;
	return dsu_fail(DSU_ERROR_SYSTEM, "the disk is nearly full, so the index has made way");
}

static struct dsu_error *take(struct dsu_index_watcher *watcher, struct dsu_index *snapshot)
{
	struct live *self = container_of(watcher, struct live, watcher);
	const struct dsu_following *following = &self->following;
	struct dsu_viewer *viewer = self->viewer;
	struct dsu_error *err = require_room(self, snapshot);
	bool is_first = !viewer->server.daemon;
	int64_t end = snapshot->header.origin + snapshot->end - following->offset;

	if (err) {
		dsu_index_close(snapshot);
		return err;
	}
	viewer->status.horizon = !following->settled	 ? 0 :
				 snapshot->header.origin ? MIN(end, following->horizon) :
							   following->horizon;
	compose_remark(self);
	self->shown_at = dsu_now_ns();
	DSU_TRY(dsu_viewer_show(viewer, snapshot));
	if (is_first)
		send(self->socket, "", 1, MSG_NOSIGNAL);
	return NULL;
}

static enum dsu_index_wish ask(struct dsu_index_watcher *watcher, int64_t ts, bool is_idle)
{
	struct live *self = container_of(watcher, struct live, watcher);
	enum dsu_index_wish wish = dsu_viewer_wish(self->viewer, ts);
	int64_t since = dsu_now_ns() - self->shown_at;

	listen_to_recorder(self);
	if (wish == DSU_INDEX_STOP || (self->has_ended && self->viewer->server.daemon))
		return DSU_INDEX_STOP;
	/* The disk is looked at with each snapshot, so there is one now and then also without a page. */
	if (since > NSEC_PER_SEC && dsu_now_ns() >= self->viewer->snapshot_due &&
	    ts >= self->viewer->shown_until)
		return DSU_INDEX_SNAPSHOT;
	return is_idle || since > BUSY_SNAPSHOT_MS * NSEC_PER_MSEC ? wish : DSU_INDEX_GO_ON;
}

/* After a failure it follows an empty timeline, which frees the index and keeps the page informed. */
static struct dsu_error *follow(struct live *self)
{
	struct dsu_viewer *viewer = self->viewer;
	struct dsu_index_job job = { viewer->server.query, viewer->server.counters, &self->watcher,
				     0 };

	for (;;) {
		struct dsu_error *err;

		job.first_lane += DSU_EDITION_LANES;
		err = dsu_index_follow(&job);
		if (!err)
			continue;
		if (dsu_error_code(err) == DSU_ERROR_STOPPED || self->failure ||
		    !viewer->server.daemon)
			return err;
		self->failure = err;
		self->following.settled = 0;
		viewer->shown_until = INT64_MIN;
	}
}

int dsu_viewer_follow(struct dsu_viewer *viewer, int socket, const dsu_strings *cards)
{
	struct live self = { .viewer = viewer,
			     .watcher = { ask, take },
			     .following.lock = PTHREAD_MUTEX_INITIALIZER,
			     .socket = socket };
	struct dsu_query whole = *viewer->server.query;
	struct dsu_error *err;
	int status;

	step_aside(cards);
	fcntl(socket, F_SETFD, FD_CLOEXEC);
	dsu_view_cards_init(&self.cards, cards);
	viewer->following = whole.alignment->following = &self.following;
	viewer->server.switchboard = &self.cards.board;
	viewer->status.phase = DSU_PHASE_RECORDING;
	err = follow(&self);
	if (self.has_ended && dsu_error_code(err) == DSU_ERROR_STOPPED) {
		dsu_error_free(err);
		viewer->status = (struct dsu_growth_status){ .phase = DSU_PHASE_FINISHING };
		dsu_growth_set_status(&viewer->growth, &viewer->status);
		whole.alignment = NULL;
		err = dsu_viewer_index(viewer, &whole);
	}
	status = dsu_viewer_conclude(viewer, err);
	dsu_error_free(self.failure);
	dsu_following_free(&self.following);
	return status;
}
