// SPDX-License-Identifier: MIT
/*
 * catalogs image FILE: switches test:hundredth of firmware/counter.c on, and prints its site.
 * catalogs card FILE: loads that file, and runs it.
 * catalogs board FILE: prints the tracepoints of a board that runs FILE.
 */
#include <dsutrace/dsutrace.h>
#include <stdio.h>
#include <string.h>
#include "must.h"

static size_t number_of(const struct dsu_catalog *catalog, const char *name)
{
	size_t number = 0;

	while (number < dsu_catalog_count(catalog) &&
	       strcmp(dsu_catalog_name(catalog, number), name) != 0)
		number++;
	require(number < dsu_catalog_count(catalog));
	return number;
}

static void switch_in_file(const char *path)
{
	const struct dsu_catalog *catalog;
	struct dsu_image *image;
	enum dsu_format format;
	size_t size, number;
	unsigned int line;
	uint64_t address;
	const char *file;
	bool is_signed;

	must(dsu_image_open(path, &image));
	catalog = dsu_image_catalog(image);
	require(!dsu_catalog_name(catalog, dsu_catalog_count(catalog)));
	number = number_of(catalog, "test:count");
	require(!strcmp(dsu_catalog_field(catalog, number, 1, &format, &size, &is_signed),
			"inverse"));
	require(format == DSU_FORMAT_HEX && size == 4 && !is_signed);
	require(!dsu_catalog_field(catalog, number, 2, &format, &size, &is_signed));

	number = number_of(catalog, "test:hundredth");
	file = dsu_catalog_site(catalog, number, 0, &line, &address);
	require(file && address);
	printf("%s:%u\n", file, line);
	require(!dsu_catalog_site(catalog, number, 100, &line, &address));
	must(dsu_image_switch(image, "test:hundredth", true));
	must(dsu_image_save(image));
	dsu_image_close(image);
}

static enum dsu_state state_on(struct dsu_device *dev, const char *cluster, const char *name)
{
	struct dsu_catalog *catalog;
	enum dsu_state state;

	must(dsu_device_catalog(dev, cluster, &catalog));
	state = dsu_catalog_state(catalog, number_of(catalog, name));
	dsu_catalog_free(catalog);
	return state;
}

static void run_on_card(struct dsu_device *dev, const char *path)
{
	struct dsu_image *image;
	int status = -1;

	must(dsu_image_open(path, &image));
	must(dsu_device_load(dev, image, "0-1"));
	dsu_image_close(image);
	require(state_on(dev, "1", "test:hundredth") == DSU_STATE_ON);
	require(code_of(dsu_device_switch(dev, "1", "no:such", true)) == DSU_ERROR_NOT_FOUND);
	must(dsu_device_switch(dev, "1", "test:count", true));
	require(state_on(dev, "0", "test:count") == DSU_STATE_OFF);
	require(state_on(dev, "1", "test:count") == DSU_STATE_ON);
	must(dsu_device_start(dev, "0-1"));
	must(dsu_device_wait(dev, "0-1", -1, &status));
	require(status == 0);
}

static void list_board(struct dsu_device *dev, const char *path)
{
	struct dsu_catalog *catalog;

	require(code_of(dsu_device_describe(dev, "/no/such.elf")) == DSU_ERROR_NOT_FOUND);
	must(dsu_device_describe(dev, path));
	must(dsu_device_catalog(dev, "0", &catalog));
	for (size_t i = 0; i < dsu_catalog_count(catalog); i++)
		puts(dsu_catalog_name(catalog, i));
	dsu_catalog_free(catalog);
}

int main(int argc, char **argv)
{
	struct dsu_device *dev;

	require(argc == 3);
	if (!strcmp(argv[1], "image")) {
		switch_in_file(argv[2]);
		return 0;
	}
	must(dsu_device_open(NULL, &dev));
	if (!strcmp(argv[1], "card"))
		run_on_card(dev, argv[2]);
	else
		list_board(dev, argv[2]);
	dsu_device_close(dev);
	return 0;
}
