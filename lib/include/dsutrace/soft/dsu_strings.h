/* SPDX-License-Identifier: MIT */
/* The part of dsu_soft.c that measures and copies strings. */

/*
 * These two read whole aligned words, and so a few bytes around the string, which cannot fault. A
 * word has a zero byte exactly if taking 1 from each byte sets a top bit that was clear.
 */
__attribute__((used, no_sanitize_address)) out_of_line uint32_t
dsu__measure(const volatile void *text)
{
	uint32_t lead = (uintptr_t)text % 4, length;
	const dsu__word *at = (const dsu__word *)((uintptr_t)text - lead);
	const dsu__word *last = at + (DSU__STRING_BYTES_MAX + 3) / 4;
	uint32_t word = *at | ((1U << 8 * lead) - 1);

	while (!((word - 0x01010101) & ~word & 0x80808080) && at != last)
		word = *++at;
	for (length = (uint32_t)((uintptr_t)at - (uintptr_t)text); word & 0xff; word >>= 8)
		length++;
	return 4 * (length < DSU__STRING_BYTES_MAX ? length : DSU__STRING_BYTES_MAX) + lead;
}

/* What lies around the string is cleared, because it may be secret. */
__attribute__((used, no_sanitize_address)) out_of_line dsu__word *dsu__copy(
	dsu__word *to, const volatile void *text, uint32_t measure)
{
	const dsu__word *from = (const dsu__word *)((uintptr_t)text - measure % 4);
	dsu__word *end = to + DSU__STRING_WORDS(measure);
	uint32_t kept = UINT32_MAX << (8 * measure % 32);

	while (to != end) {
		uint32_t word = *from++ & kept;

		kept = UINT32_MAX;
		if (to + 1 == end)
			word &= kept >> (8 * -(measure / 4 + measure) % 32);
		*to++ = word;
	}
	return end;
}
