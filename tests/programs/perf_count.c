// SPDX-License-Identifier: MIT
/* perf_count TRACEPOINT-ID COMMAND...: counts a kernel tracepoint in a command, as perf stat does. */
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include "must.h"

int main(int argc, char **argv)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.size = sizeof(attr),
		.config = argc > 2 ? strtoul(argv[1], NULL, 0) : 0,
		.inherit = 1,
	};
	int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0), status;
	unsigned long long count;

	require(fd >= 0);
	if (!fork())
		_exit(execv(argv[2], argv + 2));
	require(wait(&status) > 0 && !status && read(fd, &count, sizeof(count)) > 0);
	printf("%llu\n", count);
	return 0;
}
