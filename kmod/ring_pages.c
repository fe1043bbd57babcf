// SPDX-License-Identifier: GPL-2.0-only
/* The trace ring's pages, and the card's way to them. */
#include <linux/dma-mapping.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "dsu.h"

/*
 * The kernel's bounce buffers are few, and the disks need them too. A ring would hold as many as it
 * has pages for as long as it records, so where they would be used it gets staging pages instead.
 */
static bool dsu_needs_staging(struct device *dev)
{
	return dma_max_mapping_size(dev) != SIZE_MAX || dma_addressing_limited(dev);
}

static bool dsu_page_map(struct device *dev, struct dsu_ring_pages *pages, u32 index)
{
	dma_addr_t address = 0;

	if (pages->staging) {
		pages->staging[index] = dma_alloc_coherent(
			dev, PAGE_SIZE, &address, GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN);
		if (!pages->staging[index])
			return false;
	} else {
		address = dma_map_page(dev, vmalloc_to_page(pages->memory + index * PAGE_SIZE), 0,
				       PAGE_SIZE, DMA_FROM_DEVICE);
		if (dma_mapping_error(dev, address))
			return false;
	}
	pages->addresses[index] = address;
	return true;
}

/* The card has been stopped or fenced. What has been handed to the CPU stays readable. */
void dsu_ring_pages_unmap(struct device *dev, struct dsu_ring_pages *pages)
{
	while (pages->mapped) {
		u32 index = --pages->mapped;

		if (pages->staging)
			dma_free_coherent(dev, PAGE_SIZE, pages->staging[index],
					  pages->addresses[index]);
		else
			dma_unmap_page(dev, pages->addresses[index], PAGE_SIZE, DMA_FROM_DEVICE);
	}
}

/* They have been unmapped. */
void dsu_ring_pages_free(struct dsu_ring_pages *pages)
{
	vfree(pages->memory);
	kvfree(pages->addresses);
	kvfree(pages->staging);
}

/* @pages is zeroed. After a failure nothing is mapped, and the caller frees it. */
int dsu_ring_pages_map(struct device *dev, struct dsu_ring_pages *pages, u32 count)
{
	if (dsu_needs_staging(dev)) {
		pages->staging = kvcalloc(count, sizeof(*pages->staging), GFP_KERNEL);
		if (!pages->staging)
			return -ENOMEM;
	}
	pages->memory = vmalloc_user(count * PAGE_SIZE);
	pages->addresses = kvcalloc(count, sizeof(*pages->addresses), GFP_KERNEL);
	if (!pages->memory || !pages->addresses)
		return -ENOMEM;
	for (; pages->mapped < count; pages->mapped++) {
		if (!dsu_page_map(dev, pages, pages->mapped)) {
			dsu_ring_pages_unmap(dev, pages);
			return -ENOMEM;
		}
		cond_resched();
	}
	return 0;
}

/* Pass the bytes from the count @from to the count @to to the CPU, or back to the card. */
void dsu_ring_pages_hand_over(struct device *dev, struct dsu_ring_pages *pages, u32 from, u32 to,
			      bool to_cpu)
{
	while (from != to) {
		u32 index = from / PAGE_SIZE % pages->mapped, offset = offset_in_page(from);
		u32 size = min_t(u32, to - from, PAGE_SIZE - offset);
		dma_addr_t page = pages->addresses[index];

		if (pages->staging && to_cpu)
			memcpy(pages->memory + index * PAGE_SIZE + offset,
			       pages->staging[index] + offset, size);
		else if (to_cpu)
			dma_sync_single_range_for_cpu(dev, page, offset, size, DMA_FROM_DEVICE);
		else if (!pages->staging)
			dma_sync_single_range_for_device(dev, page, offset, size, DMA_FROM_DEVICE);
		from += size;
	}
}
