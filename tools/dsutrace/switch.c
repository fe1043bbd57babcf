// SPDX-License-Identifier: MIT
/* enable and disable. */
#include "card/device.h"
#include "target.h"

struct arguments {
	struct dsu_target target;
	dsu_strings globs;
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct arguments *args = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &args->target;
	else if (key == ARGP_KEY_ARG)
		dsu_target_add_globs(state, &args->globs, arg);
	else if (key == ARGP_KEY_NO_ARGS)
		argp_error(state, "name the tracepoints, such as 'app:*'");
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static struct dsu_error *switch_in_file(const struct arguments *args, bool on)
{
	struct dsu_error *err = NULL;
	struct dsu_image *image;

	DSU_TRY(dsu_image_open(args->target.image, &image));
	dsu_vector_for_each(glob, &args->globs)
		err = err ?: dsu_image_switch(image, *glob, on);
	err = err ?: dsu_image_save(image);
	dsu_image_close(image);
	return err;
}

static struct dsu_error *switch_on_card(const struct arguments *args, bool on)
{
	struct dsu_device *dev;
	struct dsu_error *err;

	DSU_TRY(dsu_target_open(&args->target, &dev));
	err = dsu_device_switch_all(dev, args->target.clusters, &args->globs, on);
	dsu_device_close(dev);
	return err;
}

static int run(int argc, char **argv, bool on)
{
	const struct argp argp = {
		.parser = parse,
		.args_doc = "GLOB...",
		.children = dsu_target_children,
		.doc = on ? "Switch tracepoints on, in an ELF file or on a running card."
			    "\vExample:\n  dsutrace enable -i firmware.elf 'app:*'" :
			    "Switch tracepoints off, in an ELF file or on a running card."
			    "\vExample:\n  dsutrace disable -c 0-3 'app:work*'",
	};
	static struct arguments args;

	dsu_parse_arguments(&argp, argc, argv, 0, &args);
	return dsu_conclude(args.target.image ? switch_in_file(&args, on) :
						switch_on_card(&args, on),
			    EXIT_SUCCESS);
}

static int enable(int argc, char **argv)
{
	return run(argc, argv, true);
}

static int disable(int argc, char **argv)
{
	return run(argc, argv, false);
}

const struct dsu_subcommand dsu_cmd_enable = { "enable", "Switch tracepoints on", enable };
const struct dsu_subcommand dsu_cmd_disable = { "disable", "Switch tracepoints off", disable };
