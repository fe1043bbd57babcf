// SPDX-License-Identifier: MIT
#include "record/symbols.h"

#include "base/units.h"
#include "catalog/symbols.h"

static bool samples_itself(const struct dsu_catalog *catalog)
{
	dsu_vector_for_each(tp, &catalog->tracepoints) {
		if (!strcmp(tp->name, DSU_SOFT_SAMPLE))
			return true;
	}
	return false;
}

static struct dsu_image *find_image(const struct dsu_catalog *catalog, const dsu_strings *described)
{
	struct dsu_image *image = dsu_image_of(catalog, catalog->path);

	dsu_vector_for_each(path, described)
		image = image ?: dsu_image_of(catalog, *path);
	return image;
}

bool dsu_catalog_with_symbols(const struct dsu_catalog *catalog, const struct dsu_record_plan *plan,
			      dsu_bytes *entries)
{
	struct dsu_image *image;
	bool stored;

	/* Without --profile its samples may still be switched on while it runs. */
	if (!plan->sample_period_ns && !samples_itself(catalog))
		return false;
	image = find_image(catalog, &plan->described_images);
	if (!image) {
		if (plan->sample_period_ns)
			dsu_say("%s: is not here as it was loaded, so its profile will have no "
				"functions; name its file with --elf",
				catalog->path);
		return false;
	}
	stored = dsu_bytes_append(entries, catalog->entries.items, catalog->entries.count) &&
		 dsu_image_add_symbols(image, entries) && entries->count <= DSU_CATALOG_MAX;
	if (!stored)
		dsu_say("%s: its functions and lines take more than %s, so its profile will have "
			"none; give --elf a copy without debugging information",
			image->name, dsu_size_label(DSU_CATALOG_MAX).text);
	dsu_image_close(image);
	return stored;
}
