// SPDX-License-Identifier: MIT
/* Every core traces a field of every kind, with values that the test can work out. */
#include <dsu/firmware.h>
#include <dsutrace/tracepoint.h>

#ifndef ROUNDS
#define ROUNDS 20
#endif

DSU_DECLARE_TRACEPOINT(test, values,
		       (DSU_DEC_FIELD(int8_t, s8), DSU_HEX_FIELD(uint16_t, u16),
			DSU_DEC_FIELD(int32_t, s32), DSU_HEX_FIELD(uint64_t, u64),
			DSU_STRING_FIELD(const char *, text), DSU_DEC_FIELD(int64_t, s64),
			DSU_FLOAT_FIELD(float, single), DSU_FLOAT_FIELD(double, twice),
			DSU_HEX_FIELD(void *, pointer), DSU_DEC_FIELD(uint8_t, round)))

static void trace(void *unused)
{
	static const char letters[] = "abcdefghijklmnopq";

	(void)unused;
	for (uint32_t round = 0; round < ROUNDS; round++) {
		uint64_t n = (fw_cluster() << 16 | fw_core() << 8 | round) * 0x9e3779b97f4a7c15ULL;

		dsu_tracepoint(test, values, (int8_t)(n >> 56), (uint16_t)(n >> 48),
			       (int32_t)(n >> 32), n, letters + fw_core(), (int64_t)~n,
			       (float)round / 4, (double)(n >> 12) / 8, (void *)(uintptr_t)n,
			       round);
	}
}

int main(void)
{
	fw_parallel(trace, NULL);
	return 0;
}
