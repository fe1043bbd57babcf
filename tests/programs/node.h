/* SPDX-License-Identifier: MIT */
/* The driver's nodes, without the library in between. */
#ifndef TESTS_NODE_H
#define TESTS_NODE_H

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>
#include "must.h"
#include "uapi/dsu_ioctl.h"
#include "uapi/dsu_wire.h"

#define RING_SIZE 65536

static inline int open_node(const char *path)
{
	int fd = open(path, O_RDWR);

	require(fd >= 0);
	return fd;
}

/* Gives errno, or 0. */
static inline int try(int fd, unsigned long request, void *args)
{
	return ioctl(fd, request, args) ? errno : 0;
}

static inline int try_trace(int fd, uint32_t flags, uint32_t size)
{
	return try(fd, DSU_IOC_TRACE_START, &(struct dsu_trace_start_args){ flags, size });
}

static inline int try_connect(int fd)
{
	return try(fd, DSU_IOC_QUEUE_CONNECT,
		   &(struct dsu_queue_connect_args){ .name = "unserved" });
}

#endif
