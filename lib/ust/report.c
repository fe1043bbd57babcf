// SPDX-License-Identifier: MIT
/* A program that LTTng's session has not reached runs untraced, and LTTng counts no loss for it. */
#include "ust/process.h"

#include <dsutrace/tracepoint.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>
#include "base/ust_report.h"

static struct dsu__ust_handle mark;
static struct sockaddr_un recorder;
static socklen_t recorder_size;
static uint64_t secret;

/* The environment is read once, since a daemon may clear it before it forks. */
static void find_recorder(void)
{
	const char *value = secure_getenv(DSU_UST_REPORT_VARIABLE);
	const char *colon = value ? strchr(value, ':') : NULL;

	if (!colon)
		return;
	recorder_size = dsu_ust_report_address(&recorder, value);
	secret = strtoull(colon + 1, NULL, 16);
	dsu__ust_attach(&mark, DSU_UST_MARK_PROVIDER, DSU_UST_MARK_EVENT,
			&(struct dsu__ust_field){ 0 });
}

void dsu_ust_report_if_untraced(void)
{
	struct dsu_ust_report report = { .pid = getpid() };
	int fd;

	if (!mark.event)
		find_recorder();
	if (!mark.event || __atomic_load_n(mark.enabled, __ATOMIC_RELAXED))
		return;
	report.secret = secret;
	snprintf(report.program, sizeof(report.program), "%s", program_invocation_short_name);
	/* If the socket is full, the recorder has reports enough. */
	fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0)
		return;
	sendto(fd, &report, sizeof(report), MSG_NOSIGNAL, (struct sockaddr *)&recorder,
	       recorder_size);
	close(fd);
}
