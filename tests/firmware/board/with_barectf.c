// SPDX-License-Identifier: MIT
/* Traces with barectf, into RAM, and uses the soft DSU only for its clock. */
#include <dsutrace/soft.h>
#include "barectf.h"
#include "board.h"
#include "control.h"
#include "scheduler.h"
#include "test_port.h"

#define PACKETS ((uint8_t *)((uintptr_t)&control + (4 << 20)))
#define PACKET_SIZE 512

__attribute__((section(".mailbox"))) static volatile struct control control;
static struct barectf_default_ctx context;
static int refusing;
uint32_t counter_lag[4];

static uint64_t tell_time(void *data)
{
	(void)data;
	return dsu_soft_time();
}

static int is_full(void *data)
{
	(void)data;
	return refusing;
}

static void open_packet(void *data)
{
	(void)data;
	barectf_packet_set_buf(&context, PACKETS + control.counted[0], PACKET_SIZE);
	barectf_default_open_packet(&context);
}

static void close_packet(void *data)
{
	(void)data;
	barectf_default_close_packet(&context);
	control.counted[0] += PACKET_SIZE;
}

int main(void)
{
	static _Alignas(64) char memory[DSU_SOFT_SIZE_CLOCK(4)];
	static struct dsu_soft_config config = { .memory = memory, .size = sizeof(memory) };
	static const uint8_t list[] = { 1, 2, 3 };

	config.hz = control.hz;
	dsu_soft_init(&config);
	dsu_soft_wait_for_recorder(20000);
	barectf_init(&context, PACKETS, PACKET_SIZE,
		     (struct barectf_platform_callbacks){ tell_time, is_full, open_packet,
							  close_packet },
		     0);
	open_packet(0);
	scheduler_run();
	for (uint32_t n = 0; n < control.wanted; n++) {
		refusing = n / 50 == 4;
		barectf_trace_tick(&context, true_counter(), -n, 0.5F, "bare", n % 4, list);
		barectf_trace_after(&context, true_counter());
		board_wait_for_interrupt();
	}
	close_packet(0);
	dsu_soft_exit(0);
	return 0;
}
