/* SPDX-License-Identifier: MIT */
/* Interrupts, an RTOS's queues and semaphores, and priority inversions, as arrays of JSON objects. */
#ifndef DSU_REPORT_RTOS_ROWS_H
#define DSU_REPORT_RTOS_ROWS_H

#include "analysis/depths.h"
#include "analysis/interrupts.h"
#include "analysis/inversions.h"
#include "report/table.h"

extern const struct dsu_column dsu_interrupt_columns[], dsu_object_columns[];

/* An interrupt has a row for each cluster or kernel, or with @by_source for each core or CPU. */
json_object *dsu_interrupt_rows(const struct dsu_interrupts *interrupts, bool by_source);
json_object *dsu_object_rows(const struct dsu_depths *depths);
json_object *dsu_inversion_rows(const struct dsu_inversions *inversions);

#endif
