/* SPDX-License-Identifier: MIT */
/*
 * The simulated card as its cores see it, apart from the DSU's ports. Shared by the machine and
 * the runtime. Registers take 32-bit accesses.
 */
#ifndef DSU_SIM_REGISTERS_H
#define DSU_SIM_REGISTERS_H

#define SIM_MEMORY_BASE 0x10000000
#define SIM_MAX_CORES 64

/* To read. */
#define SIM_REG_CLUSTER (-1024)
#define SIM_REG_CLUSTERS (-1020) /* compute clusters on the card */
#define SIM_REG_CORES (-1016) /* in this cluster */
#define SIM_REG_CLOCK_HZ (-1012)
#define SIM_REG_MEMORY_END (-1008)

/* To write. */
#define SIM_REG_CONSOLE (-992) /* a character */
#define SIM_REG_EXIT (-988) /* stops the cluster with this status */
#define SIM_REG_TIMER_LOW (-984) /* the timer interrupt is pending from this cycle count on; */
#define SIM_REG_TIMER_HIGH (-980) /* writing this half sets both */
#define SIM_REG_WAKE (-976) /* bit n raises the software interrupt of cores n and n + 32 */
#define SIM_REG_WAKE_CLEAR (-972)
#define SIM_REG_ENGINE (-968) /* the address of a struct sim_request, done when the store is */
#define SIM_REG_WAKE_OTHERS (-964) /* raises that of every other core */

/* To write, on a card with a task scheduler. */
#define SIM_REG_TASK_TAKE (-960) /* the address of a struct sim_run */
#define SIM_REG_TASK_DONE (-956)
#define SIM_REG_IRQ_CLAIM (-952) /* the interrupt that the core begins to serve */
#define SIM_REG_IRQ_COMPLETE (-948)

#define SIM_IRQ_SOFTWARE 3
#define SIM_IRQ_TIMER 7
#define SIM_MSTATUS_MIE 0x8
#define SIM_MSTATUS_MPIE 0x80

#ifndef __ASSEMBLER__
#include <stdint.h>

enum sim_engine_op {
	SIM_ENGINE_SEND, /* to the cluster @peer */
	SIM_ENGINE_RECEIVE, /* sets @peer */
	SIM_ENGINE_CONNECT, /* the data is a name; sets @peer to the queue, and @generation */
	SIM_ENGINE_PUSH,
	SIM_ENGINE_POP,
	SIM_ENGINE_SYNC,
	SIM_ENGINE_DMA_READ, /* from the shared memory, at the offset @peer */
	SIM_ENGINE_DMA_WRITE,
	SIM_ENGINE_TASKS, /* the data is a struct fw_task_table, to be run for @peer frames */
	SIM_ENGINE_SLOTS, /* the data is a struct fw_slot_table */
	SIM_ENGINE_CHANNEL_READ, /* as DMA, through @channel; sets @ticket, and is tried until done */
	SIM_ENGINE_CHANNEL_WRITE,
};

enum sim_engine_result {
	SIM_ENGINE_DONE,
	SIM_ENGINE_AGAIN, /* the core gets a software interrupt when another try may succeed */
	SIM_ENGINE_INVALID,
	SIM_ENGINE_TOO_LARGE,
	SIM_ENGINE_NO_ROOM,
	SIM_ENGINE_BUSY,
	SIM_ENGINE_ABSENT, /* a card of this shape has no such unit */
};

struct sim_request {
	uint32_t op;
	uint32_t peer;
	uint32_t data;
	uint32_t size;
	uint32_t result;
	union {
		uint32_t sequence, channel;
	};
	union {
		uint32_t generation, ticket;
	};
};

enum sim_run_result {
	SIM_RUN_NOT_YET,
	SIM_RUN_BEGUN,
	SIM_RUN_NO_MORE,
};

/* A free core's question to the task scheduler, and the answer. */
struct sim_run {
	uint32_t sleeps; /* unless it gets a task now, so it wants a software interrupt with one */
	uint32_t result;
	uint32_t task, frame, instance;
};
#endif

#endif
