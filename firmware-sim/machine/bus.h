/* SPDX-License-Identifier: MIT */
/* The card's DMA to a host's memory. */
#ifndef DSU_SIM_BUS_H
#define DSU_SIM_BUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* QEMU's IOMMU does not see our accesses to the guest's memory, so we walk its tables ourselves. */
struct sim_iommu {
	/* The address of VT-d's root table, in legacy mode; 0 if there is no IOMMU. */
	uint64_t root;
	uint8_t bus, devfn;
};

struct sim_bus {
	uint8_t *memory;
	uint64_t size;
	/* The width of an address; 0 means 64. */
	unsigned int bits;
	struct sim_iommu iommu;
};

/* @text is ROOT,BUS:SLOT.FUNCTION, in hexadecimal. */
bool sim_iommu_parse(struct sim_iommu *iommu, const char *text);

/* Gives the bytes in place, or NULL if they are out of reach or behind an IOMMU. */
void *sim_bus_contiguous(const struct sim_bus *bus, uint64_t address, size_t size);
bool sim_bus_can_write(const struct sim_bus *bus, uint64_t address, size_t size);
/* Each access is translated anew. A fault ends it, is logged, and gives false. */
bool sim_bus_read(const struct sim_bus *bus, uint64_t address, void *to, size_t size);
bool sim_bus_write(const struct sim_bus *bus, uint64_t address, const void *from, size_t size);

#endif
