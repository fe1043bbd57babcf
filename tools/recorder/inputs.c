// SPDX-License-Identifier: MIT
/* These are the formats that the recorder-only build reads, to show events as they come. */
#include "input/input.h"

const struct dsu_input_ops *const dsu_input_formats[] = { &dsu_capture_input, NULL };
