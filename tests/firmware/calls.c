// SPDX-License-Identifier: MIT
/* Calls of many kinds, with no tracepoint. It prints its result and the instructions that it took. */
#include <dsu/firmware.h>
#include <stdio.h>

#define KEPT static __attribute__((noipa))

KEPT unsigned leaf(unsigned x)
{
	return 3 * x + 1;
}

KEPT unsigned tail(unsigned x)
{
	return leaf(x + 1);
}

KEPT unsigned indirect_tail(unsigned (*next)(unsigned), unsigned x)
{
	return next(x ^ 5);
}

KEPT unsigned two_exits(unsigned x)
{
	if (x & 1)
		return x;
	return leaf(x) + leaf(x + 2);
}

KEPT unsigned recursive(unsigned depth)
{
	return depth ? leaf(recursive(depth - 1)) % 1000 : 0;
}

KEPT unsigned jump_table(unsigned x)
{
	switch (x) {
	case 0:
		return x + 7;
	case 1:
		return x << 9;
	case 2:
		return x * x;
	case 3:
		return ~x;
	case 4:
		return x / 3;
	default:
		return 1;
	}
}

KEPT unsigned long long wide(unsigned long long a, unsigned b, unsigned c, unsigned d, unsigned e,
			     unsigned f, unsigned g, unsigned h)
{
	return a * b + c * d + e * f + g * h;
}

KEPT unsigned all(void)
{
	unsigned sum = tail(1);

	sum += indirect_tail(leaf, 2);
	sum += two_exits(1);
	sum += two_exits(2);
	sum += recursive(2);
	sum += jump_table(3);
	return sum + (unsigned)(wide(1ULL << 33, 2, 3, 4, 5, 6, 7, 8) >> 5);
}

int main(void)
{
	unsigned before, after, sum;

	__asm__ volatile("rdinstret %0" : "=r"(before));
	sum = all();
	__asm__ volatile("rdinstret %0" : "=r"(after));
	printf("%u %u\n", sum, after - before);
#ifdef FOR_EVER
	for (;; fw_sleep_us(200))
		all();
#endif
	return 0;
}
