/* SPDX-License-Identifier: MIT */
/*
 * Private to <dsutrace/tracepoint.h>: walking a list of fields, and what is known of their types.
 * A field is the tuple (kind, format, type, name). The kinds are INTEGER, FLOAT, STRING, DSU_ARRAY,
 * DSU_ENUM and DSU_ANY; see enums.h and undeclared.h for the last two.
 */
#ifndef DSUTRACE_TRACEPOINT_FIELDS_H
#define DSUTRACE_TRACEPOINT_FIELDS_H

#pragma GCC system_header

#include <dsutrace/tracepoint/types.h>

#define DSU__NOTHING()
#define DSU__COMMA() ,
#define DSU__UNWRAP(...) __VA_ARGS__
/*
 * Clang's -Wpedantic lets a macro be called without arguments for its "..." only if the macro pastes
 * them to a comma. One that has no other use for that hands the result to this.
 */
#define DSU__IGNORE(...)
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

#define DSU__CHECK(after, kind, format, type, name) DSU__CHECK_##kind(type, #name)
#define DSU__CHECK_INTEGER(type, name)     \
	DSU__ASSERT(DSU__IS_INTEGER(type), \
		    "field " name " is no integer or pointer of 1 to 8 bytes");
#define DSU__CHECK_FLOAT(type, name) \
	DSU__ASSERT(DSU__IS_FLOAT(type), "field " name " is no float or double");
#define DSU__CHECK_STRING(type, name)                            \
	DSU__ASSERT(DSU__CLASS_OF(type) == DSU__CLASS_POINTER && \
			    sizeof(*DSU__AS_POINTER(type)) == 1, \
		    "field " name " is no pointer to characters");
#define DSU__CHECK_DSU_ARRAY(type, name)          \
	DSU__ASSERT(DSU__IS_SCALAR(type),         \
		    "the elements of field " name \
		    " are no integers of 1 to 8 bytes, pointers, floats or doubles");
/* If the enumeration is unknown, the compiler's first error quotes this name. */
#define DSU__CHECK_DSU_ENUM(type, name) DSU__ASSERT(type##_needs_a_DSU_DECLARE_ENUM_first, "");

/* A prefix keeps a field's name from shadowing the user's variables. */
#define DSU__VALUE(name) dsu__field_##name

#define DSU__PARAMETERS(fields) \
	int32_t dsu__tag __attribute__((unused)) DSU__EACH(DSU__PARAMETER, DSU__NOTHING, fields)
#define DSU__PARAMETER(after, kind, format, type, name) \
	, DSU__PARAMETER_##kind(format, type, name) DSU__VALUE(name) __attribute__((unused))
#define DSU__PARAMETER_INTEGER(format, type, name) DSU__SCALAR(type)
#define DSU__PARAMETER_FLOAT(format, type, name) DSU__SCALAR(type)
#define DSU__PARAMETER_STRING(format, type, name) const __typeof__(*DSU__AS_POINTER(type)) *
#define DSU__PARAMETER_DSU_ENUM(format, type, name) type
/* An array in hex is a buffer of bytes, to which anything may point. */
#define DSU__PARAMETER_DSU_ARRAY(format, type, name)                                               \
	const volatile DSU__ELEMENT_##format(type) * dsu__elements_##name __attribute__((unused)), \
		uint64_t
#define DSU__ELEMENT_0(type) __typeof__(type)
#define DSU__ELEMENT_1(type) void

/* What describes a field in the catalogue. */
#define DSU__TYPE(kind, format, type) (format << DSU__TYPE_FORMAT_SHIFT | DSU__TYPE_OF_##kind(type))
#define DSU__TYPE_OF_INTEGER(type) DSU__INTEGER_CODE(DSU__SCALAR(type))
#define DSU__TYPE_OF_FLOAT(type) sizeof(type)
#define DSU__TYPE_OF_STRING(type) 0
#define DSU__TYPE_OF_DSU_ARRAY(type) (DSU__TYPE_ARRAY | DSU__SCALAR_CODE(DSU__SCALAR(type)))
#define DSU__TYPE_OF_DSU_ENUM(type) dsu__code_##type
#define DSU__TYPE_OF_DSU_ANY(type) dsu__code_##type
/* This is 0 for a string. */
#define DSU__SIZE_OF(type) (dsu__code_##type & DSU__TYPE_SIZE_MASK)

/* clang-format off */
/* In assembly, "%n" negates its operand. Unlike "%c", it takes any number on any target. */
#define DSU__TYPE_ASM(after) "%n[t" #after "]"
#define DSU__TYPE_OPERAND(after, kind, format, type, name) [t##after] "n"(-(int)DSU__TYPE(kind, format, type)),
#define DSU__GROUP_FIELD(after, kind, format, type, name) "." #name "." DSU__TYPE_ASM(after)
/* clang-format on */

/* A count that no size_t can hold stays too large, or negative. Any other costs no instruction here. */
DSU__INLINE __SIZE_TYPE__ dsu__as_size(uint64_t dsu__count)
{
	if (dsu__count == (__SIZE_TYPE__)dsu__count || (int64_t)dsu__count == (intptr_t)dsu__count)
		return (__SIZE_TYPE__)dsu__count;
	return (int64_t)dsu__count < 0 ? __SIZE_MAX__ : __PTRDIFF_MAX__;
}

/* Gives how many elements are recorded, and DSU__ARRAY_CUT if those are not all. */
DSU__INLINE uint32_t dsu__array_head(const volatile void *dsu__elements, __SIZE_TYPE__ dsu__count,
				     uint32_t dsu__size)
{
	if (__builtin_expect(dsu__elements && dsu__count <= DSU_MAX_ARRAY / dsu__size, 1))
		return (uint32_t)dsu__count;
	/* Such a count was negative, as when a call has failed. */
	if (!dsu__elements || dsu__count > __PTRDIFF_MAX__)
		return dsu__count ? DSU__ARRAY_CUT : 0;
	return DSU_MAX_ARRAY / dsu__size | DSU__ARRAY_CUT;
}

/* The count of an array is its value. */
#define DSU__ARRAY_HEAD_OF(type, name)                                        \
	dsu__array_head(dsu__elements_##name, dsu__as_size(DSU__VALUE(name)), \
			(uint32_t)sizeof(type))

/* Firmware looks at so many bytes of a string. */
#define DSU__STRING_REACH (DSU_MAX_STRING + 4)

DSU__INLINE uint32_t dsu__bounded_length(const volatile char *dsu__text, uint32_t dsu__bound)
{
	uint32_t dsu__bytes = 0;

	while (dsu__bytes < dsu__bound && dsu__text[dsu__bytes])
		dsu__bytes++;
	return dsu__bytes;
}

#endif
