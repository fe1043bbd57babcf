// SPDX-License-Identifier: MIT
/* The build of "make recorder", which only records cards and the kernel, and switches cards. */
#include "../dsutrace/contents.h"

#include "../dsutrace/live.h"
#include "input/input.h"

const struct dsu_subcommand *const dsu_commands[] = {
	&dsu_cmd_record, &dsu_cmd_list, &dsu_cmd_enable, &dsu_cmd_disable, &dsu_cmd_devices,
};
const size_t dsu_command_count = ARRAY_SIZE(dsu_commands);

/* It reads only its own captures, to show events as they come. */
const struct dsu_input_ops *const dsu_input_formats[] = { &dsu_capture_input, NULL };

const struct dsu_recorder_parts dsu_recorder_parts = { .reader = &dsu_live_reader };
