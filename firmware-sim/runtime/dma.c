// SPDX-License-Identifier: MIT
/* Copies between a cluster and the card's shared memory. */
#include <dsutrace/tracepoint.h>
#include "runtime.h"

#define RANGE DSU_HEX_FIELD(uint32_t, address), DSU_DEC_FIELD(size_t, size)

DSU_DECLARE_TRACEPOINT(fw_dma, read_ENTER, (RANGE))
DSU_DECLARE_TRACEPOINT(fw_dma, read_EXIT, (RANGE, DSU_DEC_FIELD(int, result)))
DSU_DECLARE_TRACEPOINT(fw_dma, write_ENTER, (RANGE))
DSU_DECLARE_TRACEPOINT(fw_dma, write_EXIT, (RANGE, DSU_DEC_FIELD(int, result)))

DSU_DECLARE_MEANING(fw_dma, read_EXIT, "transfer")
DSU_DECLARE_MEANING(fw_dma, write_EXIT, "transfer")

static int copy(enum sim_engine_op op, uint32_t address, const void *data, size_t len)
{
	return fw_engine(&(struct sim_request){
		.op = op, .peer = address, .data = (uintptr_t)data, .size = len });
}

int fw_dma_read(uint32_t address, void *buf, size_t len)
{
	int result;

	dsu_tracepoint(fw_dma, read_ENTER, address, len);
	result = copy(SIM_ENGINE_DMA_READ, address, buf, len);
	dsu_tracepoint(fw_dma, read_EXIT, address, len, result);
	return result;
}

int fw_dma_write(uint32_t address, const void *data, size_t len)
{
	int result;

	dsu_tracepoint(fw_dma, write_ENTER, address, len);
	result = copy(SIM_ENGINE_DMA_WRITE, address, data, len);
	dsu_tracepoint(fw_dma, write_EXIT, address, len, result);
	return result;
}
