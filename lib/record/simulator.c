// SPDX-License-Identifier: MIT
#include "record/simulator.h"

#include <sysexits.h>
#include <unistd.h>
#include "base/file.h"

#define SIMULATOR_START_MS 30000
#define SIMULATOR_GRACE_MS 2000

struct dsu_error *dsu_simulator_start(struct dsu_simulator *simulator, const char *settings)
{
	__autofree char *program = dsu_installed_path("bin/dsu-sim");
	int64_t deadline = dsu_deadline(SIMULATOR_START_MS);
	int status = 0;

	DSU_TRY(dsu_make_scratch(&simulator->folder));
	simulator->socket = dsu_format("%s/card", simulator->folder);
	if (!program || !simulator->socket)
		return dsu_no_memory();
	DSU_TRY(dsu_child_start((char *[]){ program, "--listen", simulator->socket, "--set",
					    (char *)settings ?: "", NULL },
				DSU_CHILD_HELPER, &simulator->pid));
	while (access(simulator->socket, F_OK)) {
		if (dsu_child_ended(&simulator->pid, 1, &status) || dsu_now_ns() > deadline)
			return dsu_fail(
				status == EX_USAGE ? DSU_ERROR_USAGE : DSU_ERROR_GONE,
				"the simulator did not start; 'dsu-sim --help' lists its settings");
	}
	return NULL;
}

void dsu_simulator_stop(struct dsu_simulator *simulator)
{
	dsu_child_stop(&simulator->pid, SIMULATOR_GRACE_MS);
	if (simulator->folder)
		dsu_remove_tree(simulator->folder);
	free(simulator->folder);
	free(simulator->socket);
	*simulator = (struct dsu_simulator){ 0 };
}
