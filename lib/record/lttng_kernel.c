// SPDX-License-Identifier: MIT
/* Finding out, without asking its daemon, whether LTTng can trace this kernel. */
#include "record/lttng.h"

#include <lttng/lttng.h>
#include <unistd.h>
#include "base/child.h"

static bool modules_are_installed(void)
{
	/* Root's PATH may lack modprobe, and LTTng's daemon looks here too. */
	char *argv[] = { "/sbin/modprobe", "--dry-run", "--quiet", "lttng-tracer", NULL };
	struct dsu_error *err;
	int status = 1;
	pid_t pid;

	err = dsu_child_start(argv, DSU_CHILD_DAEMON, &pid);
	if (!err)
		dsu_child_ended(&pid, -1, &status);
	dsu_error_free(err);
	return !status;
}

/* Asked about a kernel that it does not trace, a 2.13 daemon may abort. */
struct dsu_error *dsu_lttng_require_modules(void)
{
	bool are_loaded = !access("/proc/lttng", F_OK) || !access("/dev/lttng", F_OK);

	if (!are_loaded && !modules_are_installed())
		return dsu_fail(DSU_ERROR_NOT_FOUND,
				"lttng-modules is not installed for this kernel");
	if (lttng_session_daemon_alive() == 1)
		return are_loaded ? NULL :
				    dsu_fail(DSU_ERROR_NOT_FOUND,
					     "LTTng's daemon runs without lttng-modules");
	return geteuid() ? dsu_fail(DSU_ERROR_PERMISSION, "root's lttng-sessiond is out of reach") :
			   NULL;
}
