/* SPDX-License-Identifier: MIT */
#ifndef STAND_IN_INIT_H
#define STAND_IN_INIT_H

struct init {
	int (*function)(void);
	enum {
		PRE_KERNEL_2,
		APPLICATION
	} level;
};

#define SYS_INIT(function, level, priority)      \
	static const struct init init_##function \
		__attribute__((used, section(".init." #level))) = { function, level }

#endif
