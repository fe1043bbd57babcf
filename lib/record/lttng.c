// SPDX-License-Identifier: MIT
/* The life of an LTTng session: its daemon, its start and stop, and its removal. */
#include "record/lttng.h"

#include <errno.h>
#include <fcntl.h>
#include <lttng/lttng.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <unistd.h>
#include "base/file.h"
#include "base/glob.h"
#include "base/child.h"
#include "timeline/timeline.h"

#define DAEMON_START_MS 60000
#define DAEMON_GRACE_MS 20000
/* If ours ends at once, another recorder's may have won the race. */
#define RIVAL_START_MS 2000
#define DAEMON_POLL_MS 5
#define DATA_POLL_US 2000

static struct dsu_error *start_daemon(struct dsu_lttng *lttng)
{
	char *argv[] = { "lttng-sessiond", dsu_plan_has_kernel(lttng->plan) ? NULL : "--no-kernel",
			 NULL };
	struct dsu_error *err = dsu_child_start(argv, DSU_CHILD_DAEMON, &lttng->daemon);
	int64_t deadline = dsu_deadline(DAEMON_START_MS);
	int status;

	while (!err && lttng_session_daemon_alive() != 1 && dsu_now_ns() < deadline) {
		usleep(DAEMON_POLL_MS * 1000);
		if (lttng->daemon && dsu_child_ended(&lttng->daemon, 0, &status))
			deadline = dsu_deadline(RIVAL_START_MS);
	}
	if (!err && dsu_now_ns() < deadline)
		return NULL;
	dsu_error_free(err);
	return dsu_fail(DSU_ERROR_SYSTEM,
			"LTTng: its session daemon does not start; install lttng-tools, or run "
			"lttng-sessiond by hand to see why");
}

/* Gives whether the daemon that we started has no more work. */
static bool remove_sessions(const struct dsu_lttng *lttng)
{
	__autofree struct lttng_session *others = NULL;

	if (*lttng->session)
		lttng_destroy_session_no_wait(lttng->session);
	if (lttng->probe_folder) {
		lttng_destroy_session_no_wait(lttng->probe_session);
		dsu_remove_tree(lttng->probe_folder);
	}
	return lttng->daemon && lttng_list_sessions(&others) <= 0;
}

/* A session lives in the daemon, so it takes a second process to remove it after a SIGKILL. */
static struct dsu_error *post_guardian(struct dsu_lttng *lttng)
{
	pid_t recorder = getpid();
	sigset_t orphaned;

	sigemptyset(&orphaned);
	sigaddset(&orphaned, SIGHUP);
	lttng->guardian = fork();
	if (lttng->guardian < 0) {
		lttng->guardian = 0;
		return dsu_fail_errno(errno, "cannot fork");
	}
	if (lttng->guardian)
		return NULL;
	setsid();
	/* Whoever reads our output waits for its end, and liblttng-ctl aborts on a socket 0. */
	closefrom(0);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		open("/dev/null", O_RDWR);
	sigprocmask(SIG_BLOCK, &orphaned, NULL);
	prctl(PR_SET_PDEATHSIG, SIGHUP);
	while (getppid() == recorder)
		sigwaitinfo(&orphaned, NULL);
	if (remove_sessions(lttng))
		kill(lttng->daemon, SIGTERM);
	_exit(0);
}

static struct dsu_error *create(const char *name, const char *folder, bool snapshots)
{
	struct lttng_session_descriptor *descriptor =
		snapshots ? lttng_session_descriptor_snapshot_local_create(name, folder) :
			    lttng_session_descriptor_local_create(name, folder);
	enum lttng_error_code code = descriptor ? lttng_create_session_ext(descriptor) :
						  LTTNG_ERR_INVALID;

	lttng_session_descriptor_destroy(descriptor);
	return dsu_lttng_check(code == LTTNG_OK ? 0 : -(int)code, "cannot create a session");
}

static struct dsu_error *start_ours(struct dsu_lttng *lttng)
{
	uint32_t salt = 0;

	/* Process ids repeat across containers that share a daemon. */
	if (getrandom(&salt, sizeof(salt), 0) < 0)
		return dsu_fail_errno(errno, "getrandom");
	sprintf(lttng->session, "dsutrace-%d-%08x", getpid(), salt);
	sprintf(lttng->probe_session, "dsutrace-%d-%08x-names", getpid(), salt);
	if (lttng->plan->user.count)
		DSU_TRY(dsu_make_scratch(&lttng->probe_folder));
	if (lttng_session_daemon_alive() != 1)
		DSU_TRY(start_daemon(lttng));
	DSU_TRY(post_guardian(lttng));
	DSU_TRY(create(lttng->session, lttng->folder, lttng->snapshots));
	lttng->name = lttng->session;
	DSU_TRY(dsu_lttng_add_events(lttng));
	if (lttng->probe_folder) {
		DSU_TRY(create(lttng->probe_session, lttng->probe_folder, false));
		DSU_TRY(dsu_lttng_add_probe_channel(lttng->probe_session));
	}
	return dsu_lttng_check(lttng_start_tracing(lttng->name), "cannot start the session");
}

static struct dsu_error *adopt(struct dsu_lttng *lttng, const struct lttng_session *session)
{
	if (!session->snapshot_mode && session->path[0] != '/')
		return dsu_fail(
			DSU_ERROR_INVALID,
			"--session %s: its trace does not go to a folder of this machine; create "
			"it with --output or --snapshot",
			session->name);
	lttng->snapshots = session->snapshot_mode;
	lttng->was_running = session->enabled;
	lttng->own_path = strdup(session->path);
	if (!lttng->own_path)
		return dsu_no_memory();
	if (!lttng->was_running)
		DSU_TRY(dsu_lttng_check(lttng_start_tracing(session->name),
					"cannot start the session"));
	lttng->name = lttng->plan->session;
	return NULL;
}

static struct dsu_error *start_users(struct dsu_lttng *lttng)
{
	__autofree struct lttng_session *sessions = NULL;
	int count = lttng_session_daemon_alive() == 1 ? lttng_list_sessions(&sessions) : 0;
	__autofree const char **names = calloc(MAX(count, 0) + 1, sizeof(*names));

	DSU_TRY(names ? dsu_lttng_check(count, "cannot list the sessions") : dsu_no_memory());
	for (int i = 0; i < count; i++) {
		if (!strcmp(sessions[i].name, lttng->plan->session))
			return adopt(lttng, &sessions[i]);
		names[i] = sessions[i].name;
	}
	return dsu_glob_require(lttng->plan->session, &(dsu_strings){ names, count, 0 }, "session", "LTTng") ?:
		       dsu_fail(DSU_ERROR_INVALID,
				"--session: name one session, without wildcards");
}

struct dsu_error *dsu_lttng_start(struct dsu_lttng *lttng, const struct dsu_record_plan *plan)
{
	__autofree char *recording = realpath(plan->folder, NULL);

	*lttng = (struct dsu_lttng){
		.plan = &plan->lttng,
		.folder = recording ? dsu_format("%s/lttng", recording) : NULL,
		.snapshots = plan->flight_size,
	};
	if (!lttng->folder)
		return dsu_fail_errno(errno, "%s", plan->folder);
	return plan->lttng.session ? start_users(lttng) : start_ours(lttng);
}

struct dsu_error *dsu_lttng_snapshot(const struct dsu_lttng *lttng)
{
	struct lttng_snapshot_output *output;
	int result;

	if (!lttng->name || !lttng->snapshots)
		return NULL;
	output = lttng_snapshot_output_create();
	if (!output)
		return dsu_no_memory();
	result = lttng_snapshot_output_set_local_path(lttng->folder, output) ?:
			 lttng_snapshot_record(lttng->name, output, 0);
	lttng_snapshot_output_destroy(output);
	return result == -LTTNG_ERR_SNAPSHOT_NODATA ?
		       NULL :
		       dsu_lttng_check(result, "cannot take a snapshot");
}

/* lttng_stop_tracing() would look only every 200 ms. */
static struct dsu_error *stop_and_wait(const char *session)
{
	int result = lttng_stop_tracing_no_wait(session);

	if (result >= 0 || result == -LTTNG_ERR_TRACE_ALREADY_STOPPED) {
		while ((result = lttng_data_pending(session)) > 0)
			usleep(DATA_POLL_US);
	}
	return dsu_lttng_check(result, "cannot stop the session");
}

static struct dsu_error *check_user_patterns(const struct dsu_lttng *lttng)
{
	struct dsu_timeline *timeline = NULL;
	struct dsu_error *err = NULL;
	dsu_strings names = { 0 };

	DSU_TRY(stop_and_wait(lttng->probe_session));
	/* If no program had tracepoints there is no trace. */
	dsu_error_free(dsu_timeline_open((const char *[]){ lttng->probe_folder }, 1, &timeline));
	for (size_t i = 0; timeline && i < timeline->classes.count; i++) {
		if (!timeline->classes.items[i]->note)
			dsu_vector_push(&names, timeline->classes.items[i]->name);
	}
	dsu_vector_for_each(glob, &lttng->plan->user)
		err = err   ?:
			      dsu_glob_require(*glob, &names, "tracepoint of a program that ran",
					       "-u");
	free(names.items);
	dsu_timeline_close(timeline);
	return err;
}

struct dsu_error *dsu_lttng_stop(struct dsu_lttng *lttng)
{
	struct dsu_error *err = NULL;

	if (!lttng->name)
		return NULL;
	if (lttng->was_running && lttng->snapshots)
		return NULL;
	DSU_TRY(stop_and_wait(lttng->name));
	lttng->discarded = dsu_lttng_count_discarded(lttng->name);
	if (lttng->own_path && !lttng->snapshots)
		err = dsu_copy_tree(lttng->own_path, lttng->folder);
	if (lttng->was_running)
		err = dsu_first_error(err, dsu_lttng_check(lttng_start_tracing(lttng->name),
							   "cannot start the session again"));
	return err ?: lttng->probe_folder ? check_user_patterns(lttng) : NULL;
}

void dsu_lttng_close(struct dsu_lttng *lttng)
{
	if (lttng->own_path && lttng->name && !lttng->was_running)
		lttng_stop_tracing_no_wait(lttng->name);
	/* This one waits, so that no file of the trace changes once the recorder has gone. */
	if (*lttng->session)
		lttng_destroy_session(lttng->session);
	if (remove_sessions(lttng))
		dsu_child_stop(&lttng->daemon, DAEMON_GRACE_MS);
	dsu_child_stop(&lttng->guardian, 0);
	free(lttng->probe_folder);
	free(lttng->own_path);
	free(lttng->folder);
	*lttng = (struct dsu_lttng){ 0 };
}
