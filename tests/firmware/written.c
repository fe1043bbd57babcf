// SPDX-License-Identifier: MIT
/* Logs, counters, scopes, enumerations and arrays: on a card, on a board or as a Linux program. */
#include "written.h"

#define U32 "u"

/* The other half has an enumeration of this name, with these values. */
typedef enum {
	OPEN,
	SHUT
} door;
DSU_DECLARE_ENUM(door, OPEN, SHUT)
DSU_DECLARE_TRACEPOINT(app, door, (DSU_ENUM_FIELD(door, it)))
DSU_DECLARE_TRACEPOINT(app, buffers,
		       (DSU_BYTES_FIELD(bytes), DSU_STRING_FIELD(const char *, text),
			DSU_ARRAY_FIELD(double, reals), DSU_ARRAY_FIELD(int64_t, wide),
			DSU_DEC_FIELD(uint8_t, last)))
DSU_DECLARE_TRACEPOINT(app, walk__in, (DSU_DEC_FIELD(int, declared)))
DSU_DECLARE_TRACEPOINT(app, walk__out, ())

static uint16_t samples[200];
static uint8_t bytes[300];
static volatile int one = 1;

static void logs(void)
{
	static const struct {
		char tag[4], more[4];
		unsigned int few : 3;
		int minus : 2;
	} packet = { { 'a', 'b', 'c', 'd' }, "efg", 5, -1 };
	int calls = 0;

	dsu_log(app, "plain");
	dsu_log(app, "retry %d of %s", ++calls, "upload");
	dsu_log(app, "calls %d", calls);
	dsu_log(app, "100%% \"q\" \\ {|} $0 %%0 é€\t%" U32 "%%", 7U);
	dsu_log(app, "%hhd %hu %lld %c %.2f %g", (int8_t)-2, (uint16_t)65535, -(1LL << 40), 'x',
		1.5F, 0.25);
	/* None of these pointers may be followed. */
	dsu_log(app, "%p %p %.0s|", (char *)0x10, (uint8_t *)0x20, (const char *)(uintptr_t)one);
	dsu_log(app, "%.4s %.*s %*s %-*.*s|", packet.tag, 2, packet.tag, 4, "x", 3, 1, packet.more);
	dsu_log(app, "%u %d %s", packet.few, packet.minus, one ? (const char *)0 : "");
	dsu_log(app, "%.*s", -1, packet.more);
	/* clang-format off */
	dsu_log(app, "left"); dsu_log(app, "right"); dsu_log(other, "left");
	/* clang-format on */
}

static int walk(int way)
{
	for (int i = 0; i < 2; i++) {
		DSU_SCOPE(app, walk);

		if (way == 0)
			return 0;
		if (way == 1)
			break;
		if (way == 2)
			goto out;
		if (way == 3)
			continue;
		dsu_counter(app, way, way);
	}
out:
	return 1;
}

static void fields(void)
{
	static const double reals[] = { 0.5, -2 };
	static const int64_t wide[] = { -1, 1LL << 40 };

	for (unsigned int i = 0; i < 300; i++) {
		((volatile uint16_t *)samples)[i % 200] = (uint16_t)(i % 200 * 300);
		((volatile uint8_t *)bytes)[i] = (uint8_t)i;
	}
	dsu_tracepoint(app, step, BUSY, samples + 1, 3);
	dsu_tracepoint(app, step, FAILED, samples, 0);
	dsu_tracepoint(app, step, 7, samples, 128);
	dsu_tracepoint(app, step, IDLE, samples + 1, 129);
	dsu_tracepoint(app, step, IDLE, (uint16_t *)0, 2);
	dsu_tracepoint(app, step, IDLE, samples, (__SIZE_TYPE__)-one);
	dsu_tracepoint(app, step, IDLE, samples, -(1ULL << 32) + (unsigned int)one);
	dsu_tracepoint(app, step, IDLE, samples + 1, (1ULL << 32) + (unsigned int)one);
	dsu_tracepoint(app, door, SHUT);
	for (unsigned int i = 0; i < 4; i++)
		dsu_tracepoint(app, buffers, bytes + i, i, "text", reals, i % 3, wide, 2, 9);
	dsu_tracepoint(app, buffers, bytes + 3, 257, "", reals, 0, wide, 0, 9);
}

static void write_all(void)
{
	logs();
	dsu_counter(app, level, (uint8_t)200);
	dsu_counter(app, level, -(1LL << 40));
	dsu_counter(app, level, 0.5F);
	for (int way = 0; way < 5; way++)
		walk(way * one);
	dsu_tracepoint(app, walk__in, 1);
	dsu_tracepoint(app, walk__out);
	fields();
	in_header(1);
	in_cxx();
}

#ifdef DSU_PORT
#include "until_recorded.h"
#else
int main(void)
{
	write_all();
	return 0;
}
#endif
