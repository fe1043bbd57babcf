// SPDX-License-Identifier: MIT
#include <unistd.h>
#include "report/finding_rows.h"
#include "reader.h"

static const struct argp_option options[] = {
	{ "json", DSU_KEY_JSON, NULL, 0, "As one object", 1 },
	{ 0 },
};

static struct dsu_error *print_findings(const struct dsu_findings *findings, bool json)
{
	struct dsu_output out;

	if (json) {
		dsu_print_json(dsu_findings_json(findings));
		return NULL;
	}
	DSU_TRY(dsu_output_init(&out, STDOUT_FILENO, "standard output"));
	dsu_put_findings(&out, findings);
	return dsu_output_close(&out);
}

static int run(int argc, char **argv)
{
	static const struct argp argp = {
		.options = options,
		.parser = dsu_reader_parse_json,
		.children = dsu_reader_children,
		.doc = "Look for effects before their causes, losses, damage, missing parts, "
		       "untraced processes, unsynchronised sources, unbalanced spans and tasks that ran "
		       "too early. Also name priority inversions.\vThe exit status is 1 if there is a fault.\n\n"
		       "Example:\n  dsutrace check recording",
	};
	static struct dsu_reader reader;
	struct dsu_check check = { 0 };
	struct dsu_findings findings = { 0 };
	struct dsu_error *err;

	dsu_parse_arguments(&argp, argc, argv, 0, &reader);
	err = dsu_reader_open(&reader);
	err = err ?: dsu_check_run(&check, &reader.reading);
	err = err ?: dsu_findings_collect(&findings, &check, reader.reading.timeline);
	dsu_hide_progress();
	err = err ?: print_findings(&findings, reader.json);
	dsu_findings_free(&findings);
	dsu_check_free(&check);
	dsu_reading_close(&reader.reading);
	return dsu_conclude(err, err || findings.faults ? EXIT_FAILURE : EXIT_SUCCESS);
}

const struct dsu_subcommand dsu_cmd_check = { "check", "Find out whether a trace can be trusted",
					      run };
