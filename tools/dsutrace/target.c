// SPDX-License-Identifier: MIT
#include "target.h"

#include <sys/stat.h>
#include "card/board.h"
#include "card/device.h"

#define BAUD_MIN 50
#define BAUD_MAX 1e8

enum {
	KEY_ELF = 512,
	KEY_BAUD,
};

static const struct argp_option options[] = {
	{ "image", 'i', "IMAGE", 0, "An ELF file", 1 },
	{ "device", 'd', "DEVICE", 0, "A running card; the default is $DSU_DEVICE, else the first",
	  1 },
	{ "clusters", 'c', "CLUSTERS", 0, "Only these clusters of the card, such as 0-3,io0", 1 },
	{ "elf", KEY_ELF, "FILE", 0,
	  "What a board runs, unless a recorder has been told; may be repeated", 1 },
	{ "baud", KEY_BAUD, "RATE", 0,
	  "The rate of a board's serial line, unless a recorder has it", 1 },
	{ 0 },
};

uint32_t dsu_baud_argument(struct argp_state *state, const char *text)
{
	return (uint32_t)dsu_number_argument(state, "--baud", text, BAUD_MIN, BAUD_MAX);
}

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
		dsu_add_argument(state, &target->described_images, arg);
		return 0;
	case KEY_BAUD:
		target->baud = dsu_baud_argument(state, arg);
		return 0;
	case ARGP_KEY_END:
		if (target->image &&
		    (target->clusters || target->described_images.count || target->baud))
			argp_error(
				state,
				"--clusters, --elf and --baud are for a device, not for an image");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = { .options = options, .parser = parse };

const struct argp_child dsu_target_children[] = { { .argp = &argp }, { 0 } };

void dsu_target_add_globs(struct argp_state *state, dsu_strings *globs, char *text)
{
	const char *ending = strrchr(text, '.') ?: "";
	struct stat status;

	/* A pattern without any of these characters matches no tracepoint. */
	if (!strpbrk(text, ":*?[") &&
	    (!strcmp(ending, ".elf") || (!stat(text, &status) && S_ISREG(status.st_mode))))
		argp_error(state, "%s: is no pattern of tracepoints; name an ELF file with -i",
			   text);
	dsu_add_globs(state, globs, text);
}

struct dsu_error *dsu_target_open(const struct dsu_target *target, struct dsu_device **dev)
{
	struct dsu_error *err;

	DSU_TRY(dsu_device_open(target->device, dev));
	err = target->baud ? dsu_board_set_baud((*dev)->link, target->baud) : NULL;
	dsu_vector_for_each(path, &target->described_images)
		err = err ?: dsu_device_describe(*dev, *path);
	if (err)
		dsu_device_close(*dev);
	return err;
}
