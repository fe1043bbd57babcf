// SPDX-License-Identifier: MIT
#include "input/input.h"

const struct dsu_input_ops *const dsu_input_formats[] = {
	&dsu_capture_input,
	&dsu_ctf_input,
	NULL,
};
