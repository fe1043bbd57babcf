// SPDX-License-Identifier: MIT
#include "record/host_ranks.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>
#include "record/replace.h"

#define PATIENCE_S 20
#define POLL_US 5000

static struct dsu_error *pass_beacon(struct dsu_host_ranks *ranks, const struct dsu_rank *rank)
{
	int64_t deadline = dsu_deadline(PATIENCE_S * 1000);
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	struct stat job;

	ranks->beacon = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (ranks->beacon < 0 || fstat(ranks->job_folder, &job))
		return dsu_fail_errno(errno, "%s", rank->job_folder);
	sprintf(address.sun_path + 1, "dsutrace-job-%jx-%jx", (uintmax_t)job.st_dev,
		(uintmax_t)job.st_ino);
	/* If the name is taken, another rank that counts as a host's first serves the others. */
	if (ranks->is_first)
		return bind(ranks->beacon, (struct sockaddr *)&address, sizeof(address)) &&
				       errno != EADDRINUSE ?
			       dsu_fail_errno(errno, "%s", rank->job_folder) :
			       NULL;
	while (connect(ranks->beacon, (struct sockaddr *)&address, sizeof(address))) {
		if (dsu_now_ns() > deadline)
			return dsu_fail(
				DSU_ERROR_GONE,
				"LTTng: this host's first rank has not recorded it within %d s, "
				"so this rank's events may be missing; give all ranks the same "
				"options",
				PATIENCE_S);
		usleep(POLL_US);
	}
	return NULL;
}

struct dsu_error *dsu_host_ranks_meet(struct dsu_host_ranks *ranks, const struct dsu_rank *rank)
{
	if (!rank->job_folder)
		return NULL;
	*ranks = (struct dsu_host_ranks){
		.is_first = rank->is_first_of_host,
		.job_folder = open(rank->job_folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC),
		.beacon = -1,
	};
	ranks->is_open = ranks->job_folder >= 0;
	if (!ranks->is_open)
		return dsu_fail_errno(errno, "%s", rank->job_folder);
	if (!ranks->is_first)
		flock(ranks->job_folder, LOCK_SH);
	return rank->job_has_lttng ? pass_beacon(ranks, rank) : NULL;
}

bool dsu_host_ranks_are_awaited(const struct dsu_host_ranks *ranks)
{
	bool is_free;

	if (!ranks->is_open || !ranks->is_first)
		return false;
	is_free = dsu_lock_folder(ranks->job_folder);
	flock(ranks->job_folder, LOCK_UN);
	return !is_free;
}

void dsu_host_ranks_leave(struct dsu_host_ranks *ranks)
{
	if (ranks->is_open && ranks->beacon >= 0)
		close(ranks->beacon);
	if (ranks->is_open)
		close(ranks->job_folder);
	ranks->is_open = false;
}
