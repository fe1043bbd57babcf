// SPDX-License-Identifier: MIT
#include "input/input.h"

const struct dsu_input_ops *const dsu_input_formats[] = {
	&dsu_capture_input,   &dsu_ctf_input,	  &dsu_ftrace_input,
	&dsu_trace_dat_input, &dsu_foreign_input, NULL,
};
