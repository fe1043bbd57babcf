// SPDX-License-Identifier: MIT
/* What users type to select events. Each line is a letter for the option, and then its argument. */
#include "export/exporter.h"
#include "fuzz.h"

#define LINES_MAX 12

static dsu_strings counters;

static struct dsu_error *export(struct dsu_reading *reading, struct dsu_output *out)
{
	struct dsu_exporter *exporter = NULL;
	struct dsu_model model;
	struct dsu_error *err = dsu_model_init(&model, reading);

	err = err ?: dsu_exporter_create(&model, &counters, &exporter);
	err = err ?: dsu_exporter_run(exporter, dsu_chrome_writer(out, &model));
	dsu_exporter_free(exporter);
	dsu_model_free(&model);
	return err;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char letters[] = "wesfpc";
	const char *paths[] = { FUZZ_SEEDS "/capture/threads.dsu",
				FUZZ_SEEDS "/capture/kinds.dsu" };
	struct dsu_query query = { .paths = { paths, ARRAY_SIZE(paths), 0 } };
	dsu_strings *lists[] = { &query.selection.conditions, &query.selection.events,
				 &query.selection.sources,    &query.declared.flows,
				 &query.declared.spans,	      &counters };
	__autofree char *text = fuzz_text(data, size);
	char *rest = text, *line;

	for (int i = 0; i < LINES_MAX && (line = strsep(&rest, "\n")) && *line; i++) {
		const char *letter = strchr(letters, *line);

		if (letter)
			dsu_vector_push(lists[letter - letters], line + 1);
		else
			*(*line == '<' ? &query.selection.end : &query.selection.begin) = line + 1;
	}
	fuzz_read(&query, export);
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		free(lists[i]->items);
	counters = (dsu_strings){ 0 };
	return 0;
}
