// SPDX-License-Identifier: MIT
/* A firmware image: its segments, its catalogue, its symbols and lines, and switching its sites. */
#include "catalog/symbols.h"
#include "fuzz.h"

static void switch_all(struct dsu_image *image)
{
	struct dsu_image *again;

	if (!fuzz_ok(dsu_image_switch(image, "*", true)))
		return;
	/* A site may lie in the file's own tables, so that it no longer opens. */
	if (fuzz_ok(dsu_image_wrap(image->bytes, image->size, &again)))
		dsu_image_close(again);
}

static void look_up_symbols(const struct dsu_image *image)
{
	struct dsu_catalog *catalog;
	dsu_bytes entries = { 0 };

	fuzz_require(dsu_image_add_symbols(image, &entries));
	/* What we write, we must be able to read. */
	fuzz_must(dsu_catalog_parse(entries.items, entries.count, "symbols", &catalog));
	dsu_vector_for_each(site, &image->catalog->sites) {
		const struct dsu_line *line = dsu_line_at(catalog, site->address);

		fuzz_require(!line || line->address <= site->address);
	}
	dsu_catalog_free(catalog);
	free(entries.items);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct dsu_card_info card = { .memory_size = 2 << 20 };
	struct dsu_image *image;

	if (!fuzz_ok(dsu_image_open(fuzz_file(data, size), &image)))
		return 0;
	fuzz_ok(dsu_image_require_fit(image, &card));
	fuzz_ok(dsu_catalog_require(image->catalog, "near:miss", "image"));
	look_up_symbols(image);
	fuzz_ok(dsu_fault_error("node0", &(struct dsu_cluster_status){ .pc = image->entry },
				image->catalog));
	switch_all(image);
	dsu_image_close(image);
	return 0;
}
