// SPDX-License-Identifier: MIT
/* The flat card's I/O channels. */
#include <dsu/flat.h>
#include "runtime.h"

int fw__program_slots(struct fw_slot_table *table)
{
	return fw_engine(&(struct sim_request){
		.op = SIM_ENGINE_SLOTS, .data = (uintptr_t)table, .size = sizeof(*table) });
}

static int transfer(enum sim_engine_op op, unsigned channel, uint32_t address, const void *data,
		    size_t len)
{
	return fw_engine(&(struct sim_request){ .op = op,
						.peer = address,
						.data = (uintptr_t)data,
						.size = len,
						.channel = channel });
}

int fw_channel_read(unsigned channel, uint32_t address, void *buf, size_t len)
{
	return transfer(SIM_ENGINE_CHANNEL_READ, channel, address, buf, len);
}

int fw_channel_write(unsigned channel, uint32_t address, const void *data, size_t len)
{
	return transfer(SIM_ENGINE_CHANNEL_WRITE, channel, address, data, len);
}
