// SPDX-License-Identifier: MIT
/* The life of an LTTng session: its daemon, its start and stop, and its removal. */
#include "record/lttng.h"

#include <dlfcn.h>
#include <errno.h>
#include <lttng/lttng.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <unistd.h>
#include "base/file.h"
#include "base/glob.h"
#include "base/child.h"
#include "base/units.h"

#define TRACE_FORMAT_CTF_1_8 1
#define DAEMON_START_MS 60000
#define DAEMON_GRACE_MS 20000
#define STUCK_DAEMON_GRACE_MS 3000
/* If ours ends at once, another recorder's may have won the race. */
#define RIVAL_START_MS 2000
#define DAEMON_POLL_MS 5
/* With fewer open files than this the daemon fails or hangs, even on two CPUs. */
#define DAEMON_FILES_MIN 100
#define USUAL_FILES 1024
#define DATA_POLL_US 2000
/* So much cannot be written between two looks of the guardian. */
#define AMPLE_SPACE (1ULL << 30)

/* A daemon that we start has our limits, and when it meets one it fails in any way. */
static struct dsu_error *blame_limits(const struct dsu_lttng *lttng, struct dsu_error *err)
{
	struct rlimit files, memory;

	if (!err || !lttng->has_own_daemon || getrlimit(RLIMIT_NOFILE, &files) ||
	    getrlimit(RLIMIT_AS, &memory))
		return err;
	if (files.rlim_max < USUAL_FILES)
		dsu_say("LTTng's daemon had only %ju open files, which may be too few; raise ulimit -n",
			(uintmax_t)files.rlim_max);
	if (memory.rlim_cur != RLIM_INFINITY)
		dsu_say("LTTng's daemon had only %s of memory, which may be too little; raise ulimit -v",
			dsu_size_label(memory.rlim_cur).text);
	return err;
}

/* It gets as many open files as it may have, and the command keeps its own limit. */
static struct dsu_error *spawn_daemon(struct dsu_lttng *lttng)
{
	char *argv[] = { "lttng-sessiond", dsu_plan_has_kernel(lttng->plan) ? NULL : "--no-kernel",
			 NULL };
	struct dsu_error *err;
	struct rlimit files;

	getrlimit(RLIMIT_NOFILE, &files);
	dsu_allow_many_files();
	err = dsu_child_start(argv, DSU_CHILD_DAEMON, &lttng->daemon);
	setrlimit(RLIMIT_NOFILE, &files);
	lttng->has_own_daemon = !err;
	return err;
}

static struct dsu_error *start_daemon(struct dsu_lttng *lttng)
{
	int64_t deadline = dsu_deadline(DAEMON_START_MS);
	struct dsu_error *err;
	struct rlimit files;
	int status;

	if (!getrlimit(RLIMIT_NOFILE, &files) && files.rlim_max < DAEMON_FILES_MIN)
		return dsu_fail(
			DSU_ERROR_SYSTEM,
			"LTTng: its session daemon needs at least %d open files, and the limit "
			"is %ju; raise ulimit -n",
			DAEMON_FILES_MIN, (uintmax_t)files.rlim_max);
	err = spawn_daemon(lttng);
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

static struct dsu_lttng_request request_for(const struct dsu_lttng *lttng, const char *session,
					    int (*run)(struct dsu_lttng_request *))
{
	struct dsu_lttng_request request = { .run = run };

	snprintf(request.session, sizeof(request.session), "%s", session);
	snprintf(request.folder, sizeof(request.folder), "%s", lttng->folder);
	return request;
}

static struct dsu_error *ask(const struct dsu_lttng *lttng, const char *session,
			     int (*run)(struct dsu_lttng_request *), const char *doing,
			     uint64_t *discarded)
{
	struct dsu_lttng_request request = request_for(lttng, session, run);

	DSU_TRY(dsu_lttng_ask(lttng, &request, doing));
	if (discarded)
		*discarded = request.discarded;
	return NULL;
}

/*
 * Newer versions of LTTng write CTF 2 unless asked, which Babeltrace 2.0 cannot read and the flight
 * recorder cannot label. Older ones lack the function.
 */
static bool ask_for_ctf_1_8(struct lttng_session_descriptor *descriptor)
{
	int (*set_format)(struct lttng_session_descriptor *, int) =
		dlsym(RTLD_DEFAULT, "lttng_session_descriptor_set_trace_format");

	return !set_format || !set_format(descriptor, TRACE_FORMAT_CTF_1_8);
}

static struct dsu_error *create(const char *name, const char *folder, bool snapshots)
{
	struct lttng_session_descriptor *descriptor =
		snapshots ? lttng_session_descriptor_snapshot_local_create(name, folder) :
			    lttng_session_descriptor_local_create(name, folder);
	enum lttng_error_code code = descriptor && ask_for_ctf_1_8(descriptor) ?
					     lttng_create_session_ext(descriptor) :
					     LTTNG_ERR_INVALID;

	lttng_session_descriptor_destroy(descriptor);
	return dsu_lttng_check(code == LTTNG_OK ? 0 : -(int)code, "cannot create a session");
}

/* lttng_stop_tracing() would look only every 200 ms. */
static int stop_and_wait(struct dsu_lttng_request *request)
{
	int result = lttng_stop_tracing_no_wait(request->session);

	if (result >= 0 || result == -LTTNG_ERR_TRACE_ALREADY_STOPPED) {
		while ((result = lttng_data_pending(request->session)) > 0)
			usleep(DATA_POLL_US);
	}
	if (result >= 0)
		request->discarded = dsu_lttng_count_discarded(request->session);
	return result;
}

/*
 * Room can be kept for the programs' metadata only once it has a file, which the first program
 * brings about. Nor could a snapshot before then show that later events are left out. So before any
 * event is enabled, a program runs that does nothing.
 */
static struct dsu_error *create_metadata(struct dsu_lttng *lttng)
{
	char *argv[] = { "env", "LD_PRELOAD=liblttng-ust.so.1", "true", NULL };
	pid_t program;
	int status;

	DSU_TRY(dsu_lttng_check(lttng_start_tracing(lttng->name), "cannot start the session"));
	DSU_TRY(dsu_child_start(argv, DSU_CHILD_DAEMON, &program));
	dsu_child_ended(&program, -1, &status);
	DSU_TRY(ask(lttng, lttng->name, stop_and_wait, "cannot stop the session", NULL));
	dsu_lttng_keep_room(lttng);
	return NULL;
}

/* This takes @why over, which is NULL if the user has chosen so. */
static void leave_kernel_to_ftrace(struct dsu_lttng *lttng, struct dsu_error *why)
{
	if (why)
		dsu_say("tracing the kernel with ftrace (%s)", dsu_error_message(why));
	dsu_error_free(why);
	lttng->programs_only = (struct dsu_lttng_plan){ .user = lttng->plan->user,
							.buffer_size = lttng->plan->buffer_size };
	lttng->plan = &lttng->programs_only;
}

static bool may_leave_kernel(const struct dsu_lttng *lttng)
{
	return dsu_plan_has_kernel(lttng->plan) && lttng->plan->kernel_tracer == DSU_TRACER_AUTO;
}

/* This starts the daemon if there is work for it, and settles whether the kernel is part of that. */
static struct dsu_error *prepare_daemon(struct dsu_lttng *lttng)
{
	struct dsu_error *err = may_leave_kernel(lttng) ? dsu_lttng_require_modules() : NULL;

	if (err || lttng->plan->kernel_tracer == DSU_TRACER_FTRACE)
		leave_kernel_to_ftrace(lttng, err);
	if (!dsu_plan_has_lttng(lttng->plan))
		return NULL;
	err = lttng_session_daemon_alive() == 1 ? NULL : start_daemon(lttng);
	if (!may_leave_kernel(lttng) || (err && lttng->plan->user.count))
		return err;
	err = err ?: dsu_lttng_require_kernel_events(lttng->plan);
	if (err)
		leave_kernel_to_ftrace(lttng, err);
	else
		dsu_say("tracing the kernel with LTTng");
	return NULL;
}

static struct dsu_error *start_ours(struct dsu_lttng *lttng, struct dsu_folder *folder)
{
	uint32_t salt = 0;

	/* Process ids repeat across containers that share a daemon. */
	if (getrandom(&salt, sizeof(salt), 0) < 0)
		return dsu_fail_errno(errno, "getrandom");
	sprintf(lttng->session, "dsutrace-%d-%08x", getpid(), salt);
	sprintf(lttng->trial_session, "dsutrace-%d-%08x-names", getpid(), salt);
	if (lttng->plan->user.count)
		DSU_TRY(dsu_make_scratch(&lttng->trial_folder));
	DSU_TRY(prepare_daemon(lttng));
	if (!dsu_plan_has_lttng(lttng->plan)) {
		*lttng->session = '\0';
		return NULL;
	}
	DSU_TRY(dsu_folder_create_subfolder(folder, DSU_LTTNG_PART));
	if (!lttng->snapshots)
		dsu_lttng_take_ballast(lttng);
	DSU_TRY(dsu_lttng_post_guardian(lttng));
	DSU_TRY(create(lttng->session, lttng->folder, lttng->snapshots));
	lttng->name = lttng->session;
	DSU_TRY(dsu_lttng_add_channels(lttng));
	if (lttng->plan->user.count &&
	    (lttng->snapshots || dsu_lttng_free_space(lttng) < AMPLE_SPACE))
		DSU_TRY(create_metadata(lttng));
	DSU_TRY(dsu_lttng_add_events(lttng));
	if (lttng->trial_folder) {
		DSU_TRY(create(lttng->trial_session, lttng->trial_folder, false));
		DSU_TRY(dsu_lttng_add_trial_channel(lttng->trial_session));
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
	return dsu_lttng_post_guardian(lttng);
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

static struct dsu_error *start_lttng(struct dsu_lttng *lttng, const struct dsu_record_plan *plan,
				     struct dsu_folder *folder)
{
	__autofree char *recording = realpath(plan->folder, NULL);
	void *watch;

	*lttng = (struct dsu_lttng){
		.plan = &plan->lttng,
		.reader = plan->parts->reader,
		.folder = recording ? dsu_format("%s/lttng", recording) : NULL,
		.snapshots = plan->flight_size,
		.ballast = -1,
		.reports = -1,
		.started_at = dsu_now_ns(),
	};
	if (!lttng->folder)
		return dsu_fail_errno(errno, "%s", plan->folder);
	watch = mmap(NULL, sizeof(*lttng->watch), PROT_READ | PROT_WRITE,
		     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (watch == MAP_FAILED)
		return dsu_no_memory();
	lttng->watch = watch;
	if (lttng_session_daemon_alive() == 1)
		DSU_TRY(ask(lttng, "", dsu_lttng_ping, "cannot reach its session daemon", NULL));
	if (plan->lttng.session)
		DSU_TRY(dsu_folder_create_subfolder(folder, DSU_LTTNG_PART) ?: start_users(lttng));
	else
		DSU_TRY(blame_limits(lttng, start_ours(lttng, folder)));
	if (!lttng->name)
		return NULL;
	lttng->watch->running = true;
	return dsu_lttng_expect_programs(lttng, plan->command);
}

static int take_snapshot(struct dsu_lttng_request *request)
{
	struct lttng_snapshot_output *output = lttng_snapshot_output_create();
	int result;

	if (!output)
		return -LTTNG_ERR_NOMEM;
	result = lttng_snapshot_output_set_local_path(request->folder, output)	     ?:
			 lttng_snapshot_output_set_size(request->size_limit, output) ?:
			 lttng_snapshot_record(request->session, output, 0);
	lttng_snapshot_output_destroy(output);
	return result == -LTTNG_ERR_SNAPSHOT_NODATA ? 0 : result;
}

/* A snapshot's metadata comes last, so one that fills the disk makes way for one that fits. */
static struct dsu_error *retake_snapshot(const struct dsu_lttng *lttng)
{
	struct dsu_lttng_request request = request_for(lttng, lttng->name, take_snapshot);

	dsu_lttng_remove_last_snapshot(lttng);
	request.size_limit = dsu_lttng_free_space(lttng) / 4 * 3 + 1;
	return dsu_lttng_ask(lttng, &request, "cannot take a snapshot");
}

static struct dsu_error *snapshot_lttng(const struct dsu_lttng *lttng)
{
	struct dsu_error *err;
	uint64_t size;

	if (!lttng->name || !lttng->snapshots)
		return NULL;
	size = dsu_lttng_trace_size(lttng);
	err = ask(lttng, lttng->name, take_snapshot, "cannot take a snapshot", NULL);
	if (dsu_lttng_disk_is_full(lttng) && dsu_lttng_trace_size(lttng) > size)
		dsu_error_free(retake_snapshot(lttng));
	lttng->watch->snapshot_failed |= err != NULL;
	return dsu_first_error(dsu_lttng_check_disk(lttng), err);
}

/* A buffer that was full at the stop has had no room for the packet that counts its last losses. */
static int stop_again(struct dsu_lttng_request *request)
{
	return dsu_lttng_disable_channels(request->session)  ?:
		       lttng_start_tracing(request->session) ?:
							       stop_and_wait(request);
}

/* This closes the files so far and moves them to the folder "archives", and loses no event. */
static int rotate_and_wait(struct dsu_lttng_request *request)
{
	enum lttng_rotation_state state = LTTNG_ROTATION_STATE_ONGOING;
	struct lttng_rotation_handle *rotation = NULL;
	int result;

	while ((result = lttng_rotate_session(request->session, NULL, &rotation)) ==
	       -LTTNG_ERR_ROTATION_PENDING)
		usleep(DATA_POLL_US);
	if (result < 0)
		return result;
	while (!lttng_rotation_handle_get_state(rotation, &state) &&
	       state == LTTNG_ROTATION_STATE_ONGOING)
		usleep(DATA_POLL_US);
	lttng_rotation_handle_destroy(rotation);
	request->discarded = dsu_lttng_count_discarded(request->session);
	/* A rotation has expired when the next has begun, so it is complete too. */
	return state == LTTNG_ROTATION_STATE_COMPLETED || state == LTTNG_ROTATION_STATE_EXPIRED ?
		       0 :
		       -LTTNG_ERR_ROTATION_FAIL_CONSUMER;
}

static int stop_at_once(struct dsu_lttng_request *request)
{
	return lttng_stop_tracing_no_wait(request->session);
}

/* This waits, so that no file of the trace changes once the recorder has gone. */
static int destroy(struct dsu_lttng_request *request)
{
	return lttng_destroy_session(request->session);
}

static struct dsu_error *check_user_patterns(const struct dsu_lttng *lttng)
{
	DSU_TRY(ask(lttng, lttng->trial_session, stop_and_wait, "cannot stop the session", NULL));
	return lttng->reader->require_events(lttng->trial_folder, &lttng->plan->user,
					     "tracepoint of a program that ran", "-u");
}

static struct dsu_error *stop_by(struct dsu_lttng *lttng, int (*run)(struct dsu_lttng_request *))
{
	return ask(lttng, lttng->name, run, "cannot stop the session", &lttng->discarded);
}

static struct dsu_error *stop_ours(struct dsu_lttng *lttng)
{
	int64_t now = dsu_now_ns();
	struct dsu_error *err;

	dsu_lttng_keep_room(lttng);
	DSU_TRY(stop_by(lttng, stop_and_wait));
	err = lttng->snapshots ? NULL : dsu_lttng_check_streams(lttng, now);
	if (!err || lttng->watch->disk_was_full)
		return err;
	dsu_error_free(err);
	return stop_by(lttng, stop_again) ?: dsu_lttng_check_streams(lttng, now);
}

static struct dsu_error *stop_users(struct dsu_lttng *lttng)
{
	__autofree char *archives = NULL;

	if (!lttng->was_running) {
		DSU_TRY(stop_by(lttng, stop_and_wait));
		return lttng->snapshots ? NULL : dsu_copy_tree(lttng->own_path, lttng->folder);
	}
	if (lttng->snapshots)
		return NULL;
	DSU_TRY(ask(lttng, lttng->name, rotate_and_wait, "cannot rotate the session",
		    &lttng->discarded));
	archives = dsu_format("%s/archives", lttng->own_path);
	return archives ? dsu_copy_tree(archives, lttng->folder) : dsu_no_memory();
}

static struct dsu_error *stop_lttng(struct dsu_lttng *lttng)
{
	struct dsu_error *untraced, *err;

	if (!lttng->name)
		return NULL;
	/* A program that starts after the stop is not missed. */
	untraced = dsu_lttng_check_programs(lttng);
	err = lttng->own_path ? stop_users(lttng) : stop_ours(lttng);
	lttng->watch->running = false;
	if (lttng->snapshots)
		err = dsu_first_error(err, dsu_lttng_label_snapshots(lttng));
	err = dsu_first_error(dsu_lttng_check_disk(lttng), dsu_first_error(err, untraced));
	if (!err && lttng->watch->snapshot_failed)
		err = dsu_fail(DSU_ERROR_SYSTEM, "LTTng: a snapshot is missing from %s",
			       lttng->folder);
	dsu_lttng_drop_ballast(lttng);
	lttng->incomplete = blame_limits(lttng, err);
	return err ?: lttng->trial_folder ? check_user_patterns(lttng) : NULL;
}

static void end_session(struct dsu_lttng *lttng)
{
	lttng->watch->running = false;
	if (lttng->own_path && lttng->name && !lttng->was_running)
		dsu_error_free(ask(lttng, lttng->name, stop_at_once, "", NULL));
	/* The daemon would wait for ever for an event that a killed program has begun. */
	if (*lttng->session && !lttng->incomplete)
		dsu_error_free(ask(lttng, lttng->session, destroy, "", NULL));
	else if (*lttng->session)
		dsu_error_free(ask(lttng, "", dsu_lttng_ping, "", NULL));
	dsu_lttng_drop_ballast(lttng);
	/* The guardian removes the sessions when the daemon answers again. */
	if (lttng->watch->given_up)
		return;
	dsu_child_stop(&lttng->guardian, 0);
	if (dsu_lttng_remove_sessions(lttng))
		dsu_child_stop(&lttng->daemon,
			       lttng->incomplete ? STUCK_DAEMON_GRACE_MS : DAEMON_GRACE_MS);
	dsu_lttng_trim_metadata(lttng);
}

static void close_lttng(struct dsu_lttng *lttng)
{
	if (lttng->watch) {
		end_session(lttng);
		if (lttng->reports >= 0)
			close(lttng->reports);
		if (lttng->mailbox)
			shmdt(lttng->mailbox);
		munmap(lttng->watch, sizeof(*lttng->watch));
	}
	free(lttng->trial_folder);
	free(lttng->own_path);
	free(lttng->folder);
	*lttng = (struct dsu_lttng){ 0 };
}

const struct dsu_lttng_ops dsu_lttng_ops = {
	.start = start_lttng,
	.snapshot = snapshot_lttng,
	.stop = stop_lttng,
	.close = close_lttng,
};
