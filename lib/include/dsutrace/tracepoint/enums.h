/* SPDX-License-Identifier: MIT */
/*
 * Private to <dsutrace/tracepoint.h>: enumerations. C cannot name a type that may have a tag or a
 * typedef, so all is derived from the labels. @it is the typedef of a field's parameter.
 */
#ifndef DSUTRACE_TRACEPOINT_ENUMS_H
#define DSUTRACE_TRACEPOINT_ENUMS_H

#pragma GCC system_header

#include <dsutrace/tracepoint/literals.h>

/* clang-format off */

/*
 * Expand fn(it, label) for each label. Each rescan turns one more into a tuple, and two macros then
 * take turns at the tuples. So the rescans, of which there are over 256, see little text.
 */
#define DSU__EACH_LABEL(fn, it, ...) DSU__TAKE_TURNS(DSU__RESCAN(DSU__TUPLES(fn, it, __VA_ARGS__)))
#define DSU__TUPLES(fn, it, label, ...) \
	(fn, it, label) __VA_OPT__(DSU__TUPLES_AGAIN DSU__NO_ARGUMENTS(fn, it, ##__VA_ARGS__))
#define DSU__TUPLES_AGAIN() DSU__TUPLES
#define DSU__NO_ARGUMENTS ()
#define DSU__RESCAN(...) DSU__RESCAN_64(DSU__RESCAN_64(DSU__RESCAN_64(DSU__RESCAN_64(__VA_ARGS__))))
#define DSU__RESCAN_64(...) DSU__RESCAN_16(DSU__RESCAN_16(DSU__RESCAN_16(DSU__RESCAN_16(__VA_ARGS__))))
#define DSU__RESCAN_16(...) DSU__RESCAN_4(DSU__RESCAN_4(DSU__RESCAN_4(DSU__RESCAN_4(__VA_ARGS__))))
#define DSU__RESCAN_4(...) DSU__UNWRAP(DSU__UNWRAP(DSU__UNWRAP(DSU__UNWRAP(__VA_ARGS__))))
#define DSU__TAKE_TURNS(...) DSU__END_TURNS(DSU__ODD __VA_ARGS__)
#define DSU__ODD(fn, it, label) fn(it, label) DSU__EVEN
#define DSU__EVEN(fn, it, label) fn(it, label) DSU__ODD
#define DSU__END_TURNS(...) DSU__END_TURNS_(__VA_ARGS__)
#define DSU__END_TURNS_(...) __VA_ARGS__##_END
#define DSU__ODD_END
#define DSU__EVEN_END

#define DSU__FIRST(label, ...) label

#ifdef __cplusplus
extern "C++" {
/* An enum class takes only its own values. Any other enum takes integers too, as in C. */
template <typename T> auto dsu__enum_parameter(T dsu__label, int) -> decltype(+dsu__label, int64_t());
template <typename T> T dsu__enum_parameter(T, ...);
/* It is the promoted type where there is one, since a plain enum without negative labels may get an int too. */
template <typename T> auto dsu__label_type(T dsu__label, int) -> decltype(+dsu__label);
template <typename T> dsu__integer_of<T> dsu__label_type(T, ...);
}
#define DSU__ENUM_PARAMETER(label) decltype(dsu__enum_parameter(label, 0))
#define DSU__LABEL_TYPE(label) decltype(dsu__label_type(label, 0))
#else
#define DSU__ENUM_PARAMETER(label) int64_t
#define DSU__LABEL_TYPE(label) __typeof__(+(label))
#endif

/* Bit 0 says that an int32_t cannot hold the label, and bit 1 that a uint32_t cannot. */
#define DSU__LABEL_RANGE(it, label)								\
	| ((int64_t)(label) != (int32_t)(int64_t)(label)) |					\
	((int64_t)(label) != (uint32_t)(int64_t)(label)) << 1 | (sizeof(label) > 4 ? 3 : 0)

/* Bit 0 says that the label's type is unsigned, and bit 1 that the label is negative. */
#define DSU__LABEL_SIGN(it, label) | ((DSU__LABEL_TYPE(label))-1 > 0 ? 1 : (int64_t)(label) < 0 ? 2 : 0)

/* The counter gives the label's place in the list. */
#define DSU__LABEL_HASH(it, label)								\
	+ (DSU__MIX(DSU__MIX((uint64_t)(label) * DSU__HASH_FACTOR, sizeof(#label)),		\
		    __COUNTER__ - dsu__first_##it) >> 29) * DSU__HASH_FACTOR
#define DSU__LIST_HASH(list)									\
	(((DSU__FINGERPRINT(list, 0) + DSU__FINGERPRINT(list, sizeof(list) / 4) * 3) * DSU__HASH_FACTOR + \
	  DSU__FINGERPRINT(list, sizeof(list) / 2) + DSU__FINGERPRINT(list, sizeof(list) * 3 / 4) * 3) * \
	 DSU__HASH_FACTOR)

#define DSU__ONE_MORE(it, label) + 1
#define DSU__LABEL_IS_NAME(it, label) && !DSU__IS_IN(#label, 0, "0123456789(+-~!'")

/* The hash is in the code, so that enumerations of one name in different files stay apart. */
#define DSU__DECLARE_ENUM(it, ...)								\
	typedef DSU__ENUM_PARAMETER(DSU__FIRST(__VA_ARGS__, )) it;				\
	DSU__CONSTANTS {									\
		dsu__first_##it = __COUNTER__,							\
		dsu__range_##it = 0 DSU__EACH_LABEL(DSU__LABEL_RANGE, it, __VA_ARGS__),		\
		dsu__sign_##it = 0 DSU__EACH_LABEL(DSU__LABEL_SIGN, it, __VA_ARGS__),		\
		it##_needs_a_DSU_DECLARE_ENUM_first = 1,					\
		dsu__named_##it = 1 DSU__EACH_LABEL(DSU__LABEL_IS_NAME, it, __VA_ARGS__),	\
		dsu__code_##it = (dsu__range_##it == 3 ? 8 : 4) |				\
			(dsu__sign_##it == 1 ? 0 : DSU__TYPE_SIGNED) | DSU__TYPE_ENUM |	\
			(int)((DSU__LIST_HASH(#__VA_ARGS__)					\
			       DSU__EACH_LABEL(DSU__LABEL_HASH, it, __VA_ARGS__)) >>		\
			      (33 + DSU__TYPE_KEY_SHIFT)) << DSU__TYPE_KEY_SHIFT		\
	};											\
	DSU__ASSERT(0 DSU__EACH_LABEL(DSU__ONE_MORE, it, __VA_ARGS__) <= 256,			\
		    "an enumeration has at most 256 labels");					\
	DSU__ASSERT(dsu__named_##it, "DSU_DECLARE_ENUM() takes enumerators, not numbers or macros"); \
	DSU__DEFINE_ENUM(it, __VA_ARGS__)

/* clang-format on */

#endif
