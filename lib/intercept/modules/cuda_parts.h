/* SPDX-License-Identifier: MIT */
#ifndef DSU_MODULES_CUDA_PARTS_H
#define DSU_MODULES_CUDA_PARTS_H

#include <cupti.h>

/* Emit the kernels, copies and fills among @records, which may be in any order. From any thread. */
void dsu_emit_activities(CUpti_Activity *const *records, size_t count);

#endif
