// SPDX-License-Identifier: MIT
/* The formatter of logs, beside the C library's printf(). */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include "timeline/message.h"
#include "unit.h"

#pragma GCC diagnostic ignored "-Wformat-nonliteral"

#define INT(number)                                                     \
	{                                                               \
		.type = DSU_TYPE_SIGNED, .size = 4, .integer = (number) \
	}
#define POINTER(number)                                                             \
	{                                                                           \
		.type = DSU_TYPE_UNSIGNED, .size = 4, .hex = true, .bits = (number) \
	}
#define REAL(number)                                                \
	{                                                           \
		.type = DSU_TYPE_FLOAT, .size = 8, .real = (number) \
	}
#define TEXT(text)                                        \
	{                                                 \
		.type = DSU_TYPE_STRING, .string = (text) \
	}
#define TURNS 60000

static const char *formatted(const char *format, struct dsu_value *values, size_t count)
{
	static char text[DSU_LOG_TEXT_MAX + 1];

	for (size_t i = 0; i < count; i++) {
		values[i].span = 1;
		values[i].last = i + 1 == count;
	}
	count = dsu_format_message(text, format, count ? values : NULL);
	assert_int_equal(count, strlen(text));
	return text;
}

#define FORMATTED(format, ...)                                 \
	formatted(format, (struct dsu_value[]){ __VA_ARGS__ }, \
		  sizeof((struct dsu_value[]){ __VA_ARGS__ }) / sizeof(struct dsu_value))

static unsigned int below(unsigned int limit)
{
	return lrand48() % limit;
}

#define ANY_OF(...) \
	((const char *[]){ __VA_ARGS__ })[below(ARRAY_SIZE(((const char *[]){ __VA_ARGS__ })))]

static uint64_t any_bits(void)
{
	uint64_t bits = ((uint64_t)mrand48() << 32 ^ (uint32_t)mrand48()) >> below(64);

	return !below(10) ? BIT_ULL(below(64)) : !below(10) ? 0 : below(2) ? bits : ~bits;
}

/* One conversion up to its length, and the arguments for its stars. */
struct trial {
	char head[64];
	struct dsu_value values[3];
	size_t stars;
};

static char *add_amount(struct trial *trial, char *at)
{
	if (below(3))
		return at + sprintf(at, "%u", 1 + below(below(20) ? 24 : 400));
	trial->values[trial->stars++] = (struct dsu_value)INT((int)below(60) - 30);
	return stpcpy(at, "*");
}

static struct trial any_trial(const char *flags, bool has_precision)
{
	struct trial trial = { .head = "a%%b%" };
	char *at = strchr(trial.head, '\0');

	for (unsigned int left = below(4); left; left--)
		*at++ = flags[below(strlen(flags))];
	if (below(2))
		at = add_amount(&trial, at);
	if (has_precision && below(2)) {
		*at++ = '.';
		if (below(8))
			add_amount(&trial, at);
	}
	return trial;
}

/* We get the trial's head with @our_tail and @value, and the C library with @their_tail and @argument. */
#define COMPARE(trial, our_tail, value, their_tail, argument)                                \
	do {                                                                                 \
		int first = (int)(trial).values[0].integer,                                  \
		    second = (int)(trial).values[1].integer;                                 \
		char format[128], wanted[DSU_LOG_TEXT_MAX];                                  \
		const char *shown;                                                           \
                                                                                             \
		sprintf(format, "%s%s|", (trial).head, their_tail);                          \
		if ((trial).stars == 2)                                                      \
			snprintf(wanted, sizeof(wanted), format, first, second, argument);   \
		else if ((trial).stars)                                                      \
			snprintf(wanted, sizeof(wanted), format, first, argument);           \
		else                                                                         \
			snprintf(wanted, sizeof(wanted), format, argument);                  \
		sprintf(format, "%s%s|", (trial).head, our_tail);                            \
		(trial).values[(trial).stars] = value;                                       \
		shown = formatted(format, (trial).values, (trial).stars + 1);                \
		if (strcmp(shown, wanted) != 0)                                              \
			fail_msg("%s gives '%s', and printf() '%s'", format, shown, wanted); \
	} while (0)

static struct dsu_value integer_of(uint64_t bits, unsigned int size, bool is_signed)
{
	unsigned int unused = 64 - 8 * size;

	return (struct dsu_value){ .type = is_signed ? DSU_TYPE_SIGNED : DSU_TYPE_UNSIGNED,
				   .size = size,
				   .bits = is_signed ?
						   (uint64_t)((int64_t)(bits << unused) >> unused) :
						   bits << unused >> unused };
}

static void integers_of_every_size(void **state)
{
	(void)state;
	srand48(1);
	for (int turn = 0; turn < TURNS; turn++) {
		struct trial trial = any_trial("-+ #0'", true);
		struct dsu_value value = integer_of(any_bits(), 1 << below(4), below(2));
		char letter = "diuoxX"[below(6)], ours[8], theirs[8];

		if (value.size == 8) {
			sprintf(ours, "%s%c", ANY_OF("l", "ll", "j", "z", "t"), letter);
			COMPARE(trial, ours, value, ours, value.bits);
		} else if (below(2)) {
			sprintf(ours, "%s%c", ANY_OF("", "", "h", "hh"), letter);
			COMPARE(trial, ours, value, ours, (int)value.bits);
		} else {
			/* On a 32-bit target these are as wide as an int. */
			sprintf(ours, "%s%c", ANY_OF("l", "z", "t"), letter);
			sprintf(theirs, "%c", letter);
			COMPARE(trial, ours, value, theirs, (int)value.bits);
		}
	}
}

static void reals(void **state)
{
	static const double special[] = { 0,	   INFINITY,	 NAN, DBL_MAX, DBL_MIN,
					  9.99995, DBL_TRUE_MIN, 0.5, 1e-5,    100000 };

	(void)state;
	srand48(2);
	for (int turn = 0; turn < TURNS; turn++) {
		struct trial trial = any_trial("-+ #0'", true);
		struct dsu_value value = REAL(drand48() * pow(10, (int)below(24) - 10));
		char tail[8];

		if (!below(4))
			value.real = special[below(ARRAY_SIZE(special))];
		else if (!below(4))
			value.bits = any_bits();
		value.real = below(2) ? value.real : -value.real;
		sprintf(tail, "%s%c", ANY_OF("", "l"), "fFeEgGaA"[below(8)]);
		COMPARE(trial, tail, value, tail, value.real);
	}
}

static void strings_characters_and_pointers(void **state)
{
	(void)state;
	srand48(3);
	for (int turn = 0; turn < TURNS / 3; turn++) {
		struct trial string = any_trial("-", true), character = any_trial("-", false);
		struct trial pointer = any_trial("-", false);
		struct dsu_value text =
			TEXT(ANY_OF("", "x", "%s%n", "\xc3\xa9t\xc3\xa9", "two\nlines"));
		struct dsu_value code = INT(1 + below(255) - 256 * (int)below(2));
		struct dsu_value address = integer_of(any_bits(), 4 << below(2), false);

		COMPARE(string, "s", text, "s", text.string);
		COMPARE(character, "c", code, "c", (int)code.integer);
		COMPARE(pointer, "p", address, "p", (void *)(uintptr_t)address.bits);
	}
}

static void what_not_every_library_has(void **state)
{
	(void)state;
	assert_string_equal(FORMATTED("%b %#06B %w8d %wf8d", INT(5), INT(2), INT(255), INT(255)),
			    "101 0B0010 -1 255");
	assert_string_equal(FORMATTED("%3$s %1$*2$d %1$x", INT(26), INT(4), TEXT("a")),
			    "a   26 1a");
	assert_string_equal(FORMATTED("%lc%lc%C%lc", INT('a'), INT(0xe9), INT(0x20ac),
				      INT(0x1f600)),
			    "a\u00e9\u20ac\U0001f600");
	assert_string_equal(FORMATTED("%Lf", REAL(1.5)), "1.500000");
	assert_string_equal(FORMATTED("a%cb", INT(0)), "a\\0b");
}

static void faults_are_shown(void **state)
{
	(void)state;
	assert_string_equal(FORMATTED("%n%d", POINTER(16), INT(1)), "<%n: ignored>1");
	assert_string_equal(FORMATTED("%d %s %9$d", INT(1)), "1 <%s: missing> <%d: missing>");
	assert_string_equal(FORMATTED("%d", INT(1), TEXT("a"), REAL(0.5)),
			    "1 <unused: 'a'> <unused: 0.5>");
	assert_string_equal(FORMATTED("%s %d %f %x", POINTER(16), TEXT("a"), INT(-1), REAL(2)),
			    "<%s: got 0x10> <%d: got 'a'> <%f: got -1> <%x: got 2>");
	assert_string_equal(FORMATTED("%*d", TEXT("a"), INT(1)), "<%d: no number for *, got 1>");
	assert_string_equal(FORMATTED("%m %y %d %-", INT(1)),
			    "<%m: unknown> <%y: unknown> 1 <%: unknown>");
	assert_string_equal(FORMATTED("%d", { .type = DSU_TYPE_ARRAY }), "<%d: got ?>");
}

static void long_messages_are_cut(void **state)
{
	static const char *const formats[] = {
		"%2147483648d%f%s", "%.99999999999999999999d%f%s", "%*f%s", "%.*f%s", "%-4090d%f%s",
		"%d%#.5000g%s"
	};
	char accents[2 * DSU_LOG_TEXT_MAX + 1] = "";
	const char *text;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		text = FORMATTED(formats[i], INT(INT32_MAX), REAL(DBL_MAX), TEXT("end"));
		expect(formats[i], strlen(text) == DSU_LOG_TEXT_MAX);
		expect(formats[i], !strcmp(text + DSU_LOG_TEXT_MAX - 3, "..."));
	}
	assert_int_equal(strlen(FORMATTED("%*d", INT(INT32_MIN), INT(1))), DSU_LOG_TEXT_MAX);
	assert_string_equal(FORMATTED("%4096d", INT(7)) + DSU_LOG_TEXT_MAX - 3, "  7");
	for (size_t i = 0; i < DSU_LOG_TEXT_MAX; i++)
		strcpy(accents + 2 * i, "\u00e9");
	assert_string_equal(FORMATTED("%s", TEXT(accents)) + DSU_LOG_TEXT_MAX - 6, "\u00e9...");
}

static void a_precision_keeps_the_mark_of_a_cut_string_whole(void **state)
{
	char cut[255 + 4];

	(void)state;
	strcpy((char *)memset(cut, 'a', 255) + 255, "\u2026");
	assert_string_equal(FORMATTED("%.255s|", TEXT(cut)) + 253, "aa|");
	assert_string_equal(FORMATTED("%.256s|", TEXT(cut)) + 253, "aa\u2026|");
	assert_string_equal(FORMATTED("%.257s|", TEXT(cut)) + 253, "aa\u2026|");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(integers_of_every_size),
		cmocka_unit_test(reals),
		cmocka_unit_test(strings_characters_and_pointers),
		cmocka_unit_test(what_not_every_library_has),
		cmocka_unit_test(faults_are_shown),
		cmocka_unit_test(long_messages_are_cut),
		cmocka_unit_test(a_precision_keeps_the_mark_of_a_cut_string_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
