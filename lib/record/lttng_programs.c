// SPDX-License-Identifier: MIT
/* A program waits only so long for the session daemon. Then it runs untraced, with no loss counted. */
#include "record/lttng.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/shm.h>
#include "base/ust_report.h"

#define TIMEOUT_VARIABLE "LTTNG_UST_REGISTER_TIMEOUT"
#define OUR_TIMEOUT_MS "15000"
#define LTTNG_TIMEOUT_MS 3000

static const char *const causes[DSU_UST_CAUSES] = {
	[DSU_UST_NO_DAEMON] =
		"the session daemon was too slow or out of its reach; raise " TIMEOUT_VARIABLE
		" (in ms), or give it the same HOME and /run as record",
	[DSU_UST_NO_DESCRIPTOR] = "it had too few free descriptors for LTTng; raise its limit on "
				  "open files (ulimit -n)",
	[DSU_UST_NO_SOCKET] =
		"it may not open a socket to the session daemon; allow it Unix sockets",
	[DSU_UST_NO_THREAD] = "LTTng's threads could not start in it; raise its limits on memory "
			      "and processes (ulimit -v, ulimit -u)",
	[DSU_UST_NO_MEMORY] =
		"it could not map LTTng's buffers; raise its limit on memory (ulimit -v), "
		"or lower --lttng-buffer-size",
};

/* The memory is removed at once, and so goes with its last user. Linux still lets others attach it. */
static int open_mailbox(struct dsu_lttng *lttng)
{
	int id = shmget(IPC_PRIVATE, sizeof(*lttng->mailbox), 0600);
	void *mailbox = shmat(id, NULL, 0);

	if (id < 0 || shmctl(id, IPC_RMID, NULL) || mailbox == (void *)-1)
		return -1;
	lttng->mailbox = mailbox;
	lttng->mailbox->secret = lttng->secret;
	return id;
}

static struct dsu_error *listen_for_reports(struct dsu_lttng *lttng)
{
	char value[sizeof(lttng->session) + 32];
	struct sockaddr_un address;
	socklen_t size = dsu_ust_report_address(&address, lttng->session);
	int id;

	/* Any user can send to the socket, but only the command's descendants know the secret. */
	lttng->reports = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (lttng->reports < 0 || bind(lttng->reports, (struct sockaddr *)&address, size) ||
	    getrandom(&lttng->secret, sizeof(lttng->secret), 0) < 0)
		return dsu_fail_errno(errno, "LTTng: cannot listen to the programs");
	id = open_mailbox(lttng);
	if (id < 0)
		return dsu_fail_errno(errno,
				      "LTTng: cannot share System V memory with the programs");
	snprintf(value, sizeof(value), "%s:%" PRIx64 ":%d", lttng->session, lttng->secret, id);
	return setenv(DSU_UST_REPORT_VARIABLE, value, 1) ? dsu_no_memory() : NULL;
}

struct dsu_error *dsu_lttng_expect_programs(struct dsu_lttng *lttng, bool has_command)
{
	long timeout_ms = LTTNG_TIMEOUT_MS;

	if (!lttng->plan->user.count && !lttng->plan->session)
		return NULL;
	if (has_command) {
		if (setenv(TIMEOUT_VARIABLE, OUR_TIMEOUT_MS, 0))
			return dsu_no_memory();
		timeout_ms = strtol(getenv(TIMEOUT_VARIABLE) ?: "", NULL, 10);
	}
	/* Shorter silences are usual on a busy host. */
	if (timeout_ms >= 0)
		lttng->program_patience_ns =
			MIN(MAX(timeout_ms, LTTNG_TIMEOUT_MS), INT32_MAX) * NSEC_PER_MSEC;
	return has_command && lttng->plan->user.count ? listen_for_reports(lttng) : NULL;
}

static struct dsu_error *failure_of(struct dsu_ust_report report)
{
	return dsu_fail(DSU_ERROR_SYSTEM, "LTTng: %.*s (pid %d) ran untraced, because %s",
			(int)sizeof(report.program), report.program, report.pid,
			causes[report.cause % DSU_UST_CAUSES]);
}

struct dsu_error *dsu_lttng_check_programs(const struct dsu_lttng *lttng)
{
	int64_t asked_at = lttng->watch->asked_at;
	int64_t silence =
		MAX(lttng->watch->longest_silence_ns, asked_at ? dsu_now_ns() - asked_at : 0);
	struct dsu_ust_report report;
	ssize_t size;

	while ((size = recv(lttng->reports, &report, sizeof(report), 0)) >= 0) {
		if (size == sizeof(report) && report.secret == lttng->secret)
			return failure_of(report);
	}
	if (lttng->mailbox && __atomic_load_n(&lttng->mailbox->is_taken, __ATOMIC_ACQUIRE))
		return failure_of(lttng->mailbox->report);
	/* Programs that use LTTng-UST directly, or that are not the command's, send no report. */
	if (lttng->program_patience_ns && silence >= lttng->program_patience_ns)
		return dsu_fail(DSU_ERROR_SYSTEM,
				"LTTng: its session daemon gave no answer for %" PRId64
				" s, and a program that started then ran untraced; record again",
				(int64_t)(silence / NSEC_PER_SEC));
	return NULL;
}
