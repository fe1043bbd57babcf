/* SPDX-License-Identifier: MIT */
/*
 * Private to <dsutrace/freertos.h>: the interrupts that each core is in. FreeRTOS's ports report some
 * entries and some exits, and no number, so this reads the number from the core and pairs the two.
 */
#ifndef DSUTRACE_SOFT_DSU_FREERTOS_IRQ_H
#define DSUTRACE_SOFT_DSU_FREERTOS_IRQ_H

#pragma GCC system_header

/* Without "inline", GCC would emit them at -O0 even where nothing calls them. */
#define DSU__RTOS_CALL static inline __attribute__((noinline, unused, no_instrument_function))

#define DSU__MASKED(...)                                           \
	do {                                                       \
		uintptr_t dsu__masked = DSU_PORT_INTERRUPTS_OFF(); \
                                                                   \
		__VA_ARGS__;                                       \
		DSU_PORT_INTERRUPTS_RESTORE(dsu__masked);          \
	} while (0)

/* The cause is the core's own number for the interrupt that it is in. */
#if defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'
#define DSU__CAUSE() ((uint32_t)DSU__READ("mrs %0, ipsr"))
#define DSU__IS_IN_HANDLER() (DSU__CAUSE() != 0)
#define DSU__CAUSE_NAME(cause, otherwise) ((cause) == 15 ? "SysTick" : (otherwise))
#elif defined(__riscv)
#ifdef DSU_PORT_SUPERVISOR
#define DSU__TRAP_CAUSE() DSU__READ(".insn i 0x73, 2, %0, x0, 0x142")
#define DSU__PREVIOUS_MODE 0x100
#else
#define DSU__TRAP_CAUSE() DSU__READ(".insn i 0x73, 2, %0, x0, 0x342")
#define DSU__PREVIOUS_MODE 0x1800
#endif
#define DSU__CAUSE() ((uint32_t)DSU__TRAP_CAUSE() & 0xfff)
/* The cause outlasts its trap. The return unmasks, and clears the previous mode if the core has another. */
#define DSU__IS_IN_HANDLER()                                       \
	((intptr_t)DSU__TRAP_CAUSE() < 0 &&                        \
	 (DSU__READ(".insn i 0x73, 2, %0, x0, " DSU__CSR_STATUS) & \
	  (DSU__PREVIOUS_MODE | DSU__STATUS_BIT)) == DSU__PREVIOUS_MODE)
#define DSU__CAUSE_NAME(cause, otherwise)   \
	(((cause) | 2) == 3  ? "software" : \
	 ((cause) | 2) == 7  ? "timer" :    \
	 ((cause) | 2) == 11 ? "external" : \
			       (otherwise))
#else
#define DSU__CAUSE() 0U
#define DSU__IS_IN_HANDLER() 0
#define DSU__CAUSE_NAME(cause, otherwise) ((void)(otherwise), (const char *)0)
#endif

#define DSU__IRQ_DEPTH 8
#define DSU__NAMED_IRQS 512

struct dsu__open_irqs {
	uint32_t depth;
	/* The tick was entered by the adapter, which must leave it too. */
	uint32_t is_in_own_tick;
	uint32_t causes[DSU__IRQ_DEPTH], numbers[DSU__IRQ_DEPTH];
};

/* Every file that includes this defines them, and the linker keeps one. */
__attribute__((weak, visibility("hidden"))) struct dsu__open_irqs dsu__open_irqs[DSU_PORT_CORES];
__attribute__((weak, visibility("hidden"))) uint32_t dsu__named_irqs[DSU__NAMED_IRQS / 32];

DSU__RTOS_CALL void dsu__name_irq(uint32_t dsu__irq, const char *dsu__text)
{
	if (dsu__irq < DSU__NAMED_IRQS)
		DSU__MASKED(dsu__named_irqs[dsu__irq / 32] |= 1U << dsu__irq % 32);
	dsu_hook_irq_name(dsu__irq, dsu__text);
}

/* Leaves all but the outermost @depth interrupts. Call it with interrupts off. */
DSU__RTOS_CALL void dsu__unwind_irqs(uint32_t dsu__depth)
{
	struct dsu__open_irqs *dsu__open = &dsu__open_irqs[DSU_PORT_CORE()];

	while (dsu__open->depth > dsu__depth) {
		dsu__open->depth--;
		dsu_hook_irq_exit(dsu__open->numbers[dsu__open->depth]);
	}
}

/* Leaves the innermost interrupt of the present cause, or of this number, and all within it. */
DSU__INLINE void dsu__leave_masked(int dsu__has_number, uint32_t dsu__irq)
{
	struct dsu__open_irqs *dsu__open = &dsu__open_irqs[DSU_PORT_CORE()];

	for (uint32_t dsu__i = dsu__open->depth; dsu__i--;) {
		if (dsu__has_number ? dsu__open->numbers[dsu__i] == dsu__irq :
				      dsu__open->causes[dsu__i] == DSU__CAUSE()) {
			dsu__unwind_irqs(dsu__i);
			return;
		}
	}
}

DSU__RTOS_CALL void dsu__leave_irq(int dsu__has_number, uint32_t dsu__irq)
{
	DSU__MASKED(dsu__leave_masked(dsu__has_number, dsu__irq));
}

DSU__RTOS_CALL void dsu__enter_irq(uint32_t dsu__irq)
{
	uintptr_t dsu__outer = DSU_PORT_INTERRUPTS_OFF();
	struct dsu__open_irqs *dsu__open = &dsu__open_irqs[DSU_PORT_CORE()];

	/* No interrupt comes within itself, so its handler has ended without saying so. */
	dsu__leave_masked(1, dsu__irq);
	if (dsu__open->depth < DSU__IRQ_DEPTH) {
		dsu__open->causes[dsu__open->depth] = DSU__CAUSE();
		dsu__open->numbers[dsu__open->depth++] = dsu__irq;
		dsu_hook_irq_enter(dsu__irq);
	}
	DSU_PORT_INTERRUPTS_RESTORE(dsu__outer);
}

/* An interrupt that has no name yet gets the architecture's, or else @handler, which may be NULL. */
DSU__RTOS_CALL void dsu__enter_cause(const char *dsu__handler)
{
	uint32_t dsu__cause = DSU__CAUSE();

	if (dsu__cause < DSU__NAMED_IRQS &&
	    !(dsu__named_irqs[dsu__cause / 32] >> dsu__cause % 32 & 1)) {
		const char *dsu__text = DSU__CAUSE_NAME(dsu__cause, dsu__handler);

		if (dsu__text)
			dsu__name_irq(dsu__cause, dsu__text);
	}
	dsu__enter_irq(dsu__cause);
}

/* If a handler runs that has not reported its entry, this does, and gives 1. */
DSU__RTOS_CALL int dsu__enter_silent_handler(void)
{
	const struct dsu__open_irqs *dsu__open = &dsu__open_irqs[DSU_PORT_CORE()];

	if (!DSU__IS_IN_HANDLER())
		return 0;
	for (uint32_t dsu__i = 0; dsu__i < dsu__open->depth; dsu__i++) {
		if (dsu__open->causes[dsu__i] == DSU__CAUSE())
			return 0;
	}
	dsu__enter_cause(0);
	return 1;
}

/* What a handler does is never charged to the task that it has interrupted. */
#define DSU__IN_HANDLER(...)                                    \
	do {                                                    \
		int dsu__entered = dsu__enter_silent_handler(); \
                                                                \
		__VA_ARGS__;                                    \
		if (dsu__entered)                               \
			dsu__leave_irq(0, 0);                   \
	} while (0)

DSU__INLINE void dsu__enter_tick(void)
{
	dsu__open_irqs[DSU_PORT_CORE()].is_in_own_tick = (uint32_t)dsu__enter_silent_handler();
}

DSU__INLINE void dsu__leave_tick(void)
{
	if (!dsu__open_irqs[DSU_PORT_CORE()].is_in_own_tick)
		return;
	dsu__open_irqs[DSU_PORT_CORE()].is_in_own_tick = 0;
	dsu__leave_irq(0, 0);
}

/* A handler that calls these hooks itself is paired with the port's calls too. */
#undef dsu_hook_irq_name
#undef dsu_hook_irq_enter
#undef dsu_hook_irq_exit
#define dsu_hook_irq_name(irq, name) dsu__name_irq(irq, name)
#define dsu_hook_irq_enter(irq) dsu__enter_irq(irq)
#define dsu_hook_irq_exit(irq) dsu__leave_irq(1, irq)

#endif
