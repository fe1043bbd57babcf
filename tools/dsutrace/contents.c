// SPDX-License-Identifier: MIT
/* The full build. Its input formats are those of the library's registry. */
#include "contents.h"

#include "live.h"
#include "record/interceptor.h"
#include "record/lttng.h"

const struct dsu_subcommand *const dsu_commands[] = {
	&dsu_cmd_record, &dsu_cmd_list,	  &dsu_cmd_enable,    &dsu_cmd_disable,	  &dsu_cmd_devices,
	&dsu_cmd_print,	 &dsu_cmd_info,	  &dsu_cmd_check,     &dsu_cmd_stats,	  &dsu_cmd_why,
	&dsu_cmd_diff,	 &dsu_cmd_query,  &dsu_cmd_profile,   &dsu_cmd_view,	  &dsu_cmd_merge,
	&dsu_cmd_export, &dsu_cmd_doctor, &dsu_cmd_taskgraph, &dsu_cmd_bandwidth, &dsu_cmd_plugin,
};
const size_t dsu_command_count = ARRAY_SIZE(dsu_commands);
_Static_assert(ARRAY_SIZE(dsu_commands) <= DSU_COMMANDS_MAX, "main() has room for no more");

const struct dsu_recorder_parts dsu_recorder_parts = {
	.reader = &dsu_live_reader,
	.lttng = &dsu_lttng_ops,
	.interceptor = &dsu_interceptor_ops,
	.has_viewer = true,
};
