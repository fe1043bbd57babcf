/* SPDX-License-Identifier: MIT */
/*
 * For firmware that tests the kit alone, and plays the host itself: the start, one timer, and
 * reports through semihosting. Under QEMU's -icount the counter counts instructions.
 */
#ifndef BARE_H
#define BARE_H

#include <dsutrace/soft.h>
#include <dsutrace/tracepoint.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define WORD(name) DSU_DEC_FIELD(uint32_t, name)
#define FLAG(provider, event) dsu__flag_##provider##_0_##event
#define ENABLE(provider, event) (FLAG(provider, event) |= INT32_MIN)
#define DISABLE(provider, event) (FLAG(provider, event) &= INT32_MAX)
#define REPORT(name, ...)                                 \
	do {                                              \
		const uint32_t words[] = { __VA_ARGS__ }; \
                                                          \
		report(name, words, sizeof(words));       \
	} while (0)

#define SYS_OPEN 1
#define SYS_WRITE 5
#define SYS_EXIT 0x18
#define EXIT_SUCCESS 0x20026

/* As in support/bare.py. */
extern const struct {
	uint32_t buffer_size, overwrite, max_wait_ms, poll_budget_us;
	uint32_t recorder, drain_period, byte_time, send_later, rounds;
} settings;

extern char stack_top[];
void reset(void);
void boot(void);
static void run(void);
static void (*on_interrupt)(void);

static _Alignas(64) struct {
	volatile struct dsu__soft_header header;
	volatile struct dsu__soft_core cores[DSU_PORT_CORES];
	volatile uint32_t buffers[DSU_PORT_CORES * DSU__SOFT_BUFFERS * 8192 / 4];
	struct dsu__soft_name names[DSU_PORT_CORES * (DSU_PORT_THREAD_NAMES + DSU_PORT_OBJECTS)];
} memory;

static uintptr_t semihost(uintptr_t operation, const void *argument)
{
#ifdef __riscv
	register uintptr_t result __asm__("a0") = operation;
	register const void *second __asm__("a1") = argument;

	__asm__ volatile(".balign 16; .option push; .option norvc\n"
			 "slli x0, x0, 31; ebreak; srai x0, x0, 7; .option pop"
			 : "+r"(result)
			 : "r"(second)
			 : "memory");
#else
	register uintptr_t result __asm__("r0") = operation;
	register const void *second __asm__("r1") = argument;

	__asm__ volatile("bkpt 0xab" : "+r"(result) : "r"(second) : "memory");
#endif
	return result;
}

static void write_out(const volatile void *data, uintptr_t size)
{
	static const struct {
		const char *name;
		uintptr_t mode, length;
	} standard_output = { ":tt", 4, 3 };
	static uintptr_t file;

	if (!file)
		file = semihost(SYS_OPEN, &standard_output);
	semihost(SYS_WRITE, (const uintptr_t[]){ file, (uintptr_t)data, size });
}

static void report(const char *name, const volatile void *data, uint32_t size)
{
	uintptr_t saved = DSU_PORT_INTERRUPTS_OFF();

	do
		write_out(name, 1);
	while (*name++);
	write_out(&size, 4);
	write_out(data, size);
	DSU_PORT_INTERRUPTS_RESTORE(saved);
}

static void end(void)
{
	semihost(SYS_EXIT, (void *)EXIT_SUCCESS);
}

static inline uint32_t now(void)
{
	return dsu__counter();
}

static inline const volatile uint32_t *buffer(uint32_t core, uint32_t number)
{
	return memory.buffers +
	       (core * DSU__SOFT_BUFFERS + number % DSU__SOFT_BUFFERS) * settings.buffer_size / 4;
}

#ifdef __riscv
__attribute__((interrupt, aligned(4))) static void on_trap(void)
{
	uint32_t cause = (uint32_t)READ_CSR("mcause");

	if (cause >> 31) {
		on_interrupt();
	} else {
		REPORT("fault", cause);
		end();
	}
}

static inline void stop_timer(void)
{
	REGISTER(0x2004004) = UINT32_MAX;
}

static inline void interrupt_after(uint32_t ticks)
{
	REGISTER(0x2004000) = now() + ticks;
	REGISTER(0x2004004) = 0;
}

/* This turns the FPU on too. */
__asm__(".pushsection .reset, \"ax\"; .globl reset\n"
	"reset: la sp, stack_top; li t0, 0x2000; csrs mstatus, t0; j boot; .popsection");

static void start_board(void)
{
	stop_timer();
	__asm__ volatile("csrw mtvec, %0; csrw mie, %1; csrsi mstatus, 8"
			 :
			 : "r"(on_trap), "r"(0x80));
}
#else
static void on_fault(void)
{
	REPORT("fault", REGISTER(0xe000ed28));
	end();
}

static void on_systick(void)
{
	on_interrupt();
}

static inline void stop_timer(void)
{
	REGISTER(0xe000e010) = 4;
	REGISTER(0xe000ed04) = 1 << 25;
}

static inline void interrupt_after(uint32_t ticks)
{
	REGISTER(0xe000e014) = ticks;
	REGISTER(0xe000e018) = 0;
	REGISTER(0xe000e010) = 7;
}

__attribute__((used, section(".reset"))) static const void *const vectors[] = {
	stack_top,
	reset,
	[3] = on_fault,
	[15] = on_systick,
};

/* This turns the FPU on. */
__attribute__((naked)) void reset(void)
{
	__asm__("movw r0, #0xed88; movt r0, #0xe000; mov r1, #0xf00000; str r1, [r0]; isb; b boot");
}

static void start_board(void)
{
#ifndef STILL_COUNTER
	REGISTER(0x40000008) = UINT32_MAX;
	REGISTER(0x40000000) = 1;
#endif
}
#endif

__attribute__((used)) void boot(void)
{
	static struct dsu_soft_config config = { .memory = &memory, .hz = BOARD_HZ };

	config.size = DSU_SOFT_SIZE_CLOCK(DSU_PORT_CORES) +
		      DSU_PORT_CORES * DSU__SOFT_BUFFERS * settings.buffer_size +
		      sizeof(memory.names);
	config.overwrite = (int)settings.overwrite;
	config.max_wait_ms = settings.max_wait_ms;
	config.poll_budget_us = settings.poll_budget_us;
	start_board();
	if (!dsu_soft_init(&config)) {
		memory.header.host.recorder = settings.recorder;
		run();
		REPORT("done", 1);
	}
	end();
}

#endif
