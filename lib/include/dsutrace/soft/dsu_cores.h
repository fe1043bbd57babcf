/* SPDX-License-Identifier: MIT */
/*
 * Private to dsutrace: for each kind of core, the port's defaults. Besides them it gives
 * DSU__IS_UNPRIVILEGED(saved), which tells after DSU_PORT_INTERRUPTS_OFF() that it had no effect,
 * on the cores that ignore it in silence.
 */
#ifndef DSUTRACE_SOFT_DSU_CORES_H
#define DSUTRACE_SOFT_DSU_CORES_H

#pragma GCC system_header

#define DSU__READ(instructions)                                                    \
	__extension__({                                                            \
		uintptr_t dsu__read;                                               \
		__asm__ __volatile__(instructions : "=r"(dsu__read) : : "memory"); \
		dsu__read;                                                         \
	})
#define DSU__WRITE(instructions, value) \
	__asm__ __volatile__(instructions : : "r"((uintptr_t)(value)) : "memory")

/* A host lies outside the cores' own domain, and Arm's cache operations end only at a dsb. */
#if defined(__riscv)
#define DSU__BARRIER "fence iorw, iorw"
#elif defined(__aarch64__) || __ARM_ARCH >= 7 || __ARM_ARCH_PROFILE == 'M'
#if defined(DSU_PORT_WRITE_BACK) || defined(DSU_PORT_INVALIDATE)
#define DSU__BARRIER "dsb sy"
#else
#define DSU__BARRIER "dmb sy"
#endif
#endif

#if defined(__riscv)

#ifdef DSU_PORT_SUPERVISOR
#define DSU__CSR_STATUS "0x100"
#define DSU__CSR_ENABLED "0x104"
#define DSU__STATUS_BIT 2
#else
#define DSU__CSR_STATUS "0x300"
#define DSU__CSR_ENABLED "0x304"
#define DSU__STATUS_BIT 8
#endif
/* These are csrrci, csrs and csrr by their numbers, so that -march need not name Zicsr. */
#ifndef DSU_PORT_INTERRUPTS_OFF
#define DSU_PORT_INTERRUPTS_OFF() \
	DSU__READ(".insn i 0x73, 7, %0, x" DSU__QUOTE(DSU__STATUS_BIT) ", " DSU__CSR_STATUS)
/*
 * While a site waits for room, a scheduler may turn off the floating-point or the vector unit. On a
 * core without those, setting the other bits again does no harm, and saves an instruction.
 */
#if defined(__riscv_flen) || defined(__riscv_vector)
#define DSU__RESTORED(saved) ((saved)&DSU__STATUS_BIT)
#else
#define DSU__RESTORED(saved) (saved)
#endif
#define DSU_PORT_INTERRUPTS_RESTORE(saved) \
	DSU__WRITE(".insn i 0x73, 2, x0, %0, " DSU__CSR_STATUS, DSU__RESTORED(saved))
#define DSU__READ_CSR(number) DSU__READ(".insn i 0x73, 2, %0, x0, " number)
/* Firmware that has enabled no source of interrupts delays none. */
#define DSU__MAY_WAIT() \
	(DSU__READ_CSR(DSU__CSR_STATUS) & DSU__STATUS_BIT || !DSU__READ_CSR(DSU__CSR_ENABLED))
#endif

#elif defined(__aarch64__)

#ifndef DSU_PORT_INTERRUPTS_OFF
#define DSU_PORT_INTERRUPTS_OFF() DSU__READ("mrs %0, daif; msr daifset, #3")
#define DSU_PORT_INTERRUPTS_RESTORE(saved) DSU__WRITE("msr daif, %0", saved)
#define DSU__MAY_WAIT() (!(DSU__READ("mrs %0, daif") & 0x80))
#endif

#elif defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'

#ifdef DSU_PORT_INTERRUPTS_OFF
#define DSU__IS_UNPRIVILEGED(saved) (DSU__READ("mrs %0, control") & 1 && !DSU__READ("mrs %0, ipsr"))
#else
#define DSU_PORT_INTERRUPTS_OFF() DSU__READ("mrs %0, primask; cpsid i")
#define DSU_PORT_INTERRUPTS_RESTORE(saved) DSU__WRITE("msr primask, %0", saved)
#define DSU__IS_UNPRIVILEGED(saved) (!DSU__READ("mrs %0, primask"))
#endif
#if __ARM_ARCH_ISA_THUMB == 2
#define DSU__PRIORITY_MASKS() (DSU__READ("mrs %0, basepri") | DSU__READ("mrs %0, faultmask"))
#else
#define DSU__PRIORITY_MASKS() 0
#endif
#define DSU__MAY_WAIT() \
	(!(DSU__READ("mrs %0, ipsr") | DSU__READ("mrs %0, primask") | DSU__PRIORITY_MASKS()))

#elif defined(__arm__) && __ARM_ARCH >= 7

#ifndef DSU_PORT_INTERRUPTS_OFF
#define DSU_PORT_INTERRUPTS_OFF() DSU__READ("mrs %0, cpsr; cpsid if")
#define DSU_PORT_INTERRUPTS_RESTORE(saved) DSU__WRITE("msr cpsr_c, %0", saved)
#define DSU__IS_UNPRIVILEGED(saved) (!((saved)&0xf))
#else
#define DSU__IS_UNPRIVILEGED(saved) (!(DSU__READ("mrs %0, cpsr") & 0xf))
#endif
#define DSU__MAY_WAIT() (!(DSU__READ("mrs %0, cpsr") & 0x80))

#endif

#if !defined(DSU_PORT_INTERRUPTS_OFF) && !defined(DSU_TRACE_DISABLE)
#error "on this core the port must define DSU_PORT_INTERRUPTS_OFF() and DSU_PORT_INTERRUPTS_RESTORE()"
#endif

#if !defined(DSU_PORT_BARRIER) && defined(DSU__BARRIER)
#define DSU_PORT_BARRIER() __asm__ __volatile__(DSU__BARRIER : : : "memory")
#elif !defined(DSU_PORT_BARRIER)
#define DSU_PORT_BARRIER() __atomic_thread_fence(__ATOMIC_SEQ_CST)
#endif

#if !defined(DSU_PORT_MAY_WAIT) && defined(DSU__MAY_WAIT)
#define DSU_PORT_MAY_WAIT() DSU__MAY_WAIT()
#elif !defined(DSU_PORT_MAY_WAIT)
/* Interrupts were on if turning them off has changed something. */
#define DSU_PORT_MAY_WAIT()                                       \
	__extension__({                                           \
		uintptr_t dsu__outer = DSU_PORT_INTERRUPTS_OFF(); \
		uintptr_t dsu__inner = DSU_PORT_INTERRUPTS_OFF(); \
		DSU_PORT_INTERRUPTS_RESTORE(dsu__inner);          \
		DSU_PORT_INTERRUPTS_RESTORE(dsu__outer);          \
		dsu__outer != dsu__inner;                         \
	})
#endif

#ifdef DSU__IS_UNPRIVILEGED
#define DSU__HAS_UNPRIVILEGED 1
#else
#define DSU__HAS_UNPRIVILEGED 0
#define DSU__IS_UNPRIVILEGED(saved) 0
#endif

#endif
