#include "command.h"
const struct dsu_subcommand dsu_cmd_view = { "view", "", 0 };
