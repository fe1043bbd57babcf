// SPDX-License-Identifier: MIT
#include "viewer.h"

#include <unistd.h>
#include "reader.h"
#include "base/child.h"
#include "base/file.h"
#include "input/follow.h"
#include "report/destination.h"

/* Smaller inputs take only a moment, so they are served once they are whole. */
#define SMALL_INPUT_SIZE (16 * 1024 * 1024)
#define FIRST_SNAPSHOT_MS 300
#define SNAPSHOT_PERIOD_MS 250
/* A page takes processor time to draw each snapshot, so the period grows up to this. */
#define SNAPSHOT_PERIOD_MAX_MS 2000
/* Snapshots take at most one part in so many of the time. */
#define SNAPSHOT_SHARE 16
#define LIVE_SNAPSHOT_SHARE 3

/* On a busy host the clock on the wall would say that a snapshot costs more than it does. */
static int64_t own_time(void)
{
	return dsu_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

static sigset_t endings(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGHUP);
	return set;
}

static bool is_ending(void)
{
	sigset_t pending, set = endings();

	return !sigpending(&pending) && !sigandset(&pending, &pending, &set) &&
	       !sigisemptyset(&pending);
}

static void warn_of_doubts(const struct dsu_index *index)
{
	__autofree char *text = dsu_index_text(index, DSU_INDEX_DOUBTS);
	json_object *doubts = text ? json_tokener_parse(text) : NULL;

	if (!doubts)
		return;
	dsu_json_for_each(doubt, doubts)
		dsu_say("warning: %s", json_object_get_string(doubt.at));
	json_object_put(doubts);
}

/*
 * Every user can read a command line, so the browser is given a private file that leads to @url.
 * The caller removes the folder *@scratch, which may stay NULL.
 */
static struct dsu_error *start_browser(const char *url, char **scratch)
{
	__autofree char *path = NULL, *page = NULL;
	pid_t browser;

	DSU_TRY(dsu_make_scratch(scratch));
	path = dsu_format("%s/open.html", *scratch);
	page = dsu_format("<!DOCTYPE html>\n<meta http-equiv=\"refresh\" content=\"0; url=%s\">\n"
			  "<title>dsutrace</title>\n<a href=\"%s\">Open the viewer</a>\n",
			  url, url);
	DSU_TRY(path && page ? dsu_save_private_file(path, page) : dsu_no_memory());
	return dsu_child_start((char *[]){ "xdg-open", path, NULL }, DSU_CHILD_DAEMON, &browser);
}

static bool wants_browser(const struct dsu_viewer *viewer)
{
	/* A recorder under sudo would start root's browser on the user's desktop. */
	if (viewer->no_browser || (viewer->following && getenv("SUDO_UID")))
		return false;
	return isatty(viewer->following ? STDERR_FILENO : STDOUT_FILENO) &&
	       (getenv("DISPLAY") || getenv("WAYLAND_DISPLAY"));
}

static struct dsu_error *start_serving(struct dsu_viewer *viewer)
{
	const struct dsu_address *address = &viewer->server.address;
	sigset_t set = endings();

	sigprocmask(SIG_BLOCK, &set, NULL);
	dsu_hide_progress();
	DSU_TRY(dsu_server_start(&viewer->server, viewer->port));
	if (viewer->following) {
		dsu_say("the live view is at %s", address->url);
	} else {
		puts(address->url);
		fflush(stdout);
		dsu_say("open that address in a browser; Ctrl-C ends the viewer");
	}
	if (*address->note)
		dsu_say("%s", address->note);
	if (wants_browser(viewer))
		dsu_say_error(start_browser(address->url, &viewer->scratch));
	return NULL;
}

struct dsu_error *dsu_viewer_show(struct dsu_viewer *viewer, struct dsu_index *index)
{
	int64_t now = dsu_now_ns(), cost = own_time() - viewer->snapshot_began;

	if (viewer->status.phase == DSU_PHASE_RECORDING) {
		viewer->snapshot_due = now + LIVE_SNAPSHOT_SHARE * cost;
	} else {
		viewer->period_ms =
			MIN(viewer->period_ms + SNAPSHOT_PERIOD_MS, SNAPSHOT_PERIOD_MAX_MS);
		viewer->snapshot_due =
			now + MAX(SNAPSHOT_SHARE * cost, viewer->period_ms * NSEC_PER_MSEC);
		if (viewer->following)
			viewer->following->is_over = true;
	}
	viewer->shown_until = index->header.origin + index->end;
	DSU_TRY(dsu_growth_publish(&viewer->growth, index, &viewer->status));
	return viewer->server.daemon ? NULL : start_serving(viewer);
}

enum dsu_index_wish dsu_viewer_wish(struct dsu_viewer *viewer, int64_t ts)
{
	if (is_ending())
		return DSU_INDEX_STOP;
	viewer->snapshot_began = own_time();
	if (dsu_now_ns() < viewer->snapshot_due || ts < viewer->shown_until)
		return DSU_INDEX_GO_ON;
	return !viewer->server.daemon || dsu_growth_is_wanted(&viewer->growth) ?
		       DSU_INDEX_SNAPSHOT :
		       DSU_INDEX_GO_ON;
}

static enum dsu_index_wish ask(struct dsu_index_watcher *watcher, int64_t ts, bool is_idle)
{
	(void)is_idle;
	return dsu_viewer_wish(container_of(watcher, struct dsu_viewer, watcher), ts);
}

static struct dsu_error *take(struct dsu_index_watcher *watcher, struct dsu_index *snapshot)
{
	return dsu_viewer_show(container_of(watcher, struct dsu_viewer, watcher), snapshot);
}

void dsu_viewer_init(struct dsu_viewer *viewer)
{
	viewer->growth = (struct dsu_growth)DSU_GROWTH_INITIALIZER;
	viewer->server.growth = &viewer->growth;
	viewer->watcher = (struct dsu_index_watcher){ ask, take };
	viewer->shown_until = INT64_MIN;
}

struct dsu_error *dsu_viewer_index(struct dsu_viewer *viewer, const struct dsu_query *query)
{
	const struct dsu_index_job job = { query, viewer->server.counters, &viewer->watcher, 0 };
	struct dsu_index index;
	struct dsu_error *err;

	viewer->snapshot_due = dsu_input_size(query) < SMALL_INPUT_SIZE ?
				       DSU_NEVER :
				       dsu_deadline(FIRST_SNAPSHOT_MS);
	err = dsu_index_open(&index, &job);
	dsu_hide_progress();
	if (err) {
		dsu_index_close(&index);
		return err;
	}
	if (!viewer->following)
		warn_of_doubts(&index);
	viewer->is_damaged = index.header.is_damaged;
	viewer->status = (struct dsu_growth_status){ .phase = DSU_PHASE_WHOLE };
	return dsu_viewer_show(viewer, &index);
}

/* A page that waits for more is given the time to hear why none comes. */
static void tell_failure(struct dsu_viewer *viewer, const struct dsu_error *err)
{
	viewer->status.phase = DSU_PHASE_FAILED;
	snprintf(viewer->status.remark, sizeof(viewer->status.remark), "%s",
		 dsu_error_message(err));
	dsu_growth_set_status(&viewer->growth, &viewer->status);
	dsu_growth_close(&viewer->growth);
	usleep(2 * SNAPSHOT_PERIOD_MS * 1000);
}

int dsu_viewer_conclude(struct dsu_viewer *viewer, struct dsu_error *err)
{
	sigset_t set = endings();

	if (err && dsu_error_code(err) == DSU_ERROR_STOPPED) {
		dsu_error_free(err);
		err = NULL;
	}
	if (!err)
		sigwait(&set, &(int){ 0 });
	else if (viewer->server.daemon)
		tell_failure(viewer, err);
	if (viewer->server.daemon)
		dsu_server_stop(&viewer->server);
	dsu_growth_free(&viewer->growth);
	if (viewer->scratch)
		dsu_remove_tree(viewer->scratch);
	free(viewer->scratch);
	return dsu_conclude(err, viewer->is_damaged ? DSU_EXIT_DAMAGED : EXIT_SUCCESS);
}
