// SPDX-License-Identifier: MIT
/* What users type to select events. Each line is a letter for the option, and then its argument. */
#include "export/scene.h"
#include "fuzz.h"

#define LINES_MAX 12

static dsu_strings counters;

static struct dsu_error *export(struct dsu_reading *reading, struct dsu_output *out)
{
	struct dsu_scene *scene;
	struct dsu_error *err = dsu_scene_create(reading->timeline, &reading->selection,
						 &reading->query->declared, &counters, &scene);

	err = err   ?:
		      dsu_scene_draw(scene, dsu_chrome_painter(out, reading->timeline),
				     &reading->tally);
	dsu_scene_free(scene);
	return err;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char letters[] = "wesfpc";
	const char *path = FUZZ_SEEDS "/capture/threads.dsu";
	struct dsu_query query = { .paths = { &path, 1, 1 } };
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
