/* SPDX-License-Identifier: MIT */
/*
 * Private to <dsutrace/tracepoint.h>: constants from string literals. In C, GCC takes no character of
 * a literal for a constant, but it does compute the string functions.
 */
#ifndef DSUTRACE_TRACEPOINT_LITERALS_H
#define DSUTRACE_TRACEPOINT_LITERALS_H

#pragma GCC system_header

/* clang-format off */

/* The length of the rest of @text, from the first @byte at or after @from; or 0. */
#define DSU__REST(text, from, byte) \
	(int)__builtin_strlen(__extension__(__builtin_strchr(&text[from], byte) ?: ""))

/* Whether the character at @at, which is not the NUL, is one of @set. */
#if defined(__cplusplus) || defined(__clang__)
#define DSU__IS_IN(text, at, set) (DSU__REST(set, 0, text[at]) != 0)
#else
#define DSU__IS_IN(text, at, set) (__builtin_strspn(&text[at], set) != 0)
#endif

/* One step of a hash. Its top bits are the best. */
#define DSU__HASH_FACTOR 0x9e3779b97f4a7c15ULL
#define DSU__MIX(hash, word) (((hash) + (uint32_t)(word)) * DSU__HASH_FACTOR)

#ifdef __cplusplus
extern "C++" constexpr uint64_t dsu__hash_of(const char *dsu__text)
{
	return *dsu__text ? DSU__MIX(dsu__hash_of(dsu__text + 1), *dsu__text) : 0;
}
#endif

/*
 * A hash of where each letter and digit first comes, from @from on. One of all the characters would
 * take GCC over ten times as long.
 */
#define DSU__FINGERPRINT(text, from)								\
	((((((((0ULL										\
	  DSU__MIX_8(text, from, '0', '1', '2', '3', '4', '5', '6', '7')			\
	  DSU__MIX_8(text, from, '8', '9', '_', ' ', 'a', 'b', 'c', 'd')			\
	  DSU__MIX_8(text, from, 'e', 'f', 'g', 'h', 'i', 'j', 'k', 'l')			\
	  DSU__MIX_8(text, from, 'm', 'n', 'o', 'p', 'q', 'r', 's', 't')			\
	  DSU__MIX_8(text, from, 'u', 'v', 'w', 'x', 'y', 'z', 'A', 'B')			\
	  DSU__MIX_8(text, from, 'C', 'D', 'E', 'F', 'G', 'H', 'I', 'J')			\
	  DSU__MIX_8(text, from, 'K', 'L', 'M', 'N', 'O', 'P', 'Q', 'R')			\
	  DSU__MIX_8(text, from, 'S', 'T', 'U', 'V', 'W', 'X', 'Y', 'Z')
/* It closes one of the parentheses above. */
#define DSU__MIX_8(text, from, a, b, c, d, e, f, g, h)						\
	+ (uint64_t)DSU__REST(text, from, a) * 0xc2b2ae3d27d4eb4fULL				\
	+ (uint64_t)DSU__REST(text, from, b) * 0x165667b19e3779f9ULL				\
	+ (uint64_t)DSU__REST(text, from, c) * 0x85ebca77c2b2ae63ULL				\
	+ (uint64_t)DSU__REST(text, from, d) * 0x27d4eb2f165667c5ULL				\
	+ (uint64_t)DSU__REST(text, from, e) * 0xbf58476d1ce4e5b9ULL				\
	+ (uint64_t)DSU__REST(text, from, f) * 0x94d049bb133111ebULL				\
	+ (uint64_t)DSU__REST(text, from, g) * 0xff51afd7ed558ccdULL				\
	+ (uint64_t)DSU__REST(text, from, h) * 0xc4ceb9fe1a85ec53ULL) * DSU__HASH_FACTOR

/* clang-format on */

#endif
