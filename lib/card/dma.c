// SPDX-License-Identifier: MIT
/* Bulk copies to and from a card, traced. */
#include <dsutrace/tracepoint.h>
#include "card/device.h"

#define RANGE                                                             \
	DSU_DEC_FIELD(uint32_t, card), DSU_HEX_FIELD(uint64_t, clusters), \
		DSU_HEX_FIELD(uint64_t, address), DSU_DEC_FIELD(size_t, size)

DSU_DECLARE_TRACEPOINT(dsu_dma, read_ENTER, (RANGE))
DSU_DECLARE_TRACEPOINT(dsu_dma, read_EXIT, (RANGE, DSU_DEC_FIELD(int, result)))
DSU_DECLARE_TRACEPOINT(dsu_dma, write_ENTER, (RANGE))
DSU_DECLARE_TRACEPOINT(dsu_dma, write_EXIT, (RANGE, DSU_DEC_FIELD(int, result)))

static int result_of(const struct dsu_error *err)
{
	return err ? -(int)dsu_error_code(err) : 0;
}

struct dsu_error *dsu_dma_write(struct dsu_device *dev, const char *clusters, uint64_t address,
				const void *data, size_t len)
{
	struct dsu_error *err;
	uint64_t mask;

	DSU_TRY(dsu_device_mask(dev, clusters, 0, &mask));
	dsu_tracepoint(dsu_dma, write_ENTER, dev->link->id, mask, address, len);
	err = dsu_link_copy(dev->link, &(struct dsu_dma_args){ .flags = DSU_DMA_TO_CARD,
							       .clusters = mask,
							       .address = address,
							       .data = (uintptr_t)data,
							       .size = len });
	dsu_tracepoint(dsu_dma, write_EXIT, dev->link->id, mask, address, len, result_of(err));
	return err;
}

struct dsu_error *dsu_dma_read(struct dsu_device *dev, const char *cluster, uint64_t address,
			       void *buf, size_t len)
{
	struct dsu_error *err;
	uint64_t mask;

	DSU_TRY(dsu_device_mask(dev, cluster, 0, &mask));
	if (!powerof2(mask))
		return dsu_fail(DSU_ERROR_INVALID, "'%s': a read takes one cluster", cluster);
	dsu_tracepoint(dsu_dma, read_ENTER, dev->link->id, mask, address, len);
	err = dsu_link_copy(dev->link, &(struct dsu_dma_args){ .clusters = mask,
							       .address = address,
							       .data = (uintptr_t)buf,
							       .size = len });
	dsu_tracepoint(dsu_dma, read_EXIT, dev->link->id, mask, address, len, result_of(err));
	return err;
}
