/* SPDX-License-Identifier: MIT */
/* The files resourceN in sysfs, through which a PCI function's BARs are mapped. */
#ifndef DSU_CARD_PCI_RESOURCE_H
#define DSU_CARD_PCI_RESOURCE_H

#include "base/error.h"

bool dsu_is_pci_resource(const char *path);

/*
 * Refuses a BAR that is no memory, or that does not answer. A BAR that is smaller than a page
 * begins *@start bytes into what mmap() gives.
 */
struct dsu_error *dsu_pci_resource_check(const char *path, uint64_t *start);

/* Explains why open() or mmap() of @path failed with @errnum. */
struct dsu_error *dsu_pci_resource_refusal(const char *path, int errnum);

/* Gives the command register of the function with the sysfs folder @function, or -1. */
int dsu_pci_command(const char *function);

#endif
