/* SPDX-License-Identifier: MIT */
/*
 * Private to <dsutrace/tracepoint.h>: reading the format of dsu_log() while compiling. Only the
 * format can tell whether a pointer to characters is to be followed, and how far.
 *
 * C has no functions that run in the compiler, so each step is an enumerator that uses the one
 * before. The names of an argument's enumerators end in its own, @it.
 */
#ifndef DSUTRACE_TRACEPOINT_FORMAT_H
#define DSUTRACE_TRACEPOINT_FORMAT_H

#pragma GCC system_header

#include <dsutrace/tracepoint/literals.h>

/* The limits of a string that are no precision. */
#define DSU__NO_LIMIT (-1)
#define DSU__LIMIT_GIVEN (-2)

/* clang-format off */

/* Past the end, and in a format that is no literal, there is nothing to be found. */
#define DSU__IS(text, at, set) \
	((unsigned)(at) < (unsigned)dsu__length && DSU__IS_IN(text, (at) * ((at) < dsu__length), set))
#define DSU__FIND(text, from, byte)								\
	((from) < dsu__length ? dsu__length - DSU__REST(text, (from) * ((from) < dsu__length), byte) : dsu__length)

/* These are the flags, and the characters of a width, a precision or a length. */
#define DSU__MODIFIERS " #'+-.0123456789hjltz"
#define DSU__ROLE(text, at)									\
	(DSU__IS(text, at, "diouxXbBcp") ? 'i' : DSU__IS(text, at, "eEfFgGaA") ? 'f' :		\
	 DSU__IS(text, at, "s") ? 's' : DSU__IS(text, at, "*") ? '*' :				\
	 DSU__IS(text, at, "m") ? 'm' : '-')

#define DSU__SKIP_PAIR(text, to, from)								\
	to = DSU__IS(text, from + 1, "%") ? DSU__FIND(text, from + 2, '%') : from,
#define DSU__SKIP_4_PAIRS(text, to, from)							\
	DSU__SKIP_PAIR(text, to##_1, from) DSU__SKIP_PAIR(text, to##_2, to##_1)			\
	DSU__SKIP_PAIR(text, to##_3, to##_2) DSU__SKIP_PAIR(text, to, to##_3)

/* Finds the conversion that follows dsu__end_##it, and whether there is none. */
#define DSU__FIND_NEXT(text, it)								\
	dsu__percent_##it = DSU__FIND(text, dsu__end_##it + 1, '%'),				\
	DSU__SKIP_4_PAIRS(text, dsu__skipped_##it, dsu__percent_##it)				\
	DSU__SKIP_4_PAIRS(text, dsu__next_##it, dsu__skipped_##it)				\
	dsu__is_last_##it = dsu__role_##it != '*' &&						\
		(dsu__next_##it == dsu__length || DSU__IS(text, dsu__next_##it + 1, "%")),

#define DSU__PASS_ONE(text, to, from) to = from + DSU__IS(text, from, DSU__MODIFIERS),
#define DSU__PASS_4(text, to, from)								\
	DSU__PASS_ONE(text, to##_1, from) DSU__PASS_ONE(text, to##_2, to##_1)			\
	DSU__PASS_ONE(text, to##_3, to##_2) DSU__PASS_ONE(text, to, to##_3)

#define DSU__DIGIT(text, it, place)								\
	dsu__place_##place##it = dsu__end_##it - place > dsu__dot_##it ? dsu__end_##it - place : dsu__length, \
	dsu__digit_##place##it = DSU__IS(text, dsu__place_##place##it, "13579") +		\
		2 * DSU__IS(text, dsu__place_##place##it, "2367") +				\
		4 * DSU__IS(text, dsu__place_##place##it, "4567") +				\
		8 * DSU__IS(text, dsu__place_##place##it, "89"),

/* This judges by its spelling, which is a constant whatever the format is. */
#define DSU__SEEMS_LITERAL(text)								\
	(DSU__IS_IN(DSU__QUOTE(text), 0, "\"Ru") &&						\
	 DSU__IS_IN(DSU__QUOTE(text), sizeof(DSU__QUOTE(text)) - 2, "\""))

#define DSU__BEGIN_FORMAT(text)									\
	dsu__is_literal = dsu__seems_literal && __builtin_strlen(text) + 1 == sizeof(text),	\
	dsu__length = dsu__is_literal ? (int)sizeof(text) - 1 : 0,				\
	dsu__end_none = -1, dsu__role_none = 0, dsu__dot_none = 0,					\
	DSU__FIND_NEXT((text), none)

/*
 * An argument's part of the format ends in the letter of its conversion, or in a star. Its role
 * is '+' if the format has no conversion left.
 */
#define DSU__READ_CONVERSION(text, before, it)							\
	dsu__start_##it = (dsu__role_##before == '*' ? dsu__end_##before : dsu__next_##before) + 1, \
	DSU__PASS_4(text, dsu__first_##it, dsu__start_##it)					\
	DSU__PASS_4(text, dsu__second_##it, dsu__first_##it)					\
	DSU__PASS_4(text, dsu__third_##it, dsu__second_##it)					\
	DSU__PASS_4(text, dsu__end_##it, dsu__third_##it)					\
	dsu__role_##it = dsu__start_##it > dsu__length ? '+' : DSU__ROLE(text, dsu__end_##it),	\
	dsu__dot_##it = DSU__FIND(text, dsu__start_##it, '.'),					\
	DSU__DIGIT(text, it, 1) DSU__DIGIT(text, it, 2) DSU__DIGIT(text, it, 3) DSU__DIGIT(text, it, 4) \
	dsu__limit_##it =									\
		dsu__role_##it != 's' ? DSU__NO_LIMIT :						\
		dsu__role_##before == '*' && dsu__dot_##before == dsu__end_##before - 1 ? DSU__LIMIT_GIVEN : \
		dsu__dot_##it > dsu__end_##it || dsu__end_##it - dsu__dot_##it > 5 ? DSU__NO_LIMIT : \
		dsu__digit_1##it + 10 * dsu__digit_2##it + 100 * dsu__digit_3##it + 1000 * dsu__digit_4##it, \
	DSU__FIND_NEXT(text, it)

/* Reads the conversion at @percent, for which no value is left. */
#define DSU__READ_LEFTOVER(text, percent)							\
	dsu__leftover = percent + 1,								\
	DSU__PASS_4(text, dsu__leftover_end, dsu__leftover)					\
	dsu__leftover_role = DSU__ROLE(text, dsu__leftover_end),

/* clang-format on */

#endif
