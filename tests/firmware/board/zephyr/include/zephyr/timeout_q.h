/* SPDX-License-Identifier: MIT */
#ifndef STAND_IN_TIMEOUT_Q_H
#define STAND_IN_TIMEOUT_Q_H

#include <zephyr/kernel.h>

typedef void (*_timeout_func_t)(struct _timeout *timeout);

void z_add_timeout(struct _timeout *timeout, _timeout_func_t handler, k_timeout_t delay);

#endif
