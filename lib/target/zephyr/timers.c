// SPDX-License-Identifier: MIT
/* The expiry of Zephyr's timers. */
#include "module.h"

void dsu__zephyr_timer(struct k_timer *timer)
{
	dsu_hook_timer(timer);
}

/* Up to 4.3 the kernel has no hook for an expiry, so timers' timeouts are led through here. */
#ifdef DSU__WRAPS_Z_ADD_TIMEOUT

#if __has_include(<zephyr/timeout_q.h>)
#include <zephyr/timeout_q.h>
#else
#include <timeout_q.h>
#endif

__typeof__(z_add_timeout) __real_z_add_timeout, __wrap_z_add_timeout;

static void expire(struct _timeout *timeout)
{
	struct k_timer *timer = CONTAINER_OF(timeout, struct k_timer, timeout);

	/* The kernel passes over a timer that has been started again in the meantime. */
	if (timer->expiry_fn && !sys_dnode_is_linked(&timeout->node))
		dsu__zephyr_timer(timer);
	z_timer_expiration_handler(timeout);
}

/* In some releases the result is void. */
__attribute__((used)) __typeof__(z_add_timeout(NULL, NULL, K_NO_WAIT)) __wrap_z_add_timeout(
	struct _timeout *timeout, _timeout_func_t handler, k_timeout_t delay)
{
	return __real_z_add_timeout(
		timeout, handler == z_timer_expiration_handler ? expire : handler, delay);
}

#endif
