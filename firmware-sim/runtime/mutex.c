// SPDX-License-Identifier: MIT
#include <dsutrace/hooks.h>
#include "runtime.h"

void fw_mutex_lock(struct fw_mutex *mutex)
{
	dsu_hook_lock_request(mutex);
	fw_lock(mutex);
	dsu_hook_lock_acquired(mutex);
}

void fw_mutex_unlock(struct fw_mutex *mutex)
{
	dsu_hook_lock_release(mutex);
	fw_unlock(mutex);
}
