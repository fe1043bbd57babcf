// SPDX-License-Identifier: MIT
/* Time, and waiting: for a time, a lock or the engine. */
#include <errno.h>
#include "runtime.h"

uint64_t fw_cycles(void)
{
	for (;;) {
		uint32_t high = fw_csr_read(cycleh), low = fw_csr_read(cycle);

		if (high == fw_csr_read(cycleh))
			return (uint64_t)high << 32 | low;
	}
}

void fw_wait_for(uint64_t deadline, enum dsu_wait_reason reason, const void *object)
{
	if (fw_scheduler_wait && fw_scheduler_wait(deadline, reason, object))
		return;
	fw_set_alarm(deadline);
	fw_idle();
	fw_register_write(SIM_REG_WAKE_CLEAR, 0);
}

void fw_sleep_us(uint32_t us)
{
	uint64_t deadline = fw_cycles();

	deadline += (uint64_t)us * fw_register_read(SIM_REG_CLOCK_HZ) / 1000000;
	while (fw_cycles() < deadline)
		fw_wait(deadline);
}

void fw_lock(struct fw_mutex *mutex)
{
	while (__atomic_exchange_n(&mutex->locked, 1, __ATOMIC_ACQUIRE)) {
		__atomic_fetch_or(&mutex->waiters, fw_wake_bit(fw_core()), __ATOMIC_SEQ_CST);
		/* The holder may have let go before it could see us. */
		if (__atomic_load_n(&mutex->locked, __ATOMIC_SEQ_CST))
			fw_wait_for(FW_NEVER, DSU_WAIT_LOCK, mutex);
	}
}

void fw_unlock(struct fw_mutex *mutex)
{
	__atomic_exchange_n(&mutex->locked, 0, __ATOMIC_SEQ_CST);
	if (__atomic_load_n(&mutex->waiters, __ATOMIC_SEQ_CST))
		fw_register_write(SIM_REG_WAKE,
				  __atomic_exchange_n(&mutex->waiters, 0, __ATOMIC_SEQ_CST));
}

int fw_engine(struct sim_request *request)
{
	static const int errors[] = {
		[SIM_ENGINE_INVALID] = EINVAL, [SIM_ENGINE_TOO_LARGE] = EMSGSIZE,
		[SIM_ENGINE_NO_ROOM] = ENOSPC, [SIM_ENGINE_BUSY] = EBUSY,
		[SIM_ENGINE_ABSENT] = ENODEV,
	};

	for (;;) {
		fw_register_write(SIM_REG_ENGINE, request);
		if (request->result != SIM_ENGINE_AGAIN)
			return -errors[request->result];
		fw_wait(FW_NEVER);
	}
}
