// SPDX-License-Identifier: MIT
#include "card/discovery.h"

#include <glob.h>
#include <pci/pci.h>
#include <stdio.h>
#include <unistd.h>
#include "base/file.h"
#include "uapi/dsu_card.h"

#define SYSFS_DEVICES "/sys/bus/pci/devices"

/* The lowest N among the folders @prefix/dsuN, or -1. */
static int lowest_card_under(const char *prefix)
{
	__autofree char *pattern = dsu_format("%s/dsu[0-9]*", prefix);
	unsigned long lowest = ULONG_MAX;
	glob_t found;

	if (!pattern || glob(pattern, 0, NULL, &found))
		return -1;
	for (size_t i = 0; i < found.gl_pathc; i++)
		lowest = MIN(lowest, strtoul(found.gl_pathv[i] + strlen(prefix) + 4, NULL, 10));
	globfree(&found);
	return (int)lowest;
}

static int card_at(const char *address)
{
	__autofree char *folder = dsu_format(SYSFS_DEVICES "/%s/dsu", address);

	return folder ? lowest_card_under(folder) : -1;
}

/* From sysfs, because only root may read the capabilities in configuration space. */
static void describe_link(struct dsu_pci_function *function)
{
	__autofree char *folder = dsu_format(SYSFS_DEVICES "/%s", function->address);
	__autofree char *speed = dsu_read_line(folder, "current_link_speed");
	__autofree char *width = dsu_read_line(folder, "current_link_width");

	if (speed && width)
		snprintf(function->link, sizeof(function->link), "%s x%s", speed, width);
}

static bool describe(struct pci_access *bus, struct pci_dev *dev, struct dsu_pci_function *function)
{
	pci_fill_info(dev, PCI_FILL_IDENT | PCI_FILL_DRIVER);
	*function = (struct dsu_pci_function){ .vendor = dev->vendor_id, .device = dev->device_id };
	snprintf(function->address, sizeof(function->address), "%04x:%02x:%02x.%d", dev->domain,
		 dev->bus, dev->dev, dev->func);
	function->number = card_at(function->address);
	if (function->number < 0 &&
	    (dev->vendor_id != DSU_PCI_VENDOR || dev->device_id != DSU_PCI_DEVICE))
		return false;
	snprintf(function->driver, sizeof(function->driver), "%s",
		 pci_get_string_property(dev, PCI_FILL_DRIVER) ?: "");
	pci_lookup_name(bus, function->name, sizeof(function->name),
			PCI_LOOKUP_VENDOR | PCI_LOOKUP_DEVICE, dev->vendor_id, dev->device_id);
	describe_link(function);
	return true;
}

static int by_address(const void *a, const void *b)
{
	return strcmp(((const struct dsu_pci_function *)a)->address,
		      ((const struct dsu_pci_function *)b)->address);
}

struct dsu_error *dsu_find_cards(dsu_pci_functions *found)
{
	struct dsu_pci_function function;
	struct pci_access *bus;
	bool stored = true;

	/* libpci ends the process where there is no bus. */
	if (access(SYSFS_DEVICES, R_OK))
		return NULL;
	bus = pci_alloc();
	bus->method = PCI_ACCESS_SYS_BUS_PCI;
	pci_init(bus);
	pci_scan_bus(bus);
	for (struct pci_dev *dev = bus->devices; dev && stored; dev = dev->next) {
		if (describe(bus, dev, &function))
			stored = dsu_vector_push(found, function);
	}
	pci_cleanup(bus);
	dsu_vector_sort(found, by_address);
	return stored ? NULL : dsu_no_memory();
}

static bool parse_address(const char *name, char address[DSU_ADDRESS_MAX])
{
	struct pci_filter filter;
	char text[32];

	pci_filter_init(NULL, &filter);
	if (!strchr(name, ':') || !memccpy(text, name, 0, sizeof(text)) ||
	    pci_filter_parse_slot(&filter, text) || filter.bus < 0 || filter.slot < 0 ||
	    filter.func < 0)
		return false;
	snprintf(address, DSU_ADDRESS_MAX, "%04x:%02x:%02x.%d", MAX(filter.domain, 0), filter.bus,
		 filter.slot, filter.func);
	return true;
}

static struct dsu_error *node_of(int number, char **path)
{
	*path = dsu_format("/dev/dsu%d", number);
	return *path ? NULL : dsu_no_memory();
}

struct dsu_error *dsu_resolve_device(const char *name, char **path)
{
	char address[DSU_ADDRESS_MAX];
	int number;

	name = name ?: getenv("DSU_DEVICE");
	if (!name || !*name) {
		number = lowest_card_under(DSU_SYSFS_CLASS);
		if (number >= 0)
			return node_of(number, path);
		return dsu_fail(
			DSU_ERROR_NOT_FOUND,
			"no card found: load the driver ('dsutrace doctor' checks it), name a "
			"device, or use the simulator with 'dsutrace record --sim'");
	}
	if (parse_address(name, address)) {
		number = card_at(address);
		if (number >= 0)
			return node_of(number, path);
		return dsu_fail(
			DSU_ERROR_NOT_FOUND,
			"%s: dsu_pcie drives no card at this address; see 'dsutrace devices'",
			name);
	}
	*path = dsu_format("%s%s", name[strspn(name, "0123456789")] ? "" : "/dev/dsu", name);
	return *path ? NULL : dsu_no_memory();
}
