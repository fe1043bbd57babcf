/* SPDX-License-Identifier: MIT */
/*
 * Private to dsutrace: the tables that the flat card's task scheduler and arbiter read from memory.
 * dsutrace taskgraph and dsutrace bandwidth write them.
 */
#ifndef DSU_TABLES_H
#define DSU_TABLES_H

#include <stdint.h>

#define FW_TASKS_MAX 256
#define FW_DEPENDENCIES_MAX 4096
#define FW_WINDOW_MAX 16

#define FW_CHANNELS 23
/* The memory serves one slot in each cycle, and goes round the table. */
#define FW_SLOTS 4096
#define FW_SLOT_BYTES 16

/* A tracepoint's site in a table. The hardware looks at @on each time. */
struct fw_site {
	uint32_t id; /* in bits 31 to 12 */
	uint8_t on;
};

struct fw_span_sites {
	struct fw_site in, out;
};

struct fw_task {
	uint16_t instances;
	uint8_t priority;
	struct fw_span_sites sites;
};

struct fw_dependency {
	uint8_t before, after, lag;
};

/* The tasks follow it, and then the dependencies. */
struct fw_task_table {
	uint16_t tasks, dependencies;
	uint32_t window; /* frames that may be under way at once */
	uint32_t next_frame;
	struct fw_span_sites interrupts;
};

struct fw_slot_table {
	uint8_t owners[FW_SLOTS]; /* a channel plus 1, or 0 for the cores */
	struct fw_span_sites sites[FW_CHANNELS];
};

#endif
