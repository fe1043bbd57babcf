/* SPDX-License-Identifier: MIT */
/* Finding cards on the PCI bus. */
#ifndef DSU_CARD_DISCOVERY_H
#define DSU_CARD_DISCOVERY_H

#include "base/error.h"
#include "base/vector.h"

#define DSU_SYSFS_CLASS "/sys/class/dsu"
#define DSU_SYSFS_DRIVER "/sys/bus/pci/drivers/dsu_pcie"

#define DSU_ADDRESS_MAX 40

struct dsu_pci_function {
	char address[DSU_ADDRESS_MAX];
	uint16_t vendor, device;
	char name[128];
	char driver[64]; /* empty if none is bound */
	char link[48]; /* speed and width; empty for conventional PCI */
	int number; /* the N of /dev/dsuN, or -1 */
};

typedef DSU_VECTOR(struct dsu_pci_function) dsu_pci_functions;

/* Those that dsu_pcie drives or has the ids of, by address. The caller frees the items. */
struct dsu_error *dsu_find_cards(dsu_pci_functions *found);

/* From a DEVICE, or NULL, to the path of its node or socket. The caller frees it. */
struct dsu_error *dsu_resolve_device(const char *name, char **path);

#endif
