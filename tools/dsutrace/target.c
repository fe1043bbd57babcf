// SPDX-License-Identifier: MIT
#include "target.h"

static const struct argp_option options[] = {
	{ "image", 'i', "IMAGE", 0, "An ELF file", 1 },
	{ "device", 'd', "DEVICE", 0, "A running card; the default is $DSU_DEVICE, else the first",
	  1 },
	{ "clusters", 'c', "CLUSTERS", 0, "Only these clusters of the card, such as 0-3,io0", 1 },
	{ 0 },
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct dsu_target *target = state->input;

	if ((key == 'i' || key == 'd') && (target->image || target->device))
		argp_error(state, "name one image or one device");
	switch (key) {
	case 'i':
		target->image = arg;
		return 0;
	case 'd':
		target->device = arg;
		return 0;
	case 'c':
		target->clusters = arg;
		return 0;
	case ARGP_KEY_END:
		if (target->image && target->clusters)
			argp_error(state, "--clusters is for a card, not for an image");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = { .options = options, .parser = parse };

const struct argp_child dsu_target_children[] = { { .argp = &argp }, { 0 } };
