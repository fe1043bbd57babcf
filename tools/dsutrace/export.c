// SPDX-License-Identifier: MIT
#include <unistd.h>
#include "base/file.h"
#include "export/script.h"
#include "reader.h"
#include "timeline/ctf.h"

enum {
	KEY_COUNTER = 256
};

enum format {
	PERFETTO,
	CHROME,
	PAJE,
	OTF2
};

static const char *const formats[] = { "perfetto", "chrome", "paje", "otf2" };

struct arguments {
	struct dsu_reader reader; /* first, for dsu_reader_parse_json() */
	enum format format;
	const char *path;
	dsu_strings counters;
};

static const struct argp_option options[] = {
	{ "format", 'f', "FORMAT", 0, "perfetto (the default), chrome, paje or otf2", 1 },
	{ "output", 'o', "FILE", 0, "The file to write; - is standard output", 1 },
	{ "counter", KEY_COUNTER, "EVENT.FIELD", 0, "Draw this field as a counter too", 1 },
	{ 0 },
};

static enum format find_format(struct argp_state *state, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (!strcasecmp(name, formats[i]))
			return i;
	}
	argp_error(state,
		   "--format: '%s' is none of perfetto, chrome, paje and otf2; "
		   "for CTF use 'dsutrace merge'",
		   name);
	return PERFETTO;
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct arguments *args = state->input;

	switch (key) {
	case 'f':
		args->format = find_format(state, arg);
		return 0;
	case 'o':
		args->path = arg;
		args->reader.streams = !strcmp(arg, "-");
		return 0;
	case KEY_COUNTER:
		dsu_add_argument(state, &args->counters, arg);
		return 0;
	case ARGP_KEY_END:
		if (!args->path)
			argp_error(state, "name the file to write, with -o FILE");
		return 0;
	default:
		return dsu_reader_parse_json(key, arg, state);
	}
}

static bool lies_in_ctf(const char *path)
{
	const char *slash = strrchr(path, '/');
	__autofree char *folder = dsu_format("%.*s.", slash ? (int)(slash + 1 - path) : 0, path);
	__autofree char *metadata = folder && dsu_holds_ctf(folder) && dsu_ctf_plugin() ?
					    dsu_ctf_metadata(folder) :
					    NULL;

	return metadata;
}

/* A trace cannot be made again, and a stray file in a CTF folder makes that unreadable. */
static struct dsu_error *open_output(struct dsu_output *out, const char *path, enum format format)
{
	if (!strcmp(path, "-") && format != OTF2)
		return dsu_output_init(out, STDOUT_FILENO, "standard output");
	if (dsu_looks_like_capture(path) || lies_in_ctf(path))
		return dsu_fail(DSU_ERROR_INVALID,
				"%s: is part of a trace; name another file for -o", path);
	return format == OTF2 ? dsu_check_otf2_path(path) : dsu_output_create(out, path);
}

static struct dsu_error *paint(struct arguments *args, struct dsu_scene *scene,
			       struct dsu_output *out)
{
	struct dsu_reading *reading = &args->reader.reading;
	struct dsu_painter *painter = args->format == CHROME ?
					      dsu_chrome_painter(out, reading->timeline) :
					      dsu_perfetto_painter(out, reading->timeline);

	return painter ? dsu_scene_draw(scene, painter, &reading->tally) : dsu_no_memory();
}

static struct dsu_error *write_script(struct arguments *args, struct dsu_scene *scene,
				      struct dsu_output *out)
{
	struct dsu_script script;
	struct dsu_error *err;

	dsu_script_init(&script, args->reader.reading.timeline, args->format == OTF2);
	err = dsu_scene_draw(scene, &script.painter, &args->reader.reading.tally);
	if (!err)
		err = args->format == OTF2 ? dsu_write_otf2(&script, args->path) :
					     dsu_write_paje(&script, out);
	dsu_script_free(&script);
	return err;
}

static struct dsu_error *export(struct arguments *args)
{
	struct dsu_reader *reader = &args->reader;
	struct dsu_output out = { 0 };
	struct dsu_scene *scene;
	struct dsu_error *err = dsu_scene_create(reader->reading.timeline,
						 &reader->reading.selection,
						 &reader->query.declared, &args->counters, &scene);

	err = err ?: open_output(&out, args->path, args->format);
	if (!err)
		err = args->format >= PAJE ? write_script(args, scene, &out) :
					     paint(args, scene, &out);
	dsu_scene_free(scene);
	return dsu_first_error(err, dsu_output_close(&out));
}

static int run(int argc, char **argv)
{
	static const struct argp argp = {
		.options = options,
		.parser = parse,
		.children = dsu_reader_children,
		.doc = "Write a file for Perfetto or another viewer."
		       "\vExamples:\n  dsutrace export --begin 1.2s --end 1.3s -o slow.pftrace recording\n"
		       "  dsutrace export --format otf2 -o job.otf2 recording",
	};
	static struct arguments args;

	dsu_parse_arguments(&argp, argc, argv, 0, &args);
	return dsu_reader_conclude(&args.reader, dsu_reader_open(&args.reader) ?: export(&args));
}

const struct dsu_subcommand dsu_cmd_export = { "export",
					       "Write a file for Perfetto, ViTE or Vampir", run };
