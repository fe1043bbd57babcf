// SPDX-License-Identifier: MIT
#include "card/uio.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/pci_regs.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>
#include "base/file.h"
#include "base/units.h"
#include "card/pci_resource.h"

/* The kernel's MAX_UIO_MAPS is 5. A window's lock has room for this many. */
#define MAPS_MAX 16
#define NAME_ROOM 128

struct maps {
	unsigned int count;
	struct dsu_uio_map items[MAPS_MAX];
	char names[MAPS_MAX][NAME_ROOM];
};

/* Gives the path of @entry in the sysfs folder of the character device @device, or NULL. */
static char *in_sysfs(const char *device, const char *entry)
{
	struct stat st;

	if (stat(device, &st) || !S_ISCHR(st.st_mode))
		return NULL;
	return dsu_format("/sys/dev/char/%u:%u/%s", major(st.st_rdev), minor(st.st_rdev), entry);
}

static bool is_uio(const char *path)
{
	__autofree char *link = in_sysfs(path, "subsystem");
	__autofree char *subsystem = link ? realpath(link, NULL) : NULL;

	return subsystem && !strcmp(basename(subsystem), "uio");
}

size_t dsu_uio_device_length(const char *name)
{
	if (!access(name, F_OK))
		return is_uio(name) ? strlen(name) : 0;
	/* Both a link to the device and a map's name may hold a PCI address, with its colons. */
	for (const char *colon = name; (colon = strchr(colon, ':')); colon++) {
		__autofree char *device = strndup(name, colon - name);

		if (device && is_uio(device))
			return colon - name;
	}
	return 0;
}

static bool is_pci_generic(const char *device)
{
	__autofree char *folder = in_sysfs(device, ".");
	__autofree char *driver = dsu_read_line(folder, "name");

	return driver && !strcmp(driver, "uio_pci_generic");
}

/* Gives the end of a message about a map that may be missing. */
static const char *missing_maps_hint(const char *device)
{
	if (!is_pci_generic(device))
		return "";
	return "; uio_pci_generic leaves out BARs that are 64-bit or prefetchable, so name the "
	       "resourceN file for those";
}

static uint64_t read_number(const char *folder, const char *name)
{
	__autofree char *text = dsu_read_line(folder, name);

	return text ? strtoull(text, NULL, 0) : 0;
}

static bool read_next_map(const char *all, struct maps *maps)
{
	__autofree char *folder = dsu_format("%s/map%u", all, maps->count);
	__autofree char *name = dsu_read_line(folder, "name");
	/*
	 * A driver either rounds the address down to a page and gives the rest as the offset, or
	 * leaves it unaligned. Both ways, the size counts from the address.
	 */
	uint64_t unaligned = read_number(folder, "addr") % getpagesize();
	uint64_t start = read_number(folder, "offset") ?: unaligned;
	uint64_t size = read_number(folder, "size"), end = unaligned + size;

	if (!size)
		return false;
	maps->items[maps->count] = (struct dsu_uio_map){ .index = maps->count,
							 .start = start,
							 .size = end - MIN(start, end) };
	snprintf(maps->names[maps->count++], NAME_ROOM, "%s", name ?: "");
	return true;
}

/* Takes over @cause, and follows it with the maps as they can be named. */
static struct dsu_error *list_maps(const char *device, const struct maps *maps, char *cause)
{
	char *text = cause ? dsu_format("%s; name one of its maps:", cause) : NULL;
	struct dsu_error *err;

	free(cause);
	for (unsigned int i = 0; text && i < maps->count; i++) {
		const char *name = maps->names[i];
		char *longer = dsu_format("%s%s %s:map%u (%s%s%s)", text, i ? "," : "", device, i,
					  name, *name ? ", " : "",
					  dsu_size_label(maps->items[i].size).text);

		free(text);
		text = longer;
	}
	err = text ? dsu_fail(DSU_ERROR_INVALID, "%s: %s%s", device, text,
			      missing_maps_hint(device)) :
		     dsu_no_memory();
	free(text);
	return err;
}

/* Gives how many maps are called @wanted, and the last of them in *@index. A number comes first. */
static unsigned int match(const struct maps *maps, const char *wanted, unsigned int *index)
{
	unsigned int matches = 0;

	for (unsigned int i = 0; i < maps->count; i++) {
		char number[16];

		snprintf(number, sizeof(number), "map%u", i);
		if (!strcmp(wanted, number)) {
			*index = i;
			return 1;
		}
		if (*wanted && !strcmp(wanted, maps->names[i])) {
			*index = i;
			matches++;
		}
	}
	return matches;
}

struct dsu_error *dsu_uio_find_map(const char *device, const char *wanted, uint64_t offset,
				   uint64_t size, struct dsu_uio_map *map)
{
	__autofree char *folder = in_sysfs(device, "maps");
	struct maps maps = { 0 };
	unsigned int index = 0, matches;

	while (folder && maps.count < MAPS_MAX && read_next_map(folder, &maps))
		;
	if (!maps.count)
		return dsu_fail(DSU_ERROR_INVALID,
				"%s: its driver offers no memory; name another device%s", device,
				missing_maps_hint(device));
	/* Another map is likely to hold registers, which a search for the firmware must not read. */
	if (!wanted && !size && maps.count > 1)
		return list_maps(device, &maps, dsu_format("has %u maps", maps.count));
	matches = wanted ? match(&maps, wanted, &index) : 1;
	if (matches != 1)
		return list_maps(device, &maps,
				 dsu_format("has %s called '%s'",
					    matches ? "several maps" : "no map", wanted));
	*map = maps.items[index];
	if (dsu_fits(offset, size, map->size))
		return NULL;
	return list_maps(device, &maps,
			 dsu_format("%" PRIu64 " bytes at %#" PRIx64
				    " lie beyond map%u, and an offset counts from its map's start",
				    size, offset, index));
}

struct dsu_error *dsu_uio_check_use(const char *device)
{
	__autofree char *link = in_sysfs(device, "device");
	__autofree char *function = link ? realpath(link, NULL) : NULL;
	int command;

	if (!function || !is_pci_generic(device))
		return NULL;
	command = dsu_pci_command(function);
	if (command < 0 || !(command & PCI_COMMAND_MASTER))
		return NULL;
	return dsu_fail(DSU_ERROR_BUSY,
			"%s: the card's DMA is on, and uio_pci_generic stops it whenever a program "
			"closes this device; name /sys/bus/pci/devices/%s/resourceN instead",
			device, basename(function));
}

struct dsu_error *dsu_uio_refusal(const char *device, int errnum)
{
	switch (errnum) {
	case EACCES:
		return dsu_fail(
			DSU_ERROR_PERMISSION,
			"%s: permission denied; run as root, or give it to your group with "
			"a udev rule such as SUBSYSTEM==\"uio\", GROUP=\"dsu\", MODE=\"0660\"",
			device);
	case EINVAL:
	case ENODEV:
		return dsu_fail(DSU_ERROR_INVALID,
				"%s: the kernel does not map this range (%s), as when its driver "
				"has not rounded the map to whole pages; name another map, or mend "
				"the driver",
				device, strerror(errnum));
	default:
		return dsu_fail_errno(errnum, "%s", device);
	}
}
