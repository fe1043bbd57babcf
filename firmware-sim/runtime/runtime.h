/* SPDX-License-Identifier: MIT */
/* What the runtime's files share. */
#ifndef FW_RUNTIME_H
#define FW_RUNTIME_H

#include "registers.h"

/* At the top of the memory: core 0's stack, then the others'. */
#define FW_MAIN_STACK 65536
#define FW_CORE_STACK 16384

/* A trap saves each register in the word of its number, and these in the words left over. */
#define FW_FRAME_WORDS 32
#define FW_FRAME_PC 0
#define FW_FRAME_STATUS 2

#ifndef __ASSEMBLER__
#include <dsu/firmware.h>
#include <dsutrace/hooks/values.h>
#include <stdbool.h>

#define FW_NEVER UINT64_MAX

#define fw_csr_read(csr)                                          \
	({                                                        \
		uint32_t value;                                   \
		__asm__ volatile("csrr %0, " #csr : "=r"(value)); \
		value;                                            \
	})

#define fw_register_read(reg)                                                 \
	({                                                                    \
		uint32_t value;                                               \
		__asm__ volatile("lw %0, %1(zero)" : "=r"(value) : "n"(reg)); \
		value;                                                        \
	})

#define fw_register_write(reg, value) \
	__asm__ volatile("sw %z0, %1(zero)" : : "rJ"((uint32_t)(value)), "n"(reg) : "memory")

static inline void fw_set_alarm(uint64_t cycles)
{
	fw_register_write(SIM_REG_TIMER_LOW, cycles);
	fw_register_write(SIM_REG_TIMER_HIGH, cycles >> 32);
}

/* For SIM_REG_WAKE. Another core may share it, and wake for nothing. */
static inline uint32_t fw_wake_bit(unsigned core)
{
	return 1U << core % 32;
}

/* The machine orders cores in time at atomic operations, and not at plain loads. */
static inline uint32_t fw_observe(uint32_t *word)
{
	return __atomic_fetch_or(word, 0, __ATOMIC_ACQUIRE);
}

/* Sleep until this core is signalled or its alarm is due. */
static inline void fw_idle(void)
{
	__asm__ volatile("wfi" : : : "memory");
}

/* Gives what fw_interrupts_restore() takes. */
static inline uint32_t fw_interrupts_off(void)
{
	uint32_t status;

	__asm__ volatile("csrrci %0, mstatus, %1" : "=r"(status) : "n"(SIM_MSTATUS_MIE) : "memory");
	return status & SIM_MSTATUS_MIE;
}

static inline void fw_interrupts_restore(uint32_t status)
{
	__asm__ volatile("csrs mstatus, %0" : : "r"(status) : "memory");
}

__attribute__((noreturn)) void fw_boot(unsigned core);
void fw_heap_init(uintptr_t end);
__attribute__((noreturn)) void fw_serve_jobs(void);

/*
 * Block until @deadline or until this core is signalled, even if that was just before the call.
 * It may return early, so callers test their condition in a loop. @reason and @object are for the trace.
 */
void fw_wait_for(uint64_t deadline, enum dsu_wait_reason reason, const void *object);
/* The same on a core that has a scheduler; false on any other. Linked only with threads or timers. */
__attribute__((weak)) bool fw_scheduler_wait(uint64_t deadline, enum dsu_wait_reason reason,
					     const void *object);

static inline void fw_wait(uint64_t deadline)
{
	fw_wait_for(deadline, deadline == FW_NEVER ? DSU_WAIT_SIGNAL : DSU_WAIT_DELAY, NULL);
}

/* A mutex without the hooks. */
void fw_lock(struct fw_mutex *mutex);
void fw_unlock(struct fw_mutex *mutex);

/* Blocks while the engine says to try again; 0 or a negative errno. */
int fw_engine(struct sim_request *request);

/* Once a task graph has started, so that the hooks would say it twice. */
extern bool fw_hardware_reports_interrupts;

void fw_trap_entry(void);
/* Takes the frame of the interrupted thread, and gives that of the one to run. */
uint32_t *fw_trap(uint32_t *frame);
#endif

#endif
