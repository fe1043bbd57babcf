// SPDX-License-Identifier: MIT
/* The stand-in's ports. The interrupts are real, so that the adapter reads the core's own numbers. */
#include "stand_in.h"

#include "board.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))

static volatile step device_handler, core_1_function;
static volatile int is_raised;

#ifdef __riscv
#define SOFTWARE_PENDING ((volatile uint32_t *)0x2000000)[DSU_PORT_CORE()]
#define TIME_COMPARE ((volatile uint64_t *)0x2004000)[DSU_PORT_CORE()]
#define TIMER_CAUSE 7

/* No version's port reports the tick. */
__attribute__((interrupt, aligned(4))) static void on_trap(void)
{
	if ((READ_CSR("mcause") & 15) == TIMER_CAUSE) {
		TIME_COMPARE = UINT64_MAX;
		xTaskIncrementTick();
	} else {
		SOFTWARE_PENDING = 0;
		device_handler();
	}
	is_raised = 0;
}

void start_interrupts(void)
{
	SOFTWARE_PENDING = 0;
	TIME_COMPARE = UINT64_MAX;
	__asm__ volatile("csrw mtvec, %0; csrw mie, %1; csrsi mstatus, 8"
			 :
			 : "r"(on_trap), "r"(0x88)
			 : "memory");
}

#define RAISE_TICK() (TIME_COMPARE = 0)
#define RAISE_DEVICE() (SOFTWARE_PENDING = 1)
#define SWITCH_FROM_ISR(task) switch_to(task)
#else
#define VECTOR_TABLE REGISTER(0xe000ed08)
#define INTERRUPT_STATE REGISTER(0xe000ed04)
#define NVIC_ENABLE REGISTER(0xe000e100)
#define NVIC_DISABLE REGISTER(0xe000e180)
#define NVIC_PENDING REGISTER(0xe000e200)
#define DEVICE_IRQ 9

static struct task *volatile next_task;

static void on_pendsv(void)
{
	switch_to(next_task);
}

static void on_systick(void)
{
	if (VERSION >= 110)
		traceISR_ENTER();
	xTaskIncrementTick();
	if (VERSION >= 110)
		traceISR_EXIT();
	is_raised = 0;
}

static void on_device(void)
{
	device_handler();
	is_raised = 0;
}

void start_interrupts(void)
{
	static _Alignas(256) const step vectors[] = { [14] = on_pendsv,
						      on_systick,
						      [16 + DEVICE_IRQ] = on_device };

	/* The host's doorbell has no handler here. */
	NVIC_DISABLE = UINT32_MAX;
	VECTOR_TABLE = (uint32_t)vectors;
	NVIC_ENABLE = 1 << DEVICE_IRQ;
}

#define RAISE_TICK() (INTERRUPT_STATE = 1 << 26)
#define RAISE_DEVICE() (NVIC_PENDING = 1 << DEVICE_IRQ)
#define SWITCH_FROM_ISR(task) (next_task = (task), INTERRUPT_STATE = 1 << 28)
#endif

#define RAISE(how)                                       \
	do {                                             \
		is_raised = 1;                           \
		__atomic_thread_fence(__ATOMIC_SEQ_CST); \
		how;                                     \
		while (is_raised)                        \
			;                                \
		__atomic_thread_fence(__ATOMIC_SEQ_CST); \
	} while (0)

void tick(void)
{
	RAISE(RAISE_TICK());
}

void interrupt(step handler)
{
	device_handler = handler;
	RAISE(RAISE_DEVICE());
}

/* Version 11 reports the exit here, whether or not the handler has reported its entry. */
void yield_from_isr(struct task *next)
{
	if (!next) {
		if (VERSION >= 110)
			traceISR_EXIT();
		return;
	}
	if (VERSION >= 110)
		traceISR_EXIT_TO_SCHEDULER();
	SWITCH_FROM_ISR(next);
}

static void serve_core_0(void)
{
	if (DSU_PORT_CORE() != 1) {
		for (;;)
			board_wait_for_interrupt();
	}
	start_interrupts();
	for (;;) {
		while (!core_1_function)
			;
		__atomic_thread_fence(__ATOMIC_SEQ_CST);
		core_1_function();
		__atomic_thread_fence(__ATOMIC_SEQ_CST);
		core_1_function = NULL;
	}
}

void on_core_1(step function)
{
	static int is_started;

	if (!is_started++)
		board_start_other_cores(serve_core_0);
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	core_1_function = function;
	while (core_1_function)
		;
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
}
