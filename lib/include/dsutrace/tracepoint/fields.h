/* SPDX-License-Identifier: MIT */
/*
 * Private to <dsutrace/tracepoint.h>: walking a list of fields, and what is known of their types.
 * A field is the tuple (kind, format, type, name).
 */
#ifndef DSUTRACE_TRACEPOINT_FIELDS_H
#define DSUTRACE_TRACEPOINT_FIELDS_H

#pragma GCC system_header

#include <stdint.h>
#include <dsutrace/tracepoint/catalog.h>

#define DSU__INLINE static inline __attribute__((always_inline, unused, no_instrument_function))

#define DSU__NOTHING()
#define DSU__COMMA() ,
#define DSU__UNWRAP(...) __VA_ARGS__
#define DSU__QUOTE(x) DSU__QUOTE_(x)
#define DSU__QUOTE_(x) #x
#define DSU__PASTE(a, b) DSU__PASTE_(a, b)
#define DSU__PASTE_(a, b) a##b

/* clang-format off */
#define DSU__COUNT(...) \
	DSU__COUNT_(__VA_ARGS__ __VA_OPT__(,) X, X, X, X, X, X, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, )
#define DSU__COUNT_(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, count, ...) count

/* Expand fn(fields after this one, kind, format, type, name) for each field, with sep() between. */
#define DSU__EACH(fn, sep, fields) DSU__EACH_(DSU__COUNT fields, fn, sep, DSU__UNWRAP fields)
#define DSU__EACH_(count, ...) DSU__PASTE(DSU__EACH_, count)(__VA_ARGS__)
#define DSU__ONE(fn, after, field) DSU__APPLY(fn, (after, DSU__UNWRAP field))
#define DSU__APPLY(fn, arguments) fn arguments
#define DSU__EACH_0(fn, sep, ...)
#define DSU__EACH_1(fn, sep, x) DSU__ONE(fn, 0, x)
#define DSU__EACH_2(fn, sep, x, ...) DSU__ONE(fn, 1, x) sep() DSU__EACH_1(fn, sep, __VA_ARGS__)
#define DSU__EACH_3(fn, sep, x, ...) DSU__ONE(fn, 2, x) sep() DSU__EACH_2(fn, sep, __VA_ARGS__)
#define DSU__EACH_4(fn, sep, x, ...) DSU__ONE(fn, 3, x) sep() DSU__EACH_3(fn, sep, __VA_ARGS__)
#define DSU__EACH_5(fn, sep, x, ...) DSU__ONE(fn, 4, x) sep() DSU__EACH_4(fn, sep, __VA_ARGS__)
#define DSU__EACH_6(fn, sep, x, ...) DSU__ONE(fn, 5, x) sep() DSU__EACH_5(fn, sep, __VA_ARGS__)
#define DSU__EACH_7(fn, sep, x, ...) DSU__ONE(fn, 6, x) sep() DSU__EACH_6(fn, sep, __VA_ARGS__)
#define DSU__EACH_8(fn, sep, x, ...) DSU__ONE(fn, 7, x) sep() DSU__EACH_7(fn, sep, __VA_ARGS__)
#define DSU__EACH_9(fn, sep, x, ...) DSU__ONE(fn, 8, x) sep() DSU__EACH_8(fn, sep, __VA_ARGS__)
#define DSU__EACH_10(fn, sep, x, ...) DSU__ONE(fn, 9, x) sep() DSU__EACH_9(fn, sep, __VA_ARGS__)
#define DSU__EACH_X(...) DSU__ASSERT(0, "a tracepoint has at most 10 fields");
/* clang-format on */

/*
 * DSU__INTEGER(type) is the plain integer type that holds a value of @type.
 * DSU__STRICTLY(statement) makes errors of the conversions that C only warns about.
 */
#ifdef __cplusplus
extern "C++" {
template <typename T, bool = __is_enum(T)> struct dsu__integer {
	typedef T type;
};
template <typename T> struct dsu__integer<T, true> {
	typedef __underlying_type(T) type;
};
template <typename T> struct dsu__integer<T *, false> {
	typedef uintptr_t type;
};
}
#define DSU__INTEGER(T) dsu__integer<__typeof__(((T)0))>::type
#define DSU__ASSERT static_assert
#define DSU__STRICTLY(...) __VA_ARGS__
#else
#define DSU__INTEGER(T)                                                                       \
	__typeof__(__builtin_choose_expr(__builtin_classify_type((T)0) == DSU__CLASS_POINTER, \
					 (uintptr_t)0, (T)0))
#define DSU__ASSERT _Static_assert
/* clang-format off */
#define DSU__STRICTLY(...)						\
	_Pragma("GCC diagnostic push")					\
	_Pragma("GCC diagnostic error \"-Wint-conversion\"")		\
	_Pragma("GCC diagnostic error \"-Wincompatible-pointer-types\"")	\
	__VA_ARGS__							\
	_Pragma("GCC diagnostic pop")
/* clang-format on */
#endif

/* Results of __builtin_classify_type(); integers, characters, enums and bool come first. */
#define DSU__CLASS_POINTER 5
#define DSU__CLASS_FLOAT 8

#define DSU__CHECK(after, kind, format, type, name) DSU__CHECK_##kind(type, #name)
#define DSU__CHECK_INTEGER(type, name)                                                           \
	DSU__ASSERT(__builtin_classify_type((type)0) <= DSU__CLASS_POINTER && sizeof(type) <= 8, \
		    "field " name " is no integer or pointer of 1 to 8 bytes");
#define DSU__CHECK_FLOAT(type, name)                                                           \
	DSU__ASSERT(__builtin_classify_type((type)0) == DSU__CLASS_FLOAT && sizeof(type) <= 8, \
		    "field " name " is no float or double");
#define DSU__CHECK_STRING(type, name) \
	DSU__ASSERT(sizeof(*(type)0) == 1, "field " name " is no pointer to characters");

/* A prefix keeps a field's name from shadowing the user's variables. */
#define DSU__VALUE(name) dsu__field_##name

#define DSU__PARAMETERS(fields) \
	int32_t dsu__tag __attribute__((unused)) DSU__EACH(DSU__PARAMETER, DSU__NOTHING, fields)
#define DSU__PARAMETER(after, kind, format, type, name) \
	, DSU__PARAMETER_##kind(type) DSU__VALUE(name) __attribute__((unused))
#define DSU__PARAMETER_INTEGER(type) __typeof__(type)
#define DSU__PARAMETER_FLOAT(type) type
#define DSU__PARAMETER_STRING(type) const __typeof__(*(type)0) *

/* The byte that describes a field in the catalogue. */
#define DSU__TYPE(kind, format, type) (format << DSU__TYPE_FORMAT_SHIFT | DSU__TYPE_##kind(type))
#define DSU__TYPE_INTEGER(type) \
	(sizeof(type) | ((DSU__INTEGER(type))(-1) < (DSU__INTEGER(type))1 ? DSU__TYPE_SIGNED : 0))
#define DSU__TYPE_FLOAT(type) sizeof(type)
#define DSU__TYPE_STRING(type) 0

#endif
