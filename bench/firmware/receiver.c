// SPDX-License-Identifier: MIT
/*
 * The benchmarks' firmware: each core filters FRAMES frames of noise, of uneven lengths up to
 * SAMPLES, and checksums them. It also builds for the host, where one core does all cores' work.
 */
#include <dsutrace/tracepoint.h>
#include <inttypes.h>
#include <stdio.h>
#ifndef __linux__
#include <dsu/firmware.h>
#endif

#ifndef FRAMES
#define FRAMES 100
#endif
#ifndef SAMPLES
#define SAMPLES 4
#endif
#ifndef CORES
#define CORES 17
#endif
#define CLUSTERS 16
#define TAPS 4

DSU_DECLARE_TRACEPOINT(rx, frame__in,
		       (DSU_DEC_FIELD(uint32_t, seq), DSU_DEC_FIELD(uint16_t, length)))
DSU_DECLARE_TRACEPOINT(rx, frame__out, (DSU_DEC_FIELD(int, status)))
DSU_DECLARE_TRACEPOINT(rx, fetch,
		       (DSU_HEX_FIELD(uint64_t, address), DSU_DEC_FIELD(uint32_t, bytes),
			DSU_DEC_FIELD(uint8_t, channel)))
DSU_DECLARE_TRACEPOINT(rx, filter__in, ())
DSU_DECLARE_TRACEPOINT(rx, filter__out, ())
DSU_DECLARE_TRACEPOINT(rx, peak, (DSU_DEC_FIELD(int32_t, value)))
DSU_DECLARE_TRACEPOINT(rx, crc, (DSU_HEX_FIELD(uint32_t, crc)))
DSU_DECLARE_TRACEPOINT(rx, state,
		       (DSU_STRING_FIELD(const char *, name), DSU_DEC_FIELD(uint32_t, seq)))
DSU_DECLARE_TRACEPOINT(rx, gain, (DSU_FLOAT_FIELD(float, factor)))

static uint32_t crc_table[256], results[CORES];
static int16_t frames[CORES][SAMPLES + TAPS];

static uint32_t next_random(uint32_t *state)
{
	*state ^= *state << 13;
	*state ^= *state >> 17;
	return *state ^= *state << 5;
}

/* In place. Gives the largest result. */
static int32_t filter(int16_t *frame, unsigned int length)
{
	static const int16_t taps[TAPS] = { -37, 165, 171, -43 };
	int32_t peak = INT32_MIN;

	dsu_tracepoint(rx, filter__in);
	for (unsigned int i = 0; i < length; i++) {
		int32_t sum = 0;

		for (int tap = 0; tap < TAPS; tap++)
			sum += frame[i + tap] * taps[tap];
		frame[i] = (int16_t)(sum >> 9);
		if (frame[i] > peak)
			peak = frame[i];
	}
	dsu_tracepoint(rx, filter__out);
	return peak;
}

static uint32_t receive(unsigned int cluster, unsigned int core)
{
	static const char *const states[] = { "idle", "searching", "locked", "tracking carrier" };
	static const float gains[] = { 0.5F, 0.7071F, 1.0F, 1.4142135F };
	uint32_t random = (cluster * CORES + core + 1) * 0x9e3779b9, crc = 0;
	int16_t *frame = frames[core];

	for (uint32_t seq = 0; seq < FRAMES; seq++) {
		uint16_t length = 1 + next_random(&random) % SAMPLES;
		int32_t peak;

		dsu_tracepoint(rx, frame__in, seq, length);
		dsu_tracepoint(rx, fetch, 0x4000000000ULL + seq * 4096ULL, 2 * length, core);
		for (unsigned int i = 0; i < length + TAPS - 1U; i++)
			frame[i] = (int16_t)next_random(&random);
		peak = filter(frame, length);
		if (peak > 0)
			dsu_tracepoint(rx, peak, peak);
		for (unsigned int i = 0; i < length; i++)
			crc = crc_table[(crc ^ frame[i]) & 0xff] ^ crc >> 8;
		dsu_tracepoint(rx, crc, crc);
		if (!(crc & 7))
			dsu_tracepoint(rx, state, states[crc >> 30], seq);
		if (!(crc & 31))
			dsu_tracepoint(rx, gain, gains[crc >> 30]);
		dsu_tracepoint(rx, frame__out, peak > 0 ? 0 : -5);
		crc += peak;
	}
	return crc;
}

static void make_table(void)
{
	for (uint32_t i = 0; i < 256; i++) {
		uint32_t crc = i;

		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
		crc_table[i] = crc;
	}
}

static void print_result(unsigned int cluster)
{
	uint32_t sum = 0;

	for (int core = 0; core < CORES; core++)
		sum += results[core];
	printf("%u %08" PRIx32 "\n", cluster, sum);
}

#ifdef __linux__
int main(void)
{
	make_table();
	for (unsigned int cluster = 0; cluster < CLUSTERS; cluster++) {
		for (unsigned int core = 0; core < CORES; core++)
			results[core] = receive(cluster, core);
		print_result(cluster);
	}
	return 0;
}
#else
static void run_core(void *unused)
{
	(void)unused;
	if (fw_core() < CORES)
		results[fw_core()] = receive(fw_cluster(), fw_core());
}

int main(void)
{
	make_table();
	fw_parallel(run_core, NULL);
	print_result(fw_cluster());
	return 0;
}
#endif
