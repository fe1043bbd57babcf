/* SPDX-License-Identifier: MIT */
/* The port of cluster.c. Each image has its own number of cores, and its own rate. */
#ifndef CLUSTER_PORT_H
#define CLUSTER_PORT_H

#include "virt/port.h"

extern unsigned int current_core;

#undef DSU_PORT_COUNTER
#undef DSU_PORT_CORES
#undef DSU_PORT_CORE
#define DSU_PORT_COUNTER() (READ_CSR("time") / DIVIDER)
#define DSU_PORT_CORES CORES
#define DSU_PORT_CORE() current_core

#endif
