/* SPDX-License-Identifier: MIT */
/* What a build of dsutrace holds. The full one and the recorder each have a contents.c. */
#ifndef DSU_TOOLS_CONTENTS_H
#define DSU_TOOLS_CONTENTS_H

#include "command.h"
#include "record/parts.h"

#define DSU_COMMANDS_MAX 32

extern const struct dsu_subcommand *const dsu_commands[];
extern const size_t dsu_command_count;
extern const struct dsu_recorder_parts dsu_recorder_parts;

#endif
