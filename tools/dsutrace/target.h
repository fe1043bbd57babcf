/* SPDX-License-Identifier: MIT */
/* The options that name an image or a running card. */
#ifndef DSU_TOOLS_TARGET_H
#define DSU_TOOLS_TARGET_H

#include <dsutrace/dsutrace.h>
#include "command.h"

struct dsu_target {
	/* With neither, it is the default card. */
	const char *image, *device;
	const char *clusters;
	/* These two are for a board. */
	dsu_strings described_images;
	uint32_t baud;
};

/* The input is a struct dsu_target. */
extern const struct argp_child dsu_target_children[];

/* This is dsu_add_globs(), but it refuses the name of a file, which belongs after -i. */
void dsu_target_add_globs(struct argp_state *state, dsu_strings *globs, char *text);

uint32_t dsu_baud_argument(struct argp_state *state, const char *text);

struct dsu_error *dsu_target_open(const struct dsu_target *target, struct dsu_device **dev);

#endif
