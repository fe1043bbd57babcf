// SPDX-License-Identifier: MIT
#include "card/pci_resource.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <linux/magic.h>
#include <linux/pci_regs.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <unistd.h>
#include "base/file.h"

/* This is among the flags in the file "resource". */
#define IORESOURCE_IO 0x100

/* Gives the sysfs folder of the function that has the resource file @path, or NULL. */
static char *function_of(const char *path, unsigned int *bar)
{
	char *real = realpath(path, NULL), *name = real ? basename(real) : NULL;
	struct statfs fs;

	if (!real || fnmatch("resource[0-5]?(_wc)", name, FNM_EXTMATCH) || statfs(real, &fs) ||
	    fs.f_type != SYSFS_MAGIC) {
		free(real);
		return NULL;
	}
	*bar = name[strlen("resource")] - '0';
	name[-1] = '\0';
	return real;
}

bool dsu_is_pci_resource(const char *path)
{
	unsigned int bar;
	__autofree char *function = function_of(path, &bar);

	return function;
}

int dsu_pci_command(const char *function)
{
	__autofree char *path = dsu_format("%s/config", function);
	int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	uint16_t command;
	ssize_t got;

	if (fd < 0)
		return -1;
	got = dsu_read_at(fd, &command, sizeof(command), PCI_COMMAND);
	close(fd);
	return got == sizeof(command) ? le16toh(command) : -1;
}

/* The file "resource" has a line for each BAR, with its first address, its last and its flags. */
static bool read_bar(const char *function, unsigned int bar, uint64_t *address, uint64_t *flags)
{
	__autofree char *path = dsu_format("%s/resource", function);
	FILE *file = path ? fopen(path, "re") : NULL;
	unsigned int lines = 0;
	char line[128];

	if (!file)
		return false;
	while (lines <= bar && fgets(line, sizeof(line), file))
		lines++;
	fclose(file);
	if (lines <= bar || !strchr(line, ' '))
		return false;
	*address = strtoull(line, NULL, 16);
	*flags = strtoull(strrchr(line, ' '), NULL, 16);
	return true;
}

/* Gives the last part of the real path that @pattern matches in the folder @function, or NULL. */
static char *find_name(const char *function, const char *pattern)
{
	__autofree char *whole = dsu_format("%s/%s", function, pattern), *real = NULL;
	glob_t found;

	if (!whole || glob(whole, 0, NULL, &found))
		return NULL;
	real = realpath(found.gl_pathv[0], NULL);
	globfree(&found);
	return real ? strdup(basename(real)) : NULL;
}

static bool decodes_memory(const char *function)
{
	/* A virtual function's bit is always 0; its physical function decides. */
	__autofree char *physical = find_name(function, "physfn");
	int command = dsu_pci_command(function);

	return physical || command < 0 || command & PCI_COMMAND_MEMORY;
}

struct dsu_error *dsu_pci_resource_check(const char *path, uint64_t *start)
{
	unsigned int bar = 0;
	__autofree char *function = function_of(path, &bar);
	uint64_t address, flags;

	if (!function || !read_bar(function, bar, &address, &flags))
		return dsu_fail(DSU_ERROR_GONE, "%s: sysfs no longer describes this BAR", path);
	if (flags & IORESOURCE_IO)
		return dsu_fail(DSU_ERROR_INVALID,
				"%s: BAR %u holds I/O ports, which cannot be mapped; name a memory "
				"BAR, which 'lspci -v -s %s' lists",
				path, bar, basename(function));
	if (!decodes_memory(function))
		return dsu_fail(
			DSU_ERROR_INVALID,
			"%s: the card is disabled, so its memory does not answer; enable it "
			"with 'echo 1 >/sys/bus/pci/devices/%s/enable'",
			path, basename(function));
	*start = address % getpagesize();
	return NULL;
}

static struct dsu_error *held_by(const char *path, const char *function, const char *driver)
{
	__autofree char *node = find_name(function, "dsu/dsu*") ?: find_name(function, "uio/uio*");

	if (node)
		return dsu_fail(DSU_ERROR_BUSY,
				"%s: the driver %s holds this BAR; name its device /dev/%s instead",
				path, driver, node);
	return dsu_fail(
		DSU_ERROR_BUSY,
		"%s: the driver %s holds this BAR; unbind it with 'echo %s "
		">/sys/bus/pci/drivers/%s/unbind', have it lend the memory with dsu_lend(), "
		"or boot with iomem=relaxed",
		path, driver, basename(function), driver);
}

struct dsu_error *dsu_pci_resource_refusal(const char *path, int errnum)
{
	unsigned int bar;
	__autofree char *function = function_of(path, &bar);
	__autofree char *driver = function ? find_name(function, "driver") : NULL;

	if (errnum == EACCES)
		return dsu_fail(
			DSU_ERROR_PERMISSION,
			"%s: permission denied; run as root, or have root give this file to "
			"your group with chgrp and 'chmod g+rw'",
			path);
	if (errnum == EPERM)
		return dsu_fail(
			DSU_ERROR_PERMISSION,
			"%s: the kernel's lockdown, as under Secure Boot, lets nobody map a "
			"resource file; bind a signed UIO driver and name its /dev/uioN, or "
			"boot without lockdown",
			path);
	if (errnum == EINVAL && driver)
		return held_by(path, function, driver);
	return dsu_fail_errno(errnum, "%s: cannot map this BAR", path);
}
