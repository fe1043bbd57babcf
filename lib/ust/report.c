// SPDX-License-Identifier: MIT
/* A program that LTTng's session has not reached runs untraced, and LTTng counts no loss for it. */
#include "ust/process.h"

#include <dsutrace/tracepoint.h>
#include <errno.h>
#include <stdio.h>
#include <sys/shm.h>
#include <unistd.h>

static struct dsu__ust_handle mark;
static struct sockaddr_un recorder;
static socklen_t recorder_size;
static uint64_t secret;
static struct dsu_ust_mailbox *mailbox;
static _Atomic bool has_recorder;
/* This is 0 unless LTTng has lacked descriptors or memory. */
static _Atomic enum dsu_ust_cause starvation;

/* In another IPC namespace, or once the recorder has gone, @id may be that of a stranger's memory. */
static struct dsu_ust_mailbox *attach_mailbox(int id)
{
	struct dsu_ust_mailbox *found = shmat(id, NULL, 0);

	if (found == (void *)-1)
		return NULL;
	if (found->secret == secret)
		return found;
	shmdt(found);
	return NULL;
}

/* The environment is read once, since a daemon may clear it before it forks. */
static void find_recorder(void)
{
	const char *value = secure_getenv(DSU_UST_REPORT_VARIABLE);
	const char *colon = value ? strchr(value, ':') : NULL;
	char *rest;

	if (!colon)
		return;
	recorder_size = dsu_ust_report_address(&recorder, value);
	secret = strtoull(colon + 1, &rest, 16);
	if (*rest == ':')
		mailbox = attach_mailbox((int)strtol(rest + 1, NULL, 10));
	dsu__ust_attach(&mark, DSU_UST_MARK_PROVIDER, DSU_UST_MARK_EVENT,
			&(struct dsu__ust_field){ 0 });
	has_recorder = mark.event;
}

static void send_report(void)
{
	struct dsu_ust_report report = { .secret = secret, .pid = getpid() };
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (starvation)
		report.cause = starvation;
	else if (fd < 0 && (errno == EMFILE || errno == ENFILE))
		report.cause = DSU_UST_NO_DESCRIPTOR;
	else if (fd < 0)
		report.cause = DSU_UST_NO_SOCKET;
	else if (dsu_ust_lacks_a_thread())
		report.cause = DSU_UST_NO_THREAD;
	snprintf(report.program, sizeof(report.program), "%s", program_invocation_short_name);
	if (mailbox && !__atomic_exchange_n(&mailbox->is_taken, true, __ATOMIC_ACQ_REL))
		mailbox->report = report;
	if (fd < 0)
		return;
	/* If the socket is full, the recorder has reports enough. */
	sendto(fd, &report, sizeof(report), MSG_NOSIGNAL, (struct sockaddr *)&recorder,
	       recorder_size);
	close(fd);
}

/* LTTng drops all of a daemon's sessions then, also those that it has set up. */
void dsu_ust_report_starvation(enum dsu_ust_cause cause)
{
	starvation = cause;
	if (has_recorder)
		send_report();
}

void dsu_ust_report_if_untraced(void)
{
	if (!has_recorder)
		find_recorder();
	if (has_recorder && (starvation || !__atomic_load_n(mark.enabled, __ATOMIC_RELAXED)))
		send_report();
}
