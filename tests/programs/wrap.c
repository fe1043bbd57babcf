// SPDX-License-Identifier: MIT
/* wrap IMAGE GLOB OUTPUT: enables tracepoints in memory, as someone else's loader would. */
#include <dsutrace/dsutrace.h>
#include <stdio.h>
#include "must.h"

int main(int argc, char **argv)
{
	static char elf[1 << 20];
	FILE *in = argc == 4 ? fopen(argv[1], "rb") : NULL, *out = in ? fopen(argv[3], "wb") : NULL;
	size_t size = out ? fread(elf, 1, sizeof(elf), in) : 0, enabled = 0;
	const struct dsu_catalog *catalog;
	struct dsu_image *image;

	require(size && feof(in));
	must(dsu_image_wrap(elf, size, &image));
	require(code_of(dsu_image_switch(image, "no:such", true)) == DSU_ERROR_NOT_FOUND);
	must(dsu_image_switch(image, argv[2], true));
	catalog = dsu_image_catalog(image);
	for (size_t i = 0; dsu_catalog_name(catalog, i); i++)
		enabled += dsu_catalog_state(catalog, i) == DSU_STATE_ON;
	require(enabled == 1);
	dsu_image_close(image);
	return fwrite(elf, size, 1, out) != 1 || fclose(out) || fclose(in);
}
