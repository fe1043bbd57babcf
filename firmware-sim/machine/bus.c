// SPDX-License-Identifier: MIT
/* The tables are those of Intel's "Virtualization Technology for Directed I/O", chapter 9. */
#include "machine/bus.h"

#include <inttypes.h>
#include "machine/alloc.h"

#define PAGE_SHIFT 12
#define PAGE_BYTES BIT_ULL(PAGE_SHIFT)
#define ADDRESS_MASK (dsu_low_bits(52) & ~(PAGE_BYTES - 1))

/* Root entries and context entries have two words. */
#define ENTRY_PRESENT 1
#define CONTEXT_TYPE(low) ((low) >> 2 & 3)
#define CONTEXT_PASS_THROUGH 2
#define CONTEXT_LEVELS(high) (((high)&7) + 2)

#define LEVEL_BITS 9
#define LEVELS_MAX 5
#define MAY_READ 1
#define MAY_WRITE 2
#define LARGE_PAGE 0x80

bool sim_iommu_parse(struct sim_iommu *iommu, const char *text)
{
	static const struct {
		char end;
		uint64_t most;
	} fields[] = { { ',', UINT64_MAX }, { ':', 255 }, { '.', 31 }, { '\0', 7 } };
	uint64_t values[ARRAY_SIZE(fields)];

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		char *end;

		values[i] = strtoull(text, &end, 16);
		if (end == text || *end != fields[i].end || values[i] > fields[i].most)
			return false;
		text = end + 1;
	}
	*iommu = (struct sim_iommu){ values[0], values[1], values[2] << 3 | values[3] };
	return iommu->root && !(iommu->root & ~ADDRESS_MASK);
}

/* A word outside the memory reads as 0, which is an entry that is not present. */
static uint64_t table_word(const struct sim_bus *bus, uint64_t table, uint64_t index)
{
	uint64_t address = (table & ADDRESS_MASK) + index * sizeof(uint64_t);

	if (!dsu_fits(address, sizeof(uint64_t), bus->size))
		return 0;
	return __atomic_load_n((const uint64_t *)(bus->memory + address), __ATOMIC_ACQUIRE);
}

static bool translate(const struct sim_bus *bus, uint64_t *address, unsigned int access)
{
	uint64_t contexts = table_word(bus, bus->iommu.root, 2ULL * bus->iommu.bus);
	uint64_t entry = table_word(bus, contexts, 2ULL * bus->iommu.devfn);
	unsigned int levels =
		CONTEXT_LEVELS(table_word(bus, contexts, 2ULL * bus->iommu.devfn + 1));
	unsigned int shift = PAGE_SHIFT + LEVEL_BITS * levels;

	if (!(contexts & entry & ENTRY_PRESENT))
		return false;
	if (CONTEXT_TYPE(entry) == CONTEXT_PASS_THROUGH)
		return true;
	if (levels > LEVELS_MAX || *address >> shift)
		return false;
	do {
		shift -= LEVEL_BITS;
		entry = table_word(bus, entry, *address >> shift & dsu_low_bits(LEVEL_BITS));
		if (!(entry & access))
			return false;
	} while (shift > PAGE_SHIFT && !(entry & LARGE_PAGE));
	*address = (entry & ADDRESS_MASK & ~dsu_low_bits(shift)) | (*address & dsu_low_bits(shift));
	return true;
}

/* Behind an IOMMU, the bytes must lie in one page. */
static uint8_t *reach(const struct sim_bus *bus, uint64_t address, size_t size, unsigned int access)
{
	if (bus->bits && bus->bits < 64 && !dsu_fits(address, size, BIT_ULL(bus->bits)))
		return NULL;
	if (bus->iommu.root && !translate(bus, &address, access))
		return NULL;
	return dsu_fits(address, size, bus->size) ? bus->memory + address : NULL;
}

void *sim_bus_contiguous(const struct sim_bus *bus, uint64_t address, size_t size)
{
	return bus->iommu.root ? NULL : reach(bus, address, size, MAY_READ | MAY_WRITE);
}

/* Copies page by page from the host to @to, or to the host from @from. With neither, it only checks. */
static bool transfer(const struct sim_bus *bus, uint64_t address, uint8_t *to, const uint8_t *from,
		     size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		uint64_t at = address + done;
		uint8_t *bytes;

		part = MIN(size - done, PAGE_BYTES - at % PAGE_BYTES);
		bytes = reach(bus, at, part, to ? MAY_READ : MAY_WRITE);
		if (!bytes) {
			warnx("DMA fault: cannot %s %#" PRIx64, to ? "read" : "write", at);
			return false;
		}
		if (to)
			memcpy(to + done, bytes, part);
		else if (from)
			memcpy(bytes, from + done, part);
	}
	return true;
}

bool sim_bus_can_write(const struct sim_bus *bus, uint64_t address, size_t size)
{
	return transfer(bus, address, NULL, NULL, size);
}

bool sim_bus_read(const struct sim_bus *bus, uint64_t address, void *to, size_t size)
{
	return transfer(bus, address, to, NULL, size);
}

bool sim_bus_write(const struct sim_bus *bus, uint64_t address, const void *from, size_t size)
{
	return transfer(bus, address, NULL, from, size);
}
