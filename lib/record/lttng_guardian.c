// SPDX-License-Identifier: MIT
/* Living with a session daemon that may be slow or stopped, and a recorder that may be killed. */
#include "record/lttng.h"

#include <errno.h>
#include <fcntl.h>
#include <lttng/lttng.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>
#include "base/file.h"

#define WATCH_PERIOD_MS 250
#define DAEMON_PATIENCE_S 30

int dsu_lttng_ping(struct dsu_lttng_request *request)
{
	__autofree struct lttng_session *sessions = NULL;

	(void)request;
	return lttng_list_sessions(&sessions);
}

static void *run_request(void *context)
{
	struct dsu_lttng_request *request = context;

	request->result = request->run(request);
	return NULL;
}

/* The daemon is busy, not stuck, as long as the trace grows. */
static bool await_answer(const struct dsu_lttng *lttng, pthread_t thread)
{
	int64_t sign_of_life = lttng->watch->asked_at ?: dsu_now_ns();
	uint64_t size = dsu_lttng_trace_size(lttng), size_before;
	struct timespec soon;

	do {
		clock_gettime(CLOCK_REALTIME, &soon);
		soon.tv_sec++;
		if (!pthread_timedjoin_np(thread, NULL, &soon))
			return true;
		size_before = size;
		size = dsu_lttng_trace_size(lttng);
		if (size != size_before)
			sign_of_life = dsu_now_ns();
	} while (dsu_now_ns() - sign_of_life < DAEMON_PATIENCE_S * NSEC_PER_SEC);
	return false;
}

/* liblttng-ctl has no timeouts, and only one connection, which a thread that is left behind keeps. */
struct dsu_error *dsu_lttng_ask(const struct dsu_lttng *lttng, struct dsu_lttng_request *request,
				const char *doing)
{
	static struct dsu_lttng_request running;
	pthread_t thread;

	if (!lttng->watch->given_up) {
		running = *request;
		/* Linux 6.1 gives no thread to a process that unshare --time has started. */
		if (pthread_create(&thread, NULL, run_request, &running))
			return dsu_lttng_check(request->run(request), doing);
		if (await_answer(lttng, thread)) {
			*request = running;
			return dsu_lttng_check(request->result, doing);
		}
		pthread_detach(thread);
		lttng->watch->given_up = true;
	}
	return dsu_fail(DSU_ERROR_SYSTEM,
			"LTTng: %s: no answer for %d s; continue or restart lttng-sessiond and its "
			"lttng-consumerd",
			doing, DAEMON_PATIENCE_S);
}

bool dsu_lttng_remove_sessions(const struct dsu_lttng *lttng)
{
	if (*lttng->session)
		lttng_destroy_session_no_wait(lttng->session);
	if (lttng->trial_folder) {
		lttng_destroy_session_no_wait(lttng->trial_session);
		dsu_remove_tree(lttng->trial_folder);
	}
	return lttng->daemon && dsu_lttng_ping(NULL) <= 0;
}

static void watch_once(const struct dsu_lttng *lttng)
{
	struct dsu_lttng_watch *watch = lttng->watch;

	dsu_lttng_keep_room(lttng);
	watch->asked_at = dsu_now_ns();
	dsu_lttng_ping(NULL);
	watch->longest_silence_ns = MAX(watch->longest_silence_ns, dsu_now_ns() - watch->asked_at);
	watch->asked_at = 0;
}

/* Whoever reads our output waits for its end, and liblttng-ctl aborts on a socket 0. */
static void keep_only_the_ballast(struct dsu_lttng *lttng)
{
	if (lttng->ballast >= 0)
		lttng->ballast = dup2(lttng->ballast, STDERR_FILENO + 1);
	closefrom(MAX(lttng->ballast, STDERR_FILENO) + 1);
	close_range(0, STDERR_FILENO, 0);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		open("/dev/null", O_RDWR);
}

/* A session lives in the daemon, so it takes a second process to remove it after a SIGKILL. */
struct dsu_error *dsu_lttng_post_guardian(struct dsu_lttng *lttng)
{
	const struct timespec period = { .tv_nsec = WATCH_PERIOD_MS * NSEC_PER_MSEC };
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
	keep_only_the_ballast(lttng);
	sigprocmask(SIG_BLOCK, &orphaned, NULL);
	prctl(PR_SET_PDEATHSIG, SIGHUP);
	while (getppid() == recorder) {
		if (lttng->watch->running)
			watch_once(lttng);
		sigtimedwait(&orphaned, NULL, &period);
	}
	dsu_lttng_keep_room(lttng);
	if (dsu_lttng_remove_sessions(lttng))
		kill(lttng->daemon, SIGTERM);
	_exit(0);
}
