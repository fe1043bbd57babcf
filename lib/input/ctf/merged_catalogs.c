// SPDX-License-Identifier: MIT
#include "input/ctf/merged_catalogs.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include "base/file.h"
#include "capture/writer.h"

#define PATH_FORMAT "%s/" DSU_CATALOGS_FILE

static bool is_needed(const struct dsu_capture *capture)
{
	dsu_vector_for_each(catalog, &capture->catalogs) {
		if ((*catalog)->has_symbols || (*catalog)->dependencies.count ||
		    (*catalog)->meanings.count)
			return true;
	}
	return false;
}

static void put_chunks(struct dsu_writer *writer, const struct dsu_capture *capture)
{
	const struct dsu_capture_header header = { .version = DSU_CAPTURE_VERSION,
						   .card = capture->header.card };
	const struct dsu_capture_end end = { 0 };

	dsu_writer_put(writer, DSU_CHUNK_HEADER, &header, sizeof(header));
	for (size_t i = 0; i < capture->generations.capacity; i++) {
		const struct dsu_table_slot *slot = &capture->generations.slots[i];
		ssize_t index = slot->value ? dsu_capture_catalog_index(capture, slot->key.low) :
					      -1;

		if (index >= 0)
			dsu_writer_put_catalog(writer, slot->key.low,
					       &capture->catalogs.items[index]->entries);
	}
	dsu_writer_put(writer, DSU_CHUNK_END, &end, sizeof(end));
}

struct dsu_error *dsu_save_merged_catalogs(const struct dsu_capture *capture, const char *folder)
{
	struct dsu_writer writer;
	struct dsu_error *err;
	char *path;

	if (!is_needed(capture))
		return NULL;
	path = dsu_format(PATH_FORMAT, folder);
	if (!path)
		return dsu_no_memory();
	dsu_writer_init(&writer, open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666), path);
	writer.errnum = writer.fd < 0 ? errno : 0;
	put_chunks(&writer, capture);
	/* The writer's own message is for a recording. */
	dsu_error_free(dsu_writer_flush(&writer));
	err = writer.errnum ? dsu_fail_errno(writer.errnum, "%s", path) : NULL;
	dsu_writer_close(&writer);
	return err;
}

void dsu_load_merged_catalogs(struct dsu_capture *capture, const char *folder,
			      struct dsu_damage *damage)
{
	__autofree char *path = dsu_format(PATH_FORMAT, folder);
	struct dsu_capture saved = { .fd = -1 };
	struct dsu_error *err;

	if (path && access(path, F_OK))
		return;
	err = path ? dsu_capture_open(&saved, path, damage) : dsu_no_memory();
	if (err)
		dsu_damage_report(damage, 0, "left out: %s", dsu_error_message(err));
	dsu_error_free(err);
	capture->catalogs = saved.catalogs;
	capture->generations = saved.generations;
	memset(&saved.catalogs, 0, sizeof(saved.catalogs));
	saved.generations = (struct dsu_table){ 0 };
	dsu_capture_close(&saved);
}
