/* SPDX-License-Identifier: MIT */
/*
 * Private to <dsutrace/tracepoint.h>: what is known of a type, in C and in C++. These macros take any
 * type without an error, so that an assertion can say what is wrong with it.
 *
 * DSU__CLASS_OF(type) is a result of __builtin_classify_type().
 * DSU__NAME_TYPE_OF(name, value) declares @name as the type that a function's parameter would have.
 * DSU__IF_SCALAR(type, value) is @value if a field can have @type, and else 0.
 * DSU__SCALAR(type) is @type if a field can have it, and else int.
 * DSU__INTEGER(type) is the plain integer type that holds a value of @type.
 * DSU__POINTS_TO_TEXT(type) says whether the scalar @type points to characters.
 * DSU__AS_POINTER(type) is a value of @type if that is a pointer, and else a pointer to char.
 * DSU__BITS(value) is an integer with its sign extended, an address, or the bits of a float.
 * DSU__CONSTANTS begins an enum whose values the compiler may have to fold from string literals.
 * DSU__STRICTLY(statement) makes errors of the conversions that C only warns about.
 * DSU__OURS(code) lets @code use static names in an inline function of C that is not static,
 * and long strings of assembly. DSU__OUR(name) does the same for one name.
 */
#ifndef DSUTRACE_TRACEPOINT_TYPES_H
#define DSUTRACE_TRACEPOINT_TYPES_H

#pragma GCC system_header

#include <stdint.h>
#include <dsutrace/tracepoint/catalog.h>

#define DSU__INLINE static inline __attribute__((always_inline, unused, no_instrument_function))

/* Integers, characters, enums and bool lie between the first two. */
#define DSU__CLASS_NONE 0
#define DSU__CLASS_POINTER 5
#define DSU__CLASS_FLOAT 8

#define DSU__IS_OF(T, classes) ((classes) >> (DSU__CLASS_OF(T) & 31) & 1 && sizeof(T) <= 8)
#define DSU__IS_INTEGER(T) DSU__IS_OF(T, (2 << DSU__CLASS_POINTER) - 2)
#define DSU__IS_FLOAT(T) (DSU__IS_OF(T, 1 << DSU__CLASS_FLOAT) && sizeof(T) >= 4)
#define DSU__IS_SCALAR(T) \
	DSU__IS_OF(T, (2 << DSU__CLASS_POINTER) - 2 + ((sizeof(T) >= 4) << DSU__CLASS_FLOAT))

DSU__INLINE uint64_t dsu__float_bits(float dsu__number)
{
	union {
		float number;
		uint32_t bits;
	} dsu__both = { dsu__number };

	return dsu__both.bits;
}

DSU__INLINE uint64_t dsu__double_bits(double dsu__number)
{
	union {
		double number;
		uint64_t bits;
	} dsu__both = { dsu__number };

	return dsu__both.bits;
}

/* clang-format off */
#ifdef __cplusplus
extern "C++" {
template <bool, typename A, typename B> struct dsu__choose { typedef A type; };
template <typename A, typename B> struct dsu__choose<false, A, B> { typedef B type; };

template <bool> struct dsu__if {};
template <> struct dsu__if<true> { typedef void type; };

template <typename T> T &dsu__object();
template <typename T> T dsu__by_value(T);

/* Only a class may refuse to be passed by value. */
template <typename T, bool = __is_class(T) || __is_union(T)> struct dsu__decay {
	typedef decltype(dsu__by_value(dsu__object<T>())) type;
};
template <typename T> struct dsu__decay<T, true> { typedef T type; };
template <typename T> struct dsu__decay<T &, false> : dsu__decay<T> {};
template <> struct dsu__decay<decltype(nullptr), false> { typedef void *type; };

template <typename T, bool = __is_class(T) || __is_union(T)> struct dsu__class {
	static const int value = __builtin_classify_type(T());
};
template <typename T> struct dsu__class<T, true> { static const int value = DSU__CLASS_NONE; };
template <typename T> struct dsu__class<T &, false> : dsu__class<T, true> {};
template <typename T, __SIZE_TYPE__ N> struct dsu__class<T[N], false> : dsu__class<T, true> {};

template <typename T, bool = __is_enum(T)> struct dsu__integer { typedef T type; };
template <typename T> struct dsu__integer<T, true> { typedef __underlying_type(T) type; };
template <typename T> struct dsu__integer<T *, false> { typedef uintptr_t type; };

template <typename T> struct dsu__scalar {
	typedef typename dsu__decay<typename dsu__choose<
		(dsu__class<T>::value == DSU__CLASS_FLOAT ||
		 (dsu__class<T>::value > DSU__CLASS_NONE && dsu__class<T>::value <= DSU__CLASS_POINTER)) &&
		sizeof(T) <= 8, T, int>::type>::type type;
};

/* These are only measured: one byte says that the argument points to characters. */
char dsu__points_to(const volatile char *);
char dsu__points_to(const volatile signed char *);
char dsu__points_to(const volatile unsigned char *);
int dsu__points_to(...);

template <typename T> DSU__INLINE uint64_t dsu__bits(T dsu__value)
{
	return (uint64_t)(typename dsu__integer<T>::type)dsu__value;
}
DSU__INLINE uint64_t dsu__bits(float dsu__value) { return dsu__float_bits(dsu__value); }
DSU__INLINE uint64_t dsu__bits(double dsu__value) { return dsu__double_bits(dsu__value); }
DSU__INLINE uint64_t dsu__bits(long double dsu__value) { return dsu__double_bits((double)dsu__value); }

template <typename T> using dsu__integer_of = typename dsu__integer<typename dsu__scalar<T>::type>::type;

/*
 * Before C++20, decltype and sizeof take no lambda. So a value goes to these, in a branch that is
 * never taken. A class may have no copy, and a volatile bit-field can have no reference.
 */
template <typename T, typename = typename dsu__if<!__is_class(T) && !__is_union(T)>::type>
T *dsu__pointer_to(T) { return nullptr; }
template <typename T, typename = typename dsu__if<__is_class(T) || __is_union(T)>::type>
T *dsu__pointer_to(const T &) { return nullptr; }

struct dsu__anything {
	template <typename T, typename = typename dsu__if<!__is_class(T) && !__is_union(T)>::type>
	dsu__anything(T) {}
	template <typename T, typename = typename dsu__if<__is_class(T) || __is_union(T)>::type>
	dsu__anything(const T &) {}
};

/* It takes the place of a value that has been refused, so that no further error follows. */
struct dsu__refused {
	template <typename T> dsu__refused(const T &) {}
	operator int() const { return 0; }
};
}
#define DSU__CLASS_OF(T) dsu__class<T>::value
#define DSU__NAME_TYPE_OF(name, ...)								\
	auto *name##_pointer __attribute__((unused)) = true ? nullptr : dsu__pointer_to(__VA_ARGS__); \
	typedef typename dsu__decay<decltype(*name##_pointer)>::type name;
#define DSU__SCALAR(T) typename dsu__scalar<T>::type
#define DSU__IF_SCALAR(T, value) \
	static_cast<typename dsu__choose<DSU__IS_SCALAR(T), T, dsu__refused>::type>(value)
#define DSU__INTEGER(T) dsu__integer_of<T>
#define DSU__POINTS_TO_TEXT(T) (sizeof(dsu__points_to(dsu__object<T>())) == 1)
#define DSU__AS_POINTER(T) \
	(typename dsu__choose<DSU__CLASS_OF(T) == DSU__CLASS_POINTER, T, char *>::type)0
#define DSU__BITS(value) dsu__bits(value)
#define DSU__CONSTANTS __extension__ enum : int
#define DSU__ASSERT static_assert
#define DSU__STRICTLY(...) __VA_ARGS__
#else
#define DSU__OBJECT(T) (*(__typeof__(T) *)0)
/* Within sizeof, GCC does not warn that a float is promoted. */
#define DSU__CLASSIFY(value) ((int)sizeof(char[__builtin_classify_type(value) + 2]) - 2)
/* An array is not compatible with the pointer that it decays to. */
#define DSU__CLASS_OF(T)										\
	(__builtin_types_compatible_p(T, DSU__TYPE_OF(DSU__OBJECT(T))) * DSU__CLASSIFY(DSU__OBJECT(T)))
#define DSU__TYPE_OF(value) __typeof__(((void)0, (value)))
#define DSU__NAME_TYPE_OF(name, ...) typedef DSU__TYPE_OF(__VA_ARGS__) name;
#define DSU__SCALAR(T) DSU__TYPE_OF(DSU__IF_SCALAR(T, DSU__OBJECT(T)))
#define DSU__IF_SCALAR(T, value) __builtin_choose_expr(DSU__IS_SCALAR(T), (value), 0)
#define DSU__INTEGER(T) __typeof__(DSU__NUMBER((T)0))
#define DSU__NUMBER(value)									\
	__builtin_choose_expr(DSU__CLASSIFY(value) == DSU__CLASS_POINTER,		\
			      (uintptr_t)(value), value)
#define DSU__AS_POINTER(T) \
	__builtin_choose_expr(DSU__CLASS_OF(T) == DSU__CLASS_POINTER, DSU__OBJECT(T), (char *)0)
#define DSU__POINTERS_TO(T) T *: 1, const T *: 1, volatile T *: 1, const volatile T *: 1
#define DSU__POINTS_TO_TEXT(T)										\
	(__extension__ _Generic((T)0, DSU__POINTERS_TO(char),			\
		DSU__POINTERS_TO(signed char), DSU__POINTERS_TO(unsigned char), default: 0))
#define DSU__BITS(value)									\
	__builtin_choose_expr(DSU__CLASSIFY(value) != DSU__CLASS_FLOAT,		\
		(uint64_t)DSU__NUMBER(value),							\
		sizeof(value) == 4 ? dsu__float_bits((float)DSU__NUMBER(value)) :		\
				     dsu__double_bits((double)DSU__NUMBER(value)))
#define DSU__CONSTANTS __extension__ enum
#define DSU__ASSERT _Static_assert
#define DSU__STRICTLY(...)						\
	_Pragma("GCC diagnostic push")					\
	_Pragma("GCC diagnostic error \"-Wint-conversion\"")		\
	_Pragma("GCC diagnostic error \"-Wincompatible-pointer-types\"")	\
	__VA_ARGS__							\
	_Pragma("GCC diagnostic pop")
#endif

/* It does no harm that each file has its own copy of a static name. */
#if defined(__clang__) && !defined(__cplusplus)
#define DSU__OURS(...)							\
	_Pragma("clang diagnostic push")				\
	_Pragma("clang diagnostic ignored \"-Wstatic-in-inline\"")	\
	_Pragma("clang diagnostic ignored \"-Wstatic-local-in-inline\"")	\
	_Pragma("clang diagnostic ignored \"-Woverlength-strings\"")	\
	__VA_ARGS__							\
	_Pragma("clang diagnostic pop")
/* The parser looks ahead, and must not get to the last pragma before it has judged the name. */
#define DSU__OUR(name) DSU__OURS((name))
#else
#define DSU__OURS(...) __VA_ARGS__
#define DSU__OUR(name) name
#endif
/* clang-format on */

/* The byte that describes an integer in the catalogue, without its format; and that of any scalar. */
#define DSU__INTEGER_CODE(T) \
	(sizeof(T) | ((DSU__INTEGER(T))(-1) > (DSU__INTEGER(T))0 ? 0 : DSU__TYPE_SIGNED))
#define DSU__SCALAR_CODE(T)                                                           \
	(DSU__CLASS_OF(T) == DSU__CLASS_FLOAT ?                                       \
		 DSU__FORMAT_FLOAT << DSU__TYPE_FORMAT_SHIFT | sizeof(T) :            \
		 (DSU__CLASS_OF(T) == DSU__CLASS_POINTER) << DSU__TYPE_FORMAT_SHIFT | \
			 DSU__INTEGER_CODE(T))

#endif
