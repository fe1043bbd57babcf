// SPDX-License-Identifier: MIT
#include <unistd.h>
#include "report/destination.h"
#include "export/exporter.h"
#include "export/sorted.h"
#include "reader.h"
#include "sql/database.h"

enum {
	KEY_COUNTER = 256
};

enum format {
	PERFETTO,
	CHROME,
	PAJE,
	OTF2,
	SQLITE
};

static const char *const formats[] = { "perfetto", "chrome", "paje", "otf2", "sqlite" };

struct arguments {
	struct dsu_reader reader; /* first, for dsu_reader_parse_json() */
	enum format format;
	bool has_format;
	const char *path;
	dsu_strings counters;
	/* The file of an OTF2 archive that readers open. */
	char *anchor;
	struct dsu_destination destination;
	struct dsu_model model;
};

static const struct argp_option options[] = {
	{ "format", 'f', "FORMAT", 0,
	  "perfetto, chrome, paje, otf2 or sqlite; else FILE's ending decides", 1 },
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
		   "--format: '%s' is none of perfetto, chrome, paje, otf2 and sqlite; "
		   "for CTF use 'dsutrace merge'",
		   name);
	return PERFETTO;
}

/* @fallback is for an ending that says nothing. */
static enum format format_of_ending(const char *path, enum format fallback)
{
	static const struct {
		const char *ending;
		enum format format;
	} known[] = {
		{ ".pftrace", PERFETTO }, { ".perfetto-trace", PERFETTO },
		{ ".json", CHROME },	  { ".paje", PAJE },
		{ ".otf2", OTF2 },	  { ".sqlite", SQLITE },
		{ ".sqlite3", SQLITE },	  { ".db", SQLITE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (!strcasecmp(strrchr(path, '.') ?: "", known[i].ending))
			return known[i].format;
	}
	return fallback;
}

static void choose_format(struct argp_state *state, struct arguments *args)
{
	enum format named = format_of_ending(args->path, args->format);

	if (!args->has_format)
		args->format = named;
	else if (args->format == PERFETTO && named == CHROME)
		argp_error(state,
			   "%s: Perfetto's format is not JSON; end the name in .pftrace, or give "
			   "--format chrome",
			   args->path);
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct arguments *args = state->input;

	switch (key) {
	case 'f':
		args->format = find_format(state, arg);
		args->has_format = true;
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
		else
			choose_format(state, args);
		return 0;
	default:
		return dsu_reader_parse_json(key, arg, state);
	}
}

static struct dsu_error *write_directly(struct arguments *args, struct dsu_exporter *exporter,
					struct dsu_output *out)
{
	struct dsu_writer *writer = args->format == CHROME ? dsu_chrome_writer(out, &args->model) :
							     dsu_perfetto_writer(out, &args->model);

	return writer ? dsu_exporter_run(exporter, writer) : dsu_no_memory();
}

static struct dsu_error *write_sorted(struct arguments *args, struct dsu_exporter *exporter,
				      struct dsu_output *out)
{
	struct dsu_sorted_export export;
	struct dsu_error *err;

	dsu_sorted_export_init(&export, &args->model, args->format == OTF2);
	err = dsu_exporter_run(exporter, &export.writer);
	if (!err)
		err = args->format == OTF2 ? dsu_write_otf2(&export, args->destination.path) :
					     dsu_write_paje(&export, out);
	dsu_sorted_export_free(&export);
	return err;
}

static struct dsu_error *open_output(struct arguments *args, struct dsu_output *out)
{
	struct dsu_destination *destination = &args->destination;
	const dsu_strings *inputs = &args->reader.query.paths;

	if (args->format == OTF2) {
		DSU_TRY(dsu_find_otf2_anchor(args->path, &args->anchor));
		return dsu_destination_open(destination, args->anchor, DSU_TO_FILES, inputs);
	}
	if (!strcmp(args->path, "-")) {
		DSU_TRY(dsu_output_init(out, STDOUT_FILENO, "standard output"));
	} else {
		DSU_TRY(dsu_destination_open(destination, args->path, DSU_TO_FILE, inputs));
		if (args->format == SQLITE && destination->staging)
			return NULL;
		DSU_TRY(dsu_output_create(out, destination->path));
	}
	if ((args->format == PERFETTO || args->format == SQLITE) && isatty(out->fd))
		return dsu_fail(DSU_ERROR_USAGE,
				"%s: is a terminal, and %s's format is binary; name a file",
				out->path, args->format == SQLITE ? "SQLite" : "Perfetto");
	return NULL;
}

static struct dsu_error *write_export(struct arguments *args)
{
	struct dsu_output out = { 0 };
	struct dsu_exporter *exporter = NULL;
	struct dsu_error *err = dsu_model_init(&args->model, &args->reader.reading);

	err = err ?: dsu_exporter_create(&args->model, &args->counters, &exporter);
	err = err ?: open_output(args, &out);
	if (!err)
		err = args->format >= PAJE ? write_sorted(args, exporter, &out) :
					     write_directly(args, exporter, &out);
	dsu_exporter_free(exporter);
	dsu_model_free(&args->model);
	err = dsu_first_error(err, dsu_output_close(&out));
	err = dsu_destination_close(&args->destination, err);
	free(args->anchor);
	return err;
}

/* The tables may come from the cache, and then the trace is not even opened. */
static int write_tables(struct arguments *args)
{
	static struct dsu_sql_tables tables;
	struct dsu_output out = { 0 };
	bool is_damaged = false;
	struct dsu_error *err = dsu_field_unpacker_init(&tables.unpacker);

	dsu_reader_prepare(&args->reader);
	err = err ?: open_output(args, &out);
	err = err ?: dsu_tables_open(&tables.stored, &args->reader.query, &args->counters);
	dsu_hide_progress();
	if (!err)
		err = out.start ? dsu_stream_database(&tables, &out) :
				  dsu_write_database(&tables, args->destination.path);
	err = dsu_first_error(err, dsu_output_close(&out));
	err = dsu_destination_close(&args->destination, err);
	err = err ?: dsu_tables_doubts(&tables.stored, dsu_warn, NULL, &is_damaged);
	dsu_tables_close(&tables.stored);
	dsu_field_unpacker_free(&tables.unpacker);
	return dsu_conclude(err, is_damaged ? DSU_EXIT_DAMAGED : EXIT_SUCCESS);
}

static int run(int argc, char **argv)
{
	static const struct argp argp = {
		.options = options,
		.parser = parse,
		.children = dsu_reader_children,
		.doc = "Write a file for Perfetto or another viewer, or the tables of 'dsutrace query'."
		       "\vWithout --format, a name in .json is Chrome's, one in .paje, .otf2 or .sqlite has that "
		       "format, and any other is Perfetto's.\n\n"
		       "Examples:\n  dsutrace export --begin 1.2s --end 1.3s -o slow.pftrace recording\n"
		       "  dsutrace export -o job.otf2 recording",
	};
	static struct arguments args;

	dsu_parse_arguments(&argp, argc, argv, 0, &args);
	if (args.format == SQLITE)
		return write_tables(&args);
	return dsu_reader_conclude(&args.reader,
				   dsu_reader_open(&args.reader) ?: write_export(&args));
}

const struct dsu_subcommand dsu_cmd_export = { "export",
					       "Write a file for Perfetto, ViTE, Vampir or SQLite",
					       run };
