// SPDX-License-Identifier: MIT
#include "timeline/message.h"

#include <ctype.h>
#include <float.h>
#include <limits.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>

#define CUT_MARK "..."
/* Firmware keeps at least so many bytes of a string, and ends it so if there were more. */
#define STRING_KEPT 255
#define STRING_MARK "\u2026"
#define DIGITS "0123456789"
/* A greater width or precision could only add to what is cut off. */
#define AMOUNT_MAX (DSU_LOG_TEXT_MAX + 1)
#define NO_PRECISION (-1)
#define UNICODE_MAX 0x10ffff

/* They are in the order of FLAG_LETTERS. The last two ask for what the locale C does not have. */
enum {
	LEFT = 1 << 0,
	PLUS = 1 << 1,
	SPACE = 1 << 2,
	ALTERNATE = 1 << 3,
	ZERO = 1 << 4,
};
#define FLAG_LETTERS "-+ #0'I"

struct conversion {
	unsigned int flags;
	int width, precision;
	/* An integer is narrowed to so many bits, unless this is 0. */
	unsigned int bits;
	bool is_long;
	/* A star stands for an argument that is missing, or is no integer. */
	bool lacks_amount;
	char letter;
};

struct formatter {
	char *at, *end;
	bool is_cut;
	const struct dsu_value *arguments[DSU_FIELDS_MAX];
	unsigned int count, next;
	/* This has a bit for each argument that a conversion has taken. */
	unsigned int taken;
};

const char dsu_message_name[] = "message";

static size_t room_for(struct formatter *self, size_t size)
{
	self->is_cut |= size > (size_t)(self->end - self->at);
	return MIN(size, (size_t)(self->end - self->at));
}

static void put_bytes(struct formatter *self, const char *bytes, size_t size)
{
	self->at = mempcpy(self->at, bytes, room_for(self, size));
}

static void put_text(struct formatter *self, const char *text)
{
	put_bytes(self, text, strlen(text));
}

static void put_repeated(struct formatter *self, char character, int count)
{
	size_t size = room_for(self, MAX(count, 0));

	self->at = (char *)memset(self->at, character, size) + size;
}

/* The @zeroes go between the @prefix and the @body, and so does the padding with the flag ZERO. */
static void put_padded(struct formatter *self, const struct conversion *how, const char *prefix,
		       int zeroes, const char *body, size_t size)
{
	int padding = MAX(how->width - (int)strlen(prefix) - zeroes - (int)size, 0);

	if (!(how->flags & (LEFT | ZERO)))
		put_repeated(self, ' ', padding);
	put_text(self, prefix);
	put_repeated(self, '0', zeroes + ((how->flags & (LEFT | ZERO)) == ZERO ? padding : 0));
	put_bytes(self, body, size);
	if (how->flags & LEFT)
		put_repeated(self, ' ', padding);
}

static void put_string(struct formatter *self, struct conversion how, const char *text, size_t size)
{
	how.flags &= ~ZERO;
	put_padded(self, &how, "", 0, text, size);
}

static char *write_sign(char *at, const struct conversion *how, bool is_negative)
{
	if (is_negative || how->flags & (PLUS | SPACE))
		*at++ = is_negative ? '-' : how->flags & PLUS ? '+' : ' ';
	return at;
}

static unsigned int base_of(char letter)
{
	return strchr("xXp", letter) ? 16 : letter == 'o' ? 8 : strchr("bB", letter) ? 2 : 10;
}

static void put_integer(struct formatter *self, struct conversion how,
			const struct dsu_value *value)
{
	const char *digits = how.letter == 'X' ? DIGITS "ABCDEF" : DIGITS "abcdef";
	/* What is narrower than an int has been promoted to one. */
	unsigned int bits = how.bits ?: CHAR_BIT * MAX(value->size ?: sizeof(uint64_t), 4);
	unsigned int base = base_of(how.letter);
	uint64_t mask = dsu_low_bits(bits), number = value->bits & mask;
	bool is_negative = strchr("di", how.letter) && number > mask / 2;
	char body[64], *end = body + sizeof(body), *start = end, prefix[4] = "", *at = prefix;
	int zeroes;

	if (how.letter == 'p' && !number)
		return put_string(self, how, "(nil)", strlen("(nil)"));
	if (strchr("dip", how.letter))
		at = write_sign(at, &how, is_negative);
	if (how.letter == 'p')
		strcpy(at, "0x");
	else if (how.flags & ALTERNATE && number && strchr("xXbB", how.letter))
		memcpy(at, (char[]){ '0', how.letter }, 2);
	for (number = is_negative ? -number & mask : number; number; number /= base)
		*--start = digits[number % base];
	zeroes = MAX((how.precision == NO_PRECISION ? 1 : how.precision) - (int)(end - start),
		     how.flags & ALTERNATE && base == 8);
	if (how.precision != NO_PRECISION)
		how.flags &= ~ZERO;
	put_padded(self, &how, prefix, zeroes, start, end - start);
}

/* Only the digits are left to the C library, which gets formats of our own. */
static int write_real(char *to, size_t size, const struct conversion *how, double real)
{
	bool has_point = how->flags & ALTERNATE;

	switch (how->letter | ('a' ^ 'A')) {
	case 'f':
		return snprintf(to, size, has_point ? "%#.*f" : "%.*f", how->precision, real);
	case 'e':
		return snprintf(to, size, has_point ? "%#.*e" : "%.*e", how->precision, real);
	case 'g':
		return snprintf(to, size, has_point ? "%#.*g" : "%.*g", how->precision, real);
	default:
		return snprintf(to, size, has_point ? "%#.*a" : "%.*a", how->precision, real);
	}
}

static void put_real(struct formatter *self, struct conversion how, double real)
{
	/* A program that uses the library may have chosen a decimal comma. */
	locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), chosen = uselocale(plain);
	char body[AMOUNT_MAX + DBL_MAX_10_EXP + 8], prefix[4] = "";
	char *at = write_sign(prefix, &how, signbit(real));
	int size = write_real(body, sizeof(body), &how, fabs(real)), skipped = 0;

	size = MIN(MAX(size, 0), (int)sizeof(body) - 1);
	for (int i = 0; isupper(how.letter) && i < size; i++)
		body[i] = (char)toupper(body[i]);
	uselocale(chosen);
	if (plain)
		freelocale(plain);
	if (!isfinite(real)) {
		how.flags &= ~ZERO;
	} else if (strchr("aA", how.letter)) {
		skipped = MIN(size, 2);
		memcpy(at, body, skipped);
	}
	put_padded(self, &how, prefix, 0, body + skipped, size - skipped);
}

/* A NUL would end the message, so it is spelt out. */
static void put_character(struct formatter *self, struct conversion how, uint32_t code)
{
	char bytes[4];
	size_t size = 1;

	if (!how.is_long)
		code = (uint8_t)code;
	else if (code > UNICODE_MAX)
		code = 0xfffd;
	if (!code)
		return put_string(self, how, "\\0", 2);
	if (how.is_long && code >= 0x80)
		size = code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
	for (size_t i = size - 1; i; i--, code >>= 6)
		bytes[i] = (char)(0x80 | (code & 0x3f));
	bytes[0] = (char)(size > 1 ? 0xff00 >> size | code : code);
	put_string(self, how, bytes, size);
}

/* This shows an argument as what it is. */
static void put_argument(struct formatter *self, const struct dsu_value *value)
{
	struct conversion how = { .precision = NO_PRECISION, .flags = value->hex ? ALTERNATE : 0 };

	if (value->type == DSU_TYPE_STRING) {
		put_text(self, "'");
		put_text(self, value->string);
		put_text(self, "'");
	} else if (value->type == DSU_TYPE_FLOAT) {
		how.letter = 'g';
		put_real(self, how, value->real);
	} else if (dsu_value_is_integer(value)) {
		how.letter = value->hex ? 'x' : value->type == DSU_TYPE_SIGNED ? 'd' : 'u';
		put_integer(self, how, value);
	} else {
		put_text(self, "?");
	}
}

/* A precision does not cut into the mark that the target has put behind a long string. */
static size_t shown_length(const char *text, int precision)
{
	size_t length = strnlen(text, AMOUNT_MAX), mark = strlen(STRING_MARK);

	if (precision < 0 ||
	    (precision >= (int)length - (int)mark + 1 && length >= STRING_KEPT + mark &&
	     !strcmp(text + length - mark, STRING_MARK)))
		return length;
	return MIN(length, (size_t)precision);
}

/* The argument at fault may be NULL. */
static void put_fault(struct formatter *self, char letter, const char *cause,
		      const struct dsu_value *argument)
{
	put_text(self, (char[]){ '<', '%', letter, '\0' });
	put_text(self, ": ");
	put_text(self, cause);
	if (argument)
		put_argument(self, argument);
	put_text(self, ">");
}

static int take_number(const char **format)
{
	int number = 0;

	for (; **format >= '0' && **format <= '9'; ++*format)
		number = MIN(10 * number + **format - '0', AMOUNT_MAX);
	return number;
}

/* This gives the N of "N$", or 0 if that does not come next. */
static int take_position(const char **format)
{
	const char *after = *format;
	int position = take_number(&after);

	if (!position || *after != '$')
		return 0;
	*format = after + 1;
	return position;
}

static const struct dsu_value *take_argument(struct formatter *self, int position)
{
	unsigned int index = position ? position - 1U : self->next++;

	if (index >= self->count)
		return NULL;
	self->taken |= 1U << index;
	return self->arguments[index];
}

/* This gives a width or a precision, which is negative only if an argument says so. */
static int take_amount(struct formatter *self, struct conversion *how, const char **format)
{
	const struct dsu_value *value;

	if (**format != '*')
		return take_number(format);
	++*format;
	value = take_argument(self, take_position(format));
	how->lacks_amount |= !dsu_value_is_integer(value);
	return MAX(MIN((int32_t)dsu_value_unsigned(value), AMOUNT_MAX), -AMOUNT_MAX);
}

static void take_length(struct conversion *how, const char **format)
{
	const char *at = *format;

	how->is_long = *at == 'l';
	if (*at == 'h')
		how->bits = at[1] == 'h' ? 8 : 16;
	if (*at == 'w') {
		bool is_fast = *++at == 'f';
		int bits;

		at += is_fast;
		bits = take_number(&at);
		how->bits = !is_fast && (bits == 8 || bits == 16) ? bits : 0;
	} else if (*at && strchr("hlLqjzZt", *at)) {
		at += strchr("hl", *at) && at[1] == *at ? 2 : 1;
	}
	*format = at;
}

static struct conversion take_conversion(struct formatter *self, const char **format)
{
	struct conversion how = { .precision = NO_PRECISION };

	for (const char *flag; **format && (flag = strchr(FLAG_LETTERS, **format)); ++*format)
		how.flags |= 1U << (flag - FLAG_LETTERS);
	how.width = take_amount(self, &how, format);
	how.flags |= how.width < 0 ? LEFT : 0;
	how.width = abs(how.width);
	if (**format == '.') {
		++*format;
		how.precision = take_amount(self, &how, format);
		how.precision = MAX(how.precision, NO_PRECISION);
	}
	take_length(&how, format);
	how.letter = **format;
	*format += !!how.letter;
	how.is_long |= how.letter == 'C';
	return how;
}

static bool suits(char letter, const struct dsu_value *value)
{
	if (strchr("sS", letter))
		return value->type == DSU_TYPE_STRING;
	return strchr("fFeEgGaA", letter) ? value->type == DSU_TYPE_FLOAT :
					    dsu_value_is_integer(value);
}

/* The @format begins after a percent sign. */
static void convert(struct formatter *self, const char **format)
{
	int position = take_position(format);
	struct conversion how = take_conversion(self, format);
	const struct dsu_value *value;

	if (how.letter == '%')
		return put_text(self, "%");
	if (!how.letter || !strchr("diuoxXbBpcCsSfFeEgGaAn", how.letter))
		return put_fault(self, how.letter, "unknown", NULL);
	value = take_argument(self, position);
	if (how.letter == 'n')
		put_fault(self, how.letter, "ignored", NULL);
	else if (!value)
		put_fault(self, how.letter, "missing", NULL);
	else if (how.lacks_amount)
		put_fault(self, how.letter, "no number for *, got ", value);
	else if (!suits(how.letter, value))
		put_fault(self, how.letter, "got ", value);
	else if (value->type == DSU_TYPE_STRING)
		put_string(self, how, value->string, shown_length(value->string, how.precision));
	else if (value->type == DSU_TYPE_FLOAT)
		put_real(self, how, value->real);
	else if (strchr("cC", how.letter))
		put_character(self, how, value->bits);
	else
		put_integer(self, how, value);
}

/* The mark does not go into the middle of a character. */
static void mark_cut(struct formatter *self)
{
	self->at = self->end - strlen(CUT_MARK);
	for (int i = 0; i < 3 && (*self->at & 0xc0) == 0x80; i++)
		self->at--;
	put_text(self, CUT_MARK);
}

size_t dsu_format_message(char text[DSU_LOG_TEXT_MAX + 1], const char *format,
			  const struct dsu_value *arguments)
{
	struct formatter self = { .at = text, .end = text + DSU_LOG_TEXT_MAX };

	for (; arguments && self.count < DSU_FIELDS_MAX; arguments = dsu_value_after(arguments))
		self.arguments[self.count++] = arguments;
	while (*format && !self.is_cut) {
		const char *percent = strchrnul(format, '%');

		put_bytes(&self, format, percent - format);
		format = percent + !!*percent;
		if (*percent)
			convert(&self, &format);
	}
	for (unsigned int i = 0; i < self.count && !self.is_cut; i++) {
		if (self.taken & 1U << i)
			continue;
		put_text(&self, " <unused: ");
		put_argument(&self, self.arguments[i]);
		put_text(&self, ">");
	}
	if (self.is_cut)
		mark_cut(&self);
	*self.at = '\0';
	return self.at - text;
}
