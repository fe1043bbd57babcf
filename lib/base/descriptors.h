/* SPDX-License-Identifier: MIT */
/* Living under a low limit on descriptors. */
#ifndef DSU_BASE_DESCRIPTORS_H
#define DSU_BASE_DESCRIPTORS_H

#include <errno.h>
#include <unistd.h>

/* The recorder's threads hold most descriptors only for a moment, so one comes free within a second. */
#define DSU_RETRY_FOR_DESCRIPTOR(call)                                               \
	({                                                                           \
		int retried_fd, tries_left = 1000;                                   \
                                                                                     \
		while ((retried_fd = (call)) < 0 && errno == EMFILE && tries_left--) \
			usleep(1000);                                                \
		retried_fd;                                                          \
	})

#endif
