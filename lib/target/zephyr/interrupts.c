// SPDX-License-Identifier: MIT
/*
 * Zephyr's interrupts, by the numbers that IRQ_CONNECT() takes. Its hooks are functions without a number,
 * which a module cannot replace; CMakeLists.txt has the linker lead their calls here.
 */
#include "module.h"

#ifdef CONFIG_RISCV_S_MODE
#error "dsutrace's module supports RISC-V only in machine mode"
#endif

/* Only the linker's option names these, which link-time optimisation does not see. */
#define wrapper __attribute__((used))

#ifdef CONFIG_CPU_CORTEX_M

#define FIRST_IRQ 16
#define SYSTICK 15
/* The core's own exceptions have no number in Zephyr. They get this plus the core's number. */
#define EXCEPTIONS 1000
#define NVIC_PRIORITIES ((const volatile uint8_t *)0xe000e400)

static uint32_t active_exception(void)
{
	uint32_t number;

	__asm__ __volatile__("mrs %0, ipsr" : "=r"(number));
	return number;
}

/* Such a handler may have interrupted the system timer's driver, so it must not read the time. */
static bool is_zero_latency(uint32_t exception)
{
#ifdef CONFIG_ZERO_LATENCY_IRQS
	return exception >= FIRST_IRQ &&
	       NVIC_PRIORITIES[exception - FIRST_IRQ] < _EXC_IRQ_DEFAULT_PRIO;
#else
	(void)exception;
	return false;
#endif
}

static uint32_t irq_of(uint32_t exception)
{
	return exception < FIRST_IRQ ? EXCEPTIONS + exception : exception - FIRST_IRQ;
}

static inline void report_entry(void)
{
	uint32_t exception = active_exception();

	if (!is_zero_latency(exception))
		dsu_hook_irq_enter(irq_of(exception));
}

static inline void report_exit(void)
{
	uint32_t exception = active_exception();

	if (!is_zero_latency(exception))
		dsu_hook_irq_exit(irq_of(exception));
}

void dsu__zephyr_announce_interrupts(void)
{
#ifdef CONFIG_CORTEX_M_SYSTICK
	dsu_hook_irq_name(irq_of(SYSTICK), "SysTick");
#endif
}

/* In these releases SysTick's handler calls no hook. Nearly all of its time is in this call. */
#ifdef DSU__WRAPS_SYS_CLOCK_ANNOUNCE
void __real_sys_clock_announce(int32_t ticks);
void __wrap_sys_clock_announce(int32_t ticks);

wrapper void __wrap_sys_clock_announce(int32_t ticks)
{
	bool is_tick = active_exception() == SYSTICK;

	if (is_tick)
		report_entry();
	__real_sys_clock_announce(ticks);
	if (is_tick)
		report_exit();
}
#endif

#elif defined(CONFIG_RISCV)

#define CAUSE_MASK 0xfff
#define NESTING_MAX 8

/* A trap within a handler changes mcause, so the number is kept for the exit. */
static struct {
	uint16_t irqs[NESTING_MAX];
	unsigned int depth;
} active[DSU_PORT_CORES];

static inline void report_entry(void)
{
	unsigned int key = arch_irq_lock(), core = DSU_PORT_CORE(), depth = active[core].depth++;
	unsigned long cause;

	__asm__ __volatile__("csrr %0, mcause" : "=r"(cause));
	if (depth < NESTING_MAX) {
		active[core].irqs[depth] = cause & CAUSE_MASK;
		dsu_hook_irq_enter(active[core].irqs[depth]);
	}
	arch_irq_unlock(key);
}

static inline void report_exit(void)
{
	unsigned int key = arch_irq_lock(), core = DSU_PORT_CORE();

	if (active[core].depth && --active[core].depth < NESTING_MAX)
		dsu_hook_irq_exit(active[core].irqs[active[core].depth]);
	arch_irq_unlock(key);
}

/* Other controllers number the causes in their own ways. */
void dsu__zephyr_announce_interrupts(void)
{
#ifdef CONFIG_RISCV_HAS_PLIC
	dsu_hook_irq_name(3, "software");
	dsu_hook_irq_name(7, "timer");
	dsu_hook_irq_name(11, "external");
#endif
}

#else

/* On Cortex-A and -R, Zephyr's hook comes before the controller has said which interrupt it is. */
#define WRAP_CONTROLLER(get_active, end, mask)            \
	unsigned int __real_##get_active(void);           \
	unsigned int __wrap_##get_active(void);           \
	void __real_##end(unsigned int irq);              \
	void __wrap_##end(unsigned int irq);              \
                                                          \
	wrapper unsigned int __wrap_##get_active(void)    \
	{                                                 \
		unsigned int irq = __real_##get_active(); \
                                                          \
		dsu_hook_irq_enter((mask)&irq);           \
		return irq;                               \
	}                                                 \
                                                          \
	wrapper void __wrap_##end(unsigned int irq)       \
	{                                                 \
		dsu_hook_irq_exit((mask)&irq);            \
		__real_##end(irq);                        \
	}

#ifdef DSU__WRAPS_Z_SOC_IRQ_EOI
WRAP_CONTROLLER(z_soc_irq_get_active, z_soc_irq_eoi, UINT32_MAX)
#elif defined(DSU__WRAPS_ARM_GIC_EOI)
/* Before version 3, the bits above the number name the CPU that sent the interrupt. */
WRAP_CONTROLLER(arm_gic_get_active, arm_gic_eoi, CONFIG_GIC_VER < 3 ? 0x3ff : UINT32_MAX)
#endif

void dsu__zephyr_announce_interrupts(void)
{
}

#endif

#ifdef DSU__WRAPS_SYS_TRACE_ISR_ENTER
void __wrap_sys_trace_isr_enter(void);
void __wrap_sys_trace_isr_exit(void);

wrapper void __wrap_sys_trace_isr_enter(void)
{
	report_entry();
}

wrapper void __wrap_sys_trace_isr_exit(void)
{
	report_exit();
}
#endif
