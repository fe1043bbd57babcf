/* SPDX-License-Identifier: MIT */
#ifndef DSU_MODULES_CUDA_PARTS_H
#define DSU_MODULES_CUDA_PARTS_H

#include <cupti.h>

/* CUPTI's records have the times of this clock, which counts nanoseconds. */
void dsu_start_gpu_clock(void);
uint64_t dsu_read_gpu_clock(void);
uint64_t dsu_gpu_time_to_ticks(uint64_t ns);

/* Emit the kernels, copies and fills among @records, which may be in any order. From any thread. */
void dsu_emit_activities(CUpti_Activity *const *records, size_t count);

#endif
