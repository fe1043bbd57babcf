// SPDX-License-Identifier: MIT
#include "record/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>
#include "base/file.h"

#define HEARTBEAT_MS 50
#define START_PATIENCE_MS 60000
#define STOP_GRACE_MS 5000

typedef DSU_VECTOR(char *) arguments;

/* This takes @word over, which is NULL if memory was short. */
static bool add(arguments *argv, char *word)
{
	if (word && dsu_vector_push(argv, word))
		return true;
	free(word);
	return false;
}

static struct dsu_error *spawn(struct dsu_recorder *recorder, int socket)
{
	const struct dsu_record_plan *plan = recorder->plan;
	arguments argv = { 0 };
	bool is_whole = add(&argv, realpath("/proc/self/exe", NULL)) &&
			add(&argv, strdup("view")) &&
			add(&argv, dsu_format("--live-recorder=%d", socket)) &&
			add(&argv, dsu_format("--port=%u", plan->view_port)) &&
			(!plan->no_browser || add(&argv, strdup("--no-browser")));
	struct dsu_error *err;

	dsu_for_each_channel(channel, recorder)
		is_whole = is_whole &&
			   add(&argv, dsu_format("--live-card=card%u=%s", channel->number,
						 channel->dev->link->path));
	is_whole = is_whole && add(&argv, strdup("--")) && add(&argv, strdup(plan->folder)) &&
		   dsu_vector_push(&argv, NULL);
	err = is_whole ? dsu_child_start(argv.items, DSU_CHILD_HELPER, &recorder->view.pid) :
			 dsu_fail_errno(errno, "--view: cannot start the viewer");
	dsu_vector_for_each(word, &argv)
		free(*word);
	free(argv.items);
	return err;
}

struct dsu_error *dsu_live_view_start(struct dsu_recorder *recorder)
{
	struct dsu_error *err;
	int ends[2];
	char ready;

	if (!recorder->plan->view)
		return NULL;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return dsu_fail_errno(errno, "socketpair");
	fcntl(ends[1], F_SETFD, 0);
	err = spawn(recorder, ends[1]);
	close(ends[1]);
	if (err) {
		close(ends[0]);
		return err;
	}
	recorder->view.socket = ends[0];
	if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){ .fd = ends[0], .events = POLLIN }, 1,
				    START_PATIENCE_MS)) > 0 &&
	    recv(ends[0], &ready, 1, 0) == 1)
		return NULL;
	return dsu_fail(DSU_ERROR_SYSTEM,
			"--view: the viewer has not started, so nothing is recorded");
}

int64_t dsu_live_view_tend(struct dsu_recorder *recorder)
{
	struct dsu_live_view *view = &recorder->view;
	struct dsu_heartbeat beat = { 0 };

	if (!view->pid)
		return DSU_NEVER;
	beat.settled = dsu_now_ns();
	if (beat.settled < view->beat_due)
		return view->beat_due;
	if (recorder->ftrace && !recorder->ftrace_has_stopped)
		beat.settled =
			MIN(beat.settled, dsu_ftrace_progress(recorder->ftrace).drained_until);
	beat.is_flight_recorder = recorder->plan->flight_size;
	beat.has_lttng = recorder->lttng_ops;
	beat.has_lttng_kernel = beat.has_lttng && dsu_plan_has_kernel(recorder->lttng.plan);
	send(view->socket, &beat, sizeof(beat), MSG_DONTWAIT | MSG_NOSIGNAL);
	view->beat_due = dsu_deadline(HEARTBEAT_MS);
	return view->beat_due;
}

void dsu_live_view_finish(struct dsu_live_view *view)
{
	if (view->pid)
		shutdown(view->socket, SHUT_WR);
}

static bool has_gone(struct dsu_live_view *view)
{
	int status;

	if (!dsu_child_ended(&view->pid, 0, &status))
		return false;
	close(view->socket);
	dsu_say("the viewer has ended with status %d, which has not harmed the recording", status);
	return true;
}

void dsu_live_view_linger(struct dsu_live_view *view, struct dsu_signals *signals)
{
	if (!view->pid || has_gone(view))
		return;
	dsu_say("the recording is finished, and the viewer goes on; Ctrl-C ends it");
	do {
		poll(&(struct pollfd){ .fd = signals->fd, .events = POLLIN }, 1, -1);
		for (struct dsu_signal signal; dsu_signals_next(signals, &signal);) {
			if (signal.number == SIGINT || signal.number == SIGTERM ||
			    signal.number == SIGHUP || signal.number == SIGQUIT)
				return;
		}
	} while (!has_gone(view));
}

void dsu_live_view_stop(struct dsu_live_view *view)
{
	if (!view->pid)
		return;
	kill(view->pid, SIGCONT);
	dsu_child_stop(&view->pid, STOP_GRACE_MS);
	close(view->socket);
}
