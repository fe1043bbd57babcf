// SPDX-License-Identifier: MIT
/* What a merge has carried over, with its checksum put right. It is replayed beside a seed's events. */
#include "input/carried.h"

#include <fcntl.h>
#include <unistd.h>
#include "analysis/check.h"
#include "analysis/stats.h"
#include "base/file.h"
#include "export/exporter.h"
#include "export/merge.h"
#include "fuzz.h"
#include "model/names.h"

static struct dsu_error *follow_names(struct dsu_reading *reading, struct dsu_output *out)
{
	struct dsu_thread_names names;
	const struct dsu_event *event;

	fuzz_must(dsu_thread_names_init(&names, reading));
	while ((event = dsu_timeline_step(reading->timeline))) {
		dsu_thread_names_feed(&names, event);
		dsu_put(out, dsu_thread_name_at(&names, event) ?: "");
	}
	return dsu_thread_names_free(&names);
}

static struct dsu_error *stats(struct dsu_reading *reading, struct dsu_output *out)
{
	struct dsu_stats all;
	struct dsu_error *err = dsu_stats_init(&all, reading) ?: dsu_stats_run(&all);

	(void)out;
	dsu_stats_free(&all);
	return err;
}

static struct dsu_error *check(struct dsu_reading *reading, struct dsu_output *out)
{
	struct dsu_check verdict;
	struct dsu_error *err = dsu_check_run(&verdict, reading);

	(void)out;
	dsu_check_free(&verdict);
	return err;
}

static struct dsu_error *perfetto(struct dsu_reading *reading, struct dsu_output *out)
{
	struct dsu_exporter *exporter = NULL;
	struct dsu_model model;
	struct dsu_error *err = dsu_model_init(&model, reading);

	err = err ?: dsu_exporter_create(&model, &(dsu_strings){ 0 }, &exporter);
	err = err ?: dsu_exporter_run(exporter, dsu_perfetto_writer(out, &model));
	dsu_exporter_free(exporter);
	dsu_model_free(&model);
	return err;
}

static struct dsu_error *merge(struct dsu_reading *reading, struct dsu_output *out)
{
	__autofree char *folder = fuzz_path("merged");

	(void)out;
	return dsu_merge(reading, folder);
}

/* The capture stands in for the folder's streams, so that Babeltrace is not needed. */
static void read_with(char *folder, fuzz_reader *use)
{
	static const char *path = FUZZ_SEEDS "/capture/threads.dsu";
	static const struct dsu_query query = { .paths = { &path, 1, 1 } };
	struct dsu_candidate candidate = { .path = folder, .origin.is_merged = true };
	struct dsu_opening opening = { .candidates = { &candidate, 1, 1 } };
	struct dsu_carried_files loaded = { 0 };
	struct dsu_reading reading;
	struct dsu_output out;

	fuzz_must(dsu_timeline_open(&path, 1, &opening.timeline));
	opening.timeline->bases.items[0]->path = folder;
	dsu_load_carried(&opening, &loaded);
	dsu_place_carried(opening.timeline, &loaded);
	free(loaded.files.items);
	fuzz_must(dsu_output_init(&out, -1, "memory"));
	if (fuzz_ok(dsu_reading_adopt(&reading, &query, opening.timeline)))
		fuzz_ok(use(&reading, &out));
	fuzz_must(dsu_output_close(&out));
	dsu_reading_close(&reading);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static fuzz_reader *const readers[] = { follow_names, stats, check, perfetto, merge };
	__autofree char *folder = fuzz_path("window");
	__autofree char *path = dsu_format("%s/" DSU_CARRIED_FILE, folder);
	uint64_t checksum = dsu_key_of(data, size).low;
	int fd;

	fuzz_must(dsu_make_folder(folder));
	fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	fuzz_require(!dsu_write_all(fd, data, size) &&
		     !dsu_write_all(fd, &checksum, sizeof(checksum)));
	close(fd);
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
		read_with(folder, readers[i]);
	return 0;
}
