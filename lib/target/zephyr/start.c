// SPDX-License-Identifier: MIT
/* This starts the soft DSU with Zephyr, and keeps it polled. */
#include "module.h"

#include <dsutrace/soft.h>
#include <zephyr/init.h>

#ifdef DSU_PORT_SEND
/* Each CPU sends its own buffers. That takes long, so it gets only the time that nothing else wants. */
#define SERVERS DSU_PORT_CORES
#define SERVER_PRIORITY K_LOWEST_APPLICATION_THREAD_PRIO
#else
/* A timer's callback is enough for the host's handshake, unless it may run on another CPU than the first. */
#define SERVERS (DSU_PORT_CORES > 1)
#define SERVER_PRIORITY K_HIGHEST_APPLICATION_THREAD_PRIO
#endif

/* Even while the servers starve, a counter of 4 GHz is read three times in each turn. */
#define CLOCK_WATCH_MS 250

#define SYSTICK_VALUE (*(const volatile uint32_t *)0xe000e018)
#define SYSTICK_PERIOD_MAX (1 << 24)
#define RELOAD_SPINS_MAX 10000

#if defined(CONFIG_NOCACHE_MEMORY) && !defined(DSU_PORT_SEND)
#define PLACE __nocache
#else
/* What the last boot has left there lets the recorder tell that this is another. */
#define PLACE __noinit
#endif

PLACE __aligned(64) char dsu_zephyr_memory[CONFIG_DSUTRACE_BUFFER_SIZE * DSU_PORT_CORES];
extern char dsu__zephyr_code[], dsu__zephyr_code_end[];

static struct k_timer timer;
static bool has_clock;

#if SERVERS
static struct k_thread servers[SERVERS];
static K_KERNEL_STACK_ARRAY_DEFINE(stacks, SERVERS, CONFIG_DSUTRACE_STACK_SIZE);
/* This says which CPU's server is in a call that may send. Its events within the kernel must not. */
static bool is_polling[SERVERS];
#endif

#ifdef CONFIG_CORTEX_M_SYSTICK
/*
 * Zephyr builds this count from SysTick, which reads 0 from its setting until its next clock. Older drivers
 * take that for a whole period, and their count also steps back a little now and then, which the recorder
 * would take for damage. The kit calls this with interrupts off.
 */
static __attribute__((no_instrument_function)) uint32_t read_cycles(void)
{
	static uint32_t latest;
	uint32_t now;

	for (int left = RELOAD_SPINS_MAX; !SYSTICK_VALUE; left--) {
		if (!left)
			return latest;
	}
	now = k_cycle_get_32();
	if (latest - now > SYSTICK_PERIOD_MAX)
		latest = now;
	return latest;
}
#else
#define read_cycles() k_cycle_get_32()
#endif

/* A tracepoint that is on in the ELF file reads the counter even before the timer's driver has started. */
__attribute__((no_instrument_function)) uint32_t dsu__zephyr_cycles(void)
{
	return has_clock ? read_cycles() : 0;
}

int dsu__zephyr_may_send(void)
{
#if SERVERS
	unsigned int key = arch_irq_lock(), core = DSU_PORT_CORE();
	bool may = arch_irq_unlocked(key) && !k_is_in_isr() && core < SERVERS && is_polling[core] &&
		   dsu__zephyr_current() == &servers[core];

	arch_irq_unlock(key);
	return may;
#else
	return 0;
#endif
}

static int start_kit(void)
{
	const struct dsu_soft_config config = {
		.memory = dsu_zephyr_memory,
		.size = sizeof(dsu_zephyr_memory),
		.hz = DSU__ZEPHYR_HZ(),
		.code = dsu__zephyr_code,
		.code_end = dsu__zephyr_code_end,
		.overwrite = IS_ENABLED(CONFIG_DSUTRACE_OVERWRITE),
	};

	has_clock = true;
	if (dsu_soft_init(&config)) {
		printk("dsutrace: cannot start, since the counter's rate is 0\n");
		return -EINVAL;
	}
	dsu__zephyr_announce_interrupts();
	dsu__zephyr_announce_objects();
	return 0;
}

/* By now the system timer runs, and no thread has been made. */
SYS_INIT(start_kit, PRE_KERNEL_2, 99);

#if SERVERS
static bool has_frames(unsigned int core)
{
#ifdef DSU_PORT_SEND
	const struct dsu__writer *writer = &dsu__writers[core];

	return !writer->frames.sending &&
	       writer->frames.sent != writer->opened - (writer->end != NULL);
#else
	(void)core;
	return false;
#endif
}

void dsu__zephyr_wake_server(void)
{
	unsigned int core = DSU_PORT_CORE();

	if (core < SERVERS && has_frames(core))
		k_wakeup(&servers[core]);
}

static void serve(void *number, void *unused, void *unused_too)
{
	uintptr_t core = (uintptr_t)number;

	(void)unused;
	(void)unused_too;
	for (;;) {
#ifdef CONFIG_DSUTRACE_LINK_UART
		if (!core)
			dsu__zephyr_uart_poll();
#endif
		is_polling[core] = true;
		dsu_soft_poll();
		is_polling[core] = false;
		if (has_frames(core))
			k_yield();
		else
			k_sleep(K_MSEC(CONFIG_DSUTRACE_POLL_MS));
	}
}

static void start_servers(void)
{
	for (uintptr_t core = 0; core < SERVERS; core++) {
		struct k_thread *thread = &servers[core];

		k_thread_create(thread, stacks[core], K_KERNEL_STACK_SIZEOF(stacks[core]), serve,
				(void *)core, NULL, NULL, SERVER_PRIORITY, 0, K_FOREVER);
		k_thread_name_set(thread, "dsutrace");
#if DSU_PORT_CORES > 1
		k_thread_cpu_pin(thread, (int)core);
#endif
		k_thread_start(thread);
	}
}
#endif

static void tick(struct k_timer *unused)
{
	(void)unused;
	dsu_soft_poll();
}

static int start_link(void)
{
	const k_timeout_t period = K_MSEC(SERVERS ? CLOCK_WATCH_MS : CONFIG_DSUTRACE_POLL_MS);
	int64_t deadline = k_uptime_get() + CONFIG_DSUTRACE_WAIT_MS;

	k_timer_init(&timer, tick, NULL);
	dsu_hook_object_name(&timer, "dsutrace");
	k_timer_start(&timer, period, period);
#if SERVERS
	start_servers();
#endif
#ifdef CONFIG_DSUTRACE_LINK_UART
	if (dsu__zephyr_uart_start()) {
		printk("dsutrace: the UART is not ready, so no event will reach the host\n");
		return -ENODEV;
	}
#endif
	/* It sleeps, so that the servers can answer. */
	while (k_uptime_get() < deadline && !dsu_soft_wait_for_recorder(0))
		k_sleep(K_MSEC(CONFIG_DSUTRACE_POLL_MS));
	return 0;
}

/* By now the drivers have started, and the application's threads have not. */
SYS_INIT(start_link, APPLICATION, 0);
