// SPDX-License-Identifier: MIT
/* The half of written.c's program that is in C++. */
#include "written.h"

namespace house
{
enum class door : uint8_t {
	ajar,
	gone
};
DSU_DECLARE_ENUM(door, door::ajar, house::door::gone)
enum wide : uint64_t {
	HUGE_ONE = 1ULL << 40
};
DSU_DECLARE_ENUM(wide, HUGE_ONE)
DSU_DECLARE_TRACEPOINT(app, house, (DSU_ENUM_FIELD(door, it), DSU_ENUM_FIELD(wide, size)))

enum class mask : uint64_t {
	none,
	all = UINT64_MAX
};
DSU_DECLARE_ENUM(mask, mask::none, mask::all)
enum class word : uint32_t {
	zero
};
DSU_DECLARE_ENUM(word, word::zero)
enum class debt : int64_t {
	nil
};
DSU_DECLARE_ENUM(debt, debt::nil)
DSU_DECLARE_TRACEPOINT(app, signs,
		       (DSU_ENUM_FIELD(mask, mask), DSU_ENUM_FIELD(wide, wide),
			DSU_ENUM_FIELD(word, word), DSU_ENUM_FIELD(debt, debt),
			DSU_ENUM_FIELD(state, state)))

template <int a, int b> int sum()
{
	return a + b;
}

template <typename T> void with_lambdas(T n)
{
	static volatile struct {
		unsigned int low : 3;
	} device = { 5 };
	int calls = 0;

	dsu_log(
		app, "%d %d %u", [&] { return ++calls + n; }(), (sum<1, 2>()), device.low);
	dsu_counter(app, level, [&calls, n] { return ++calls * n; }());
	dsu_counter(app, level, sum<3, 4>() * calls);
}

template <typename T> struct gauge {
	static void show(T level)
	{
		DSU_SCOPE(app, show);

		dsu_counter(app, level, level);
		dsu_log(app, "template %p %d", (void *)sizeof(T), (int)level);
	}
};

inline void shared(const char (&name)[4], int &n)
{
	dsu_log(app, R"(raw "%s\n" %d %d)", name, n, true);
}
} // namespace house

void in_cxx(void)
{
	int n = 2;

	house::gauge<int16_t>::show(-4);
	house::gauge<uint32_t>::show(4);
	house::shared("abc", n);
	[&] {
		DSU_SCOPE(app, lambda);
		dsu_log(app, "lambda %d %d", n, BUSY);
	}();
	in_header(2);
	using namespace house;
	dsu_tracepoint(app, house, door::gone, HUGE_ONE);
	dsu_tracepoint(app, step, BUSY, nullptr, 0);
	dsu_tracepoint(app, signs, mask::all, -2, word(UINT32_MAX), debt(-1), -1);
	with_lambdas(10);
}
