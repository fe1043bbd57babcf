// SPDX-License-Identifier: MIT
#include "timeline/source.h"

const struct dsu_catalog *dsu_source_catalog(const struct dsu_source *source, uint32_t generation)
{
	ssize_t index = source->images ? dsu_capture_catalog_index(source->images, generation) : -1;

	return index < 0 ? NULL : source->images->catalogs.items[index];
}

const struct dsu_catalog *dsu_source_catalog_at(const struct dsu_source *source, size_t index)
{
	return source->images && index < source->images->catalogs.count ?
		       source->images->catalogs.items[index] :
		       NULL;
}
