/* SPDX-License-Identifier: MIT */
/* Included first, this turns a program's sites into barectf's. The packet is printed at exit. */
#define DSU_TRACE_DISABLE
#include <dsutrace/tracepoint.h>
#include <stdio.h>
#include <stdlib.h>
#include "barectf.h"

#undef dsu_tracepoint
#define dsu_tracepoint(provider, name, ...) barectf_default_trace_##name(&context, ##__VA_ARGS__)

static struct barectf_default_ctx context;
static _Alignas(8) uint8_t packet[512];

static uint32_t read_clock(void *unused __attribute__((unused)))
{
	uint32_t cycles;

	__asm__ volatile("rdcycle %0" : "=r"(cycles));
	return cycles;
}

static void print_packet(void)
{
	barectf_default_close_packet(&context);
	for (size_t i = 0; i < sizeof(packet); i++)
		printf("%02x", packet[i]);
	printf("\n");
}

__attribute__((constructor)) static void open_packet(void)
{
	barectf_init(&context, packet, sizeof(packet),
		     (struct barectf_platform_callbacks){ .default_clock_get_value = read_clock },
		     NULL);
	barectf_default_open_packet(&context);
	barectf_enable_tracing(&context, ENABLED);
	atexit(print_packet);
}
