/* SPDX-License-Identifier: MIT */
/* What the files of the openmp module share. The prototypes that they wrap are libgomp's ABI. */
#ifndef DSU_MODULES_OPENMP_PARTS_H
#define DSU_MODULES_OPENMP_PARTS_H

#include <stdbool.h>
#include <dsutrace/module.h>

/* The body of a construct, which the compiler has made a function. */
typedef void dsu_outlined(void *data);

/* Whether the thread is working on iterations of its innermost region's loop. */
extern DSU_THREAD_LOCAL bool dsu_in_chunk;

#endif
