// SPDX-License-Identifier: MIT
/* A motor's controller, for mps2, that now and then misses its deadline: docs/tutorial-deadline.md. */
#include <dsutrace/soft.h>
#include "board.h"
#include "sync.h"

#define PERIOD_US 4900
#define DEADLINE_US 2000
#define READINGS 200
#define BACKLOG 8

static _Alignas(64) char trace_memory[512 * 1024];

/* The sensor and the log's flash share a bus. */
static struct mutex bus;
static struct semaphore measured;
static struct queue readings;
static volatile uint32_t measured_at;

/* This stands for real work. Under -icount shift=5 a turn of the loop takes 64 ns. */
static void work(uint32_t microseconds)
{
	for (uint32_t turns = microseconds * 1000 / 64; turns; turns--)
		__asm__ volatile("");
}

/* The board's counter counts down. */
static uint32_t microseconds_since(uint32_t counter)
{
	return (counter - DSU_PORT_COUNTER()) / (BOARD_HZ / 1000000);
}

static void on_sensor(void)
{
	measured_at = DSU_PORT_COUNTER();
	semaphore_give(&measured);
}

static void control(unsigned int reading)
{
	DSU_SCOPE(app, control);
	uint32_t began = measured_at;
	unsigned int took;

	mutex_lock(&bus, FOREVER);
	work(100);
	mutex_unlock(&bus);
	work(200);
	queue_send(&readings, reading, 0);
	took = microseconds_since(began);
	if (took > DEADLINE_US)
		dsu_log(app, "reading %u is %u us late", reading, took - DEADLINE_US);
}

static void run_motor(void)
{
	for (unsigned int reading = 1; reading <= READINGS; reading++) {
		semaphore_take(&measured, FOREVER);
		control(reading);
	}
	dsu_soft_exit(0);
	board_reset();
}

static void encode(void)
{
	DSU_SCOPE(app, encode);

	work(4000);
}

static void run_radio(void)
{
	for (;;) {
		scheduler_delay(19);
		encode();
	}
}

static void store(void)
{
	DSU_SCOPE(app, store);

	mutex_lock(&bus, FOREVER);
	work(700);
	mutex_unlock(&bus);
}

static void run_logger(void)
{
	for (uint32_t reading;;) {
		scheduler_delay(5);
		while (queue_receive(&readings, &reading, 0))
			;
		work(600);
		store();
	}
}

int main(void)
{
	static const struct dsu_soft_config tracing = {
		.memory = trace_memory,
		.size = sizeof(trace_memory),
		.hz = BOARD_HZ,
		.code = code_start,
		.code_end = code_end,
	};
	static uint32_t backlog[BACKLOG];

	if (dsu_soft_init(&tracing))
		return 1;
	mutex_init(&bus, "bus", MUTEX_PLAIN);
	semaphore_init(&measured, "measured", 1);
	queue_init(&readings, "readings", backlog, BACKLOG);
	dsu_hook_thread_name(0, "idle");
	scheduler_add(run_motor, "motor", 3);
	scheduler_add(run_radio, "radio", 2);
	scheduler_add(run_logger, "logger", 1);
	board_start_alarm("sensor", PERIOD_US, on_sensor);
	board_start_sampling();
	scheduler_run();
	/* It polls, since QEMU's time jumps over some ticks while the core sleeps. */
	for (;; work(1))
		dsu_hook_idle_enter();
}
