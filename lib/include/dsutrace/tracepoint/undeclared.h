/* SPDX-License-Identifier: MIT */
/*
 * Private to <dsutrace/tracepoint.h>: the sites that declare their own tracepoints.
 *
 * A value becomes a field of the kind DSU_ANY. Its type is a typedef @it; the enumerator
 * dsu__code_##it describes that, and dsu__limit_##it bounds a string. In firmware, the enumerators
 * dsu__key and dsu__rest tell the declarations of one name apart.
 *
 * Each backend gives DSU__OWN_SITE(), DSU__COUNTER_EMIT(), DSU__LOG_KEY(), DSU__LOG_EMIT() and
 * DSU__OPEN_SCOPE().
 */
#ifndef DSUTRACE_TRACEPOINT_UNDECLARED_H
#define DSUTRACE_TRACEPOINT_UNDECLARED_H

#pragma GCC system_header

#include <dsutrace/tracepoint/format.h>

/* It is never called, and so never defined. */
int dsu__check_format(const char *dsu__format, ...) __attribute__((format(printf, 1, 2)));

/* clang-format off */

/* An argument is the tuple (format, the argument before, this one, field's name, value). */
#define DSU__ARGUMENTS(text, ...) (__VA_OPT__(DSU__ARGUMENT_0(text, __VA_ARGS__)))
#define DSU__ARGUMENT_0(text, x, ...) \
	(text, none, dsu__arg0, arg0, x) __VA_OPT__(, DSU__ARGUMENT_1(text, ##__VA_ARGS__))
#define DSU__ARGUMENT_1(text, x, ...) DSU__ARGUMENT(text, 0, 1, x) __VA_OPT__(, DSU__ARGUMENT_2(text, ##__VA_ARGS__))
#define DSU__ARGUMENT_2(text, x, ...) DSU__ARGUMENT(text, 1, 2, x) __VA_OPT__(, DSU__ARGUMENT_3(text, ##__VA_ARGS__))
#define DSU__ARGUMENT_3(text, x, ...) DSU__ARGUMENT(text, 2, 3, x) __VA_OPT__(, DSU__ARGUMENT_4(text, ##__VA_ARGS__))
#define DSU__ARGUMENT_4(text, x, ...) DSU__ARGUMENT(text, 3, 4, x) __VA_OPT__(, DSU__ARGUMENT_5(text, ##__VA_ARGS__))
#define DSU__ARGUMENT_5(text, x, ...) DSU__ARGUMENT(text, 4, 5, x) __VA_OPT__(, DSU__ARGUMENT_6(text, ##__VA_ARGS__))
#define DSU__ARGUMENT_6(text, x, ...) DSU__ARGUMENT(text, 5, 6, x) __VA_OPT__(, DSU__ARGUMENT_7(text, ##__VA_ARGS__))
#define DSU__ARGUMENT_7(text, x, ...) DSU__ARGUMENT(text, 6, 7, x) __VA_OPT__(, DSU__ARGUMENT_8(text, ##__VA_ARGS__))
#define DSU__ARGUMENT_8(text, x, ...) DSU__ARGUMENT(text, 7, 8, x) __VA_OPT__(, DSU__ARGUMENT_9(text, ##__VA_ARGS__))
#define DSU__ARGUMENT_9(text, x, ...) \
	DSU__IGNORE(, ##__VA_ARGS__) DSU__ARGUMENT(text, 8, 9, x __VA_OPT__(+ dsu_log_takes_at_most_10_values))
#define DSU__ARGUMENT(text, before, it, x) (text, dsu__arg##before, dsu__arg##it, arg##it, x)

#define DSU__AS_FIELDS(arguments) (DSU__EACH(DSU__AS_FIELD, DSU__COMMA, arguments))
#define DSU__AS_FIELD(after, text, before, it, name, value) (DSU_ANY, 0, it, name)

#define DSU__NAME_TYPE(after, text, before, it, name, ...)					\
	DSU__NAME_TYPE_OF(dsu__given_##it, __VA_ARGS__)						\
	typedef DSU__SCALAR(dsu__given_##it) it;

#define DSU__READ_ARGUMENT(after, text, before, it, name, value)				\
	DSU__READ_CONVERSION(text, before, it)							\
	dsu__code_##it = dsu__role_##it != 's' ? (int)DSU__SCALAR_CODE(it) :			\
		DSU__FORMAT_STRING << DSU__TYPE_FORMAT_SHIFT |					\
		(dsu__limit_##it == DSU__NO_LIMIT ? 0 : DSU__TYPE_BOUNDED),

/* A refused type, and a format that is no literal, get one error each. */
#define DSU__CHECK_ARGUMENT(after, text, before, it, name, value)				\
	DSU__ASSERT(DSU__IS_SCALAR(dsu__given_##it), "dsu_log(): " #name			\
		    " is no integer of 1 to 8 bytes, pointer, float or double");		\
	DSU__CHECK_CONVERSION(it, '+', 0, "dsu_log(): too many values: the format has no conversion for " #name) \
	DSU__CHECK_CONVERSION(it, 'm', 0, DSU__NO_ERRNO)					\
	DSU__CHECK_CONVERSION(it, '-', 0, "dsu_log(): the format has no conversion for " #name	\
		" among those that it can record: d i o u x X b c s p e f g a, without L or $, and "	\
		"after at most 8 %%")								\
	DSU__CHECK_CONVERSION(it, 's', DSU__POINTS_TO_TEXT(it),					\
		"dsu_log(): " #name " is for %s, but is no pointer to characters")		\
	DSU__CHECK_CONVERSION(it, 'f', DSU__IS_FLOAT(it),					\
		"dsu_log(): " #name " is no float or double, but its conversion is for one")	\
	DSU__CHECK_CONVERSION(it, 'i', DSU__IS_INTEGER(it),					\
		"dsu_log(): " #name " is a float or a double, but its conversion is not for one") \
	DSU__CHECK_CONVERSION(it, '*', DSU__IS_INTEGER(it),					\
		"dsu_log(): " #name " is for a *, but is no integer")
#define DSU__CHECK_CONVERSION(it, role, condition, message)					\
	DSU__ASSERT(dsu__role_##it != role || condition || !dsu__is_literal ||			\
		    !DSU__IS_SCALAR(dsu__given_##it), message);
#define DSU__NO_ERRNO "dsu_log(): %m cannot be recorded; use %s with strerror(errno), or %d with errno"

/* This gives the enumerator @what of the last argument. */
#define DSU__OF_LAST(what, arguments) DSU__PASTE(what, DSU__PASTE(DSU__LAST_OF_, DSU__COUNT arguments))
#define DSU__LAST_OF_0 none
#define DSU__LAST_OF_1 dsu__arg0
#define DSU__LAST_OF_2 dsu__arg1
#define DSU__LAST_OF_3 dsu__arg2
#define DSU__LAST_OF_4 dsu__arg3
#define DSU__LAST_OF_5 dsu__arg4
#define DSU__LAST_OF_6 dsu__arg5
#define DSU__LAST_OF_7 dsu__arg6
#define DSU__LAST_OF_8 dsu__arg7
#define DSU__LAST_OF_9 dsu__arg8
#define DSU__LAST_OF_10 dsu__arg9

#define DSU__CHECK_END(is_last)									\
	DSU__ASSERT(is_last || dsu__leftover_role != 'm', DSU__NO_ERRNO);			\
	DSU__ASSERT(is_last || dsu__leftover_role == 'm',					\
		    "dsu_log(): too few values: the format has more conversions than values; a percent sign is %%");

#ifdef __cplusplus
/* The preprocessor splits a value at a comma in <>, [] or {}, and so counts more than the compiler. */
#define DSU__CHECK_COMMAS(arguments, ...)							\
	if (false) {										\
		const dsu__anything dsu__all[] = { __VA_ARGS__ };				\
		DSU__ASSERT(sizeof(dsu__all) / sizeof(*dsu__all) > DSU__COUNT arguments,	\
			    "dsu_log(): put parentheses around a value that has a comma in it");	\
	}
#define DSU__CHECK_FORMAT(...) (void)(true ? 0 : dsu__check_format(__VA_ARGS__));
#else
#define DSU__CHECK_COMMAS(arguments, ...)
#define DSU__CHECK_FORMAT(...) (void)sizeof(dsu__check_format(__VA_ARGS__));
#endif

#define DSU__EVALUATE(after, text, before, it, name, value)					\
	it dsu__value_##it = DSU__IF_SCALAR(dsu__given_##it, value);				\
	uint64_t DSU__VALUE(name) = DSU__BITS(dsu__value_##it);					\
	uint32_t dsu__bound_##it __attribute__((unused)) =					\
		dsu__limit_##it == DSU__LIMIT_GIVEN ? dsu__low_##before : (uint32_t)dsu__limit_##it, \
		dsu__low_##it __attribute__((unused)) = (uint32_t)DSU__VALUE(name);

#define DSU__LOG(provider, text, ...)								\
	DSU__LOG_(provider, text, DSU__ARGUMENTS((text), __VA_ARGS__), text __VA_OPT__(,) __VA_ARGS__)
#define DSU__LOG_(provider, text, arguments, ...)						\
	DSU__LOG__(provider, text, arguments, DSU__AS_FIELDS(arguments), __COUNTER__, __VA_ARGS__)
#define DSU__LOG__(provider, text, arguments, fields, unique, ...)				\
	do {											\
		DSU__CONSTANTS { dsu__seems_literal = DSU__SEEMS_LITERAL(text) };		\
		DSU__ASSERT(dsu__seems_literal, "dsu_log(): the format is no string literal");	\
		DSU__CHECK_COMMAS(arguments, __VA_ARGS__)					\
		DSU__EACH(DSU__NAME_TYPE, DSU__NOTHING, arguments)				\
		DSU__CONSTANTS {								\
			DSU__BEGIN_FORMAT(text)							\
			DSU__EACH(DSU__READ_ARGUMENT, DSU__NOTHING, arguments)			\
			DSU__READ_LEFTOVER((text), DSU__OF_LAST(dsu__next_, arguments))		\
			DSU__LOG_KEY((text), unique, fields)					\
			dsu__low_none = 0							\
		};										\
		DSU__ASSERT(dsu__is_literal || !dsu__seems_literal, "dsu_log(): the format has a NUL in it"); \
		DSU__ASSERT(dsu__length <= DSU_MAX_FORMAT, "dsu_log(): a format has at most 255 bytes"); \
		DSU__EACH(DSU__CHECK_ARGUMENT, DSU__NOTHING, arguments)				\
		DSU__CHECK_END(DSU__OF_LAST(dsu__is_last_, arguments))				\
		DSU__CHECK_FORMAT(__VA_ARGS__)							\
		DSU__OURS(DSU__OWN_SITE(provider, "log", unique, DSU__FORMAT_FIELD, fields,	\
			DSU__EACH(DSU__EVALUATE, DSU__NOTHING, arguments)			\
			DSU__LOG_EMIT(provider, text, fields)));					\
	} while (0)

#define DSU__COUNTER(provider, event, ...)							\
	DSU__COUNTER_(provider, event, ((DSU_ANY, 0, dsu__arg0, value)), __COUNTER__, __VA_ARGS__)
#define DSU__COUNTER_(provider, event, fields, unique, ...)					\
	do {											\
		DSU__NAME_TYPE(0, , none, dsu__arg0, value, __VA_ARGS__)			\
		DSU__CONSTANTS {								\
			dsu__code_dsu__arg0 = (int)DSU__SCALAR_CODE(dsu__arg0) | DSU__TYPE_COUNTER, \
			dsu__limit_dsu__arg0 = DSU__NO_LIMIT, dsu__low_none = 0,		\
			dsu__key = 1, dsu__rest = dsu__code_dsu__arg0				\
		};										\
		DSU__ASSERT(DSU__IS_SCALAR(dsu__given_dsu__arg0) &&				\
			    DSU__CLASS_OF(dsu__arg0) != DSU__CLASS_POINTER,			\
			    "dsu_counter(): the value is no integer of 1 to 8 bytes, float or double"); \
		DSU__OURS(DSU__OWN_SITE(provider, event, unique, DSU__NOTHING, fields,		\
			DSU__EVALUATE(0, , none, dsu__arg0, value, (__VA_ARGS__))		\
			DSU__COUNTER_EMIT(provider, event, fields)));				\
	} while (0)

/*
 * GCC lets C jump past the start of a scope, whose end would then record garbage. It refuses to if
 * a type of variable size is declared there too.
 */
#if defined(__cplusplus) || defined(__clang__)
#define DSU__BAR_JUMPS(name)
#else
#define DSU__BAR_JUMPS(name) ; __extension__ typedef char (*name)[dsu__not_constant()] __attribute__((unused))
DSU__INLINE int dsu__not_constant(void) { return 1; }
#endif

/* The variable holds what the backend's dsu__end_scope() needs, or DSU__NO_SCOPE if no begin was recorded. */
#define DSU__BEGIN_SCOPE(provider, event, unique)						\
	dsu__scope DSU__PASTE(dsu__scope_, unique) __attribute__((cleanup(dsu__end_scope), unused)) = \
		__extension__({									\
			DSU__CONSTANTS { dsu__key = 0, dsu__rest = 0 };				\
			dsu__scope dsu__begun = DSU__NO_SCOPE;					\
												\
			DSU__OPEN_SCOPE(provider, event, unique);				\
			dsu__begun;								\
		})										\
	DSU__BAR_JUMPS(DSU__PASTE(dsu__no_jump_may_pass_DSU_SCOPE_, unique))

/* clang-format on */

#endif
