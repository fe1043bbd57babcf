// SPDX-License-Identifier: MIT
#include "target.h"

enum {
	KEY_ELF = 512
};

static const struct argp_option options[] = {
	{ "image", 'i', "IMAGE", 0, "An ELF file", 1 },
	{ "device", 'd', "DEVICE", 0, "A running card; the default is $DSU_DEVICE, else the first",
	  1 },
	{ "clusters", 'c', "CLUSTERS", 0, "Only these clusters of the card, such as 0-3,io0", 1 },
	{ "elf", KEY_ELF, "FILE", 0, "What a board runs, unless a recorder has been told", 1 },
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
	case KEY_ELF:
		target->elf = arg;
		return 0;
	case ARGP_KEY_END:
		if (target->image && (target->clusters || target->elf))
			argp_error(state,
				   "--clusters and --elf are for a device, not for an image");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = { .options = options, .parser = parse };

const struct argp_child dsu_target_children[] = { { .argp = &argp }, { 0 } };

struct dsu_error *dsu_target_open(const struct dsu_target *target, struct dsu_device **dev)
{
	struct dsu_error *err;

	DSU_TRY(dsu_device_open(target->device, dev));
	err = target->elf ? dsu_device_describe(*dev, target->elf) : NULL;
	if (err)
		dsu_device_close(*dev);
	return err;
}
