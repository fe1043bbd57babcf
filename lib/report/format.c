// SPDX-License-Identifier: MIT
/* Numbers and strings as text. */
#include "report/output.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <wchar.h>
#include <wctype.h>

#define ONES 0x0101010101010101ULL
#define ZEROES 0x3030303030303030ULL
#define EIGHT_DIGITS 100000000
#define SHORT_TEXT 64
#define UNICODE_MAX 0x10ffff
#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

/* A digit's value in each byte, the first digit lowest. The halves are split all at once. */
static inline uint64_t spread_digits(uint32_t number)
{
	uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
	uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007f0000007fULL;
	uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
	uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000fULL;

	return tens | (twos - tens * 10) << 8;
}

static char *write_eight(char *at, uint32_t number)
{
	return mempcpy(at, &(uint64_t){ spread_digits(number) + ZEROES }, 8);
}

static char *write_up_to_eight(char *at, uint32_t number)
{
	uint64_t digits = spread_digits(number);
	unsigned int zeroes = __builtin_ctzll(digits | BIT_ULL(56)) / 8;

	memcpy(at, &(uint64_t){ (digits + ZEROES) >> 8 * zeroes }, 8);
	return at + 8 - zeroes;
}

char *dsu_write_unsigned(char *at, uint64_t number)
{
	uint64_t high = number / EIGHT_DIGITS;

	if (!high)
		return write_up_to_eight(at, number);
	if (high < EIGHT_DIGITS)
		at = write_up_to_eight(at, high);
	else
		at = write_eight(write_up_to_eight(at, high / EIGHT_DIGITS), high % EIGHT_DIGITS);
	return write_eight(at, number % EIGHT_DIGITS);
}

char *dsu_write_signed(char *at, int64_t number)
{
	*at = '-';
	return dsu_write_unsigned(at + (number < 0),
				  number < 0 ? -(uint64_t)number : (uint64_t)number);
}

char *dsu_write_nine_digits(char *at, uint32_t number)
{
	*at = (char)('0' + number / EIGHT_DIGITS);
	return write_eight(at + 1, number % EIGHT_DIGITS);
}

/* This gives the characters of eight hex digits, the first lowest. */
static uint64_t spread_hex(uint32_t number)
{
	uint64_t digits = (number | (uint64_t)number << 16) & 0x0000ffff0000ffffULL;

	digits = (digits | digits << 8) & 0x00ff00ff00ff00ffULL;
	digits = __builtin_bswap64((digits | digits << 4) & 0x0f0f0f0f0f0f0f0fULL);
	return digits + ZEROES + ((digits + 6 * ONES) >> 4 & ONES) * ('a' - '0' - 10);
}

char *dsu_write_hex(char *at, uint64_t number)
{
	int digits = (67 - __builtin_clzll(number | 1)) / 4;

	number <<= 64 - 4 * digits;
	at = mempcpy(at, "0x", 2);
	memcpy(at, (uint64_t[]){ spread_hex(number >> 32), spread_hex(number) }, 16);
	return at + digits;
}

void dsu_put_real(struct dsu_output *out, double number, bool single)
{
	char *at = dsu_reserve(out, DSU_NUMBER_MAX);
	int digits = single ? FLT_DIG : DBL_DIG, length;

	do
		length = snprintf(at, DSU_NUMBER_MAX, "%.*g", digits++, number);
	while (digits <= DBL_DECIMAL_DIG &&
	       (single ? strtof(at, NULL) : strtod(at, NULL)) != number);
	out->at += length;
	/* So that it reads back as a float, and -0 keeps its sign. */
	if (!at[strspn(at, "-0123456789")])
		dsu_put(out, ".0");
}

static void put_control(struct dsu_output *out, unsigned char byte, enum dsu_escaping escaping)
{
	static const char plain[] = "\"\\\n\r\t", letters[] = "\"\\nrt";
	const char *known = strchr(plain, byte);

	if (escaping == DSU_ESCAPE_NOTHING)
		dsu_put_char(out, (char)byte);
	else if (known)
		dsu_put_bytes(out, (char[]){ '\\', letters[known - plain] }, 2);
	else
		dsu_put_format(out, escaping == DSU_ESCAPE_JSON ? "\\u%04x" : "\\x%02x", byte);
}

/* Gives the bytes that it took. */
static size_t put_wide(struct dsu_output *out, const char *text, enum dsu_escaping escaping)
{
	wchar_t character;
	ssize_t length = (ssize_t)mbrtowc(&character, text, strnlen(text, 4), &(mbstate_t){ 0 });

	if (length > 0 && escaping == DSU_ESCAPE_JSON && iswcntrl(character)) {
		dsu_put_format(out, "\\u%04x", (unsigned int)character);
		return length;
	}
	if (length > 0 && character <= UNICODE_MAX &&
	    (escaping != DSU_ESCAPE_TEXT || !iswcntrl(character))) {
		dsu_put_bytes(out, text, length);
		return length;
	}
	if (escaping == DSU_ESCAPE_TEXT)
		put_control(out, *text, escaping);
	else
		dsu_put(out, REPLACEMENT_CHARACTER);
	return 1;
}

static bool is_plain(unsigned char byte)
{
	static const bool plain[UCHAR_MAX + 1] = { [' ' ... '!'] = true,
						   ['#' ... '['] = true,
						   [']' ... '~'] = true };

	return plain[byte];
}

void dsu_put_escaped(struct dsu_output *out, const char *text, enum dsu_escaping escaping)
{
	while (*text) {
		char *at = dsu_reserve(out, SHORT_TEXT), *end = at + SHORT_TEXT;

		while (at < end && is_plain(*text))
			*at++ = *text++;
		out->at = at;
		if (*text & 0x80)
			text += put_wide(out, text, escaping);
		else if (*text && at < end)
			put_control(out, *text++, escaping);
	}
}

void dsu_put_quoted(struct dsu_output *out, const char *text, enum dsu_escaping escaping)
{
	char *at = dsu_reserve(out, SHORT_TEXT + 1), *end = at + SHORT_TEXT;

	for (*at++ = '"'; at < end && is_plain(*text);)
		*at++ = *text++;
	out->at = at;
	if (*text)
		dsu_put_escaped(out, text, escaping);
	dsu_put_char(out, '"');
}

static void put_json_value(struct dsu_output *out, const struct dsu_value *value)
{
	switch (value->type) {
	case DSU_TYPE_SIGNED:
		dsu_put_signed(out, value->integer);
		break;
	case DSU_TYPE_UNSIGNED:
		dsu_put_unsigned(out, value->bits);
		break;
	case DSU_TYPE_STRING:
		dsu_put_quoted(out, value->string, DSU_ESCAPE_JSON);
		break;
	case DSU_TYPE_BOOL:
		dsu_put(out, value->bits ? "true" : "false");
		break;
	case DSU_TYPE_FLOAT:
		if (isfinite(value->real))
			dsu_put_real(out, value->real, false);
		else
			dsu_put(out, isnan(value->real) ? "\"NaN\"" :
				     value->real > 0	? "\"Infinity\"" :
							  "\"-Infinity\"");
		break;
	case DSU_TYPE_ARRAY:
	case DSU_TYPE_STRUCT:
		dsu_put_char(out, value->type == DSU_TYPE_ARRAY ? '[' : '{');
		dsu_put_json_members(out, dsu_value_first(value));
		dsu_put_char(out, value->type == DSU_TYPE_ARRAY ? ']' : '}');
		break;
	default:
		dsu_put(out, "null");
	}
}

void dsu_put_json_members(struct dsu_output *out, const struct dsu_value *first)
{
	dsu_for_each_value(value, first) {
		if (value->name) {
			dsu_put_quoted(out, value->name, DSU_ESCAPE_JSON);
			dsu_put_char(out, ':');
		}
		put_json_value(out, value);
		if (!value->last)
			dsu_put_char(out, ',');
	}
}
