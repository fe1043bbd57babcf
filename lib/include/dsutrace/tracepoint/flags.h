/* SPDX-License-Identifier: MIT */
/* Private to <dsutrace/tracepoint.h>: what a declaration leaves in a board's image. */
#ifndef DSUTRACE_TRACEPOINT_FLAGS_H
#define DSUTRACE_TRACEPOINT_FLAGS_H

#pragma GCC system_header

#include <dsutrace/tracepoint/describe.h>

/* clang-format off */

/*
 * A tracepoint's flag is a word of initialised data that holds its records' tag. The site's byte is
 * the top one, whose top bit makes the tag present.
 */
#define DSU__FLAG_SYMBOL(provider, event) "dsu_flag." provider "." event

/* Position-independent data cannot hold the id, so on AArch64 the site adds it. */
#if defined(__aarch64__)
#define DSU__ID_IN_FLAG(provider, event) "0"
#define DSU__ID_IN_SITE(provider, event, ...)							\
	__extension__({										\
		uint32_t dsu__id = 0;								\
		__asm__("add %w0, %w0, :lo12:" DSU__ID_SYMBOL(provider, event) : "+r"(dsu__id)	\
			: __VA_ARGS__);								\
		dsu__id * DSU__ID_SLOT;								\
	})
#else
#define DSU__ID_IN_FLAG(provider, event) DSU__ID_SYMBOL(provider, event)
#define DSU__ID_IN_SITE(provider, event, ...) 0
#endif

/*
 * A struct dsu__soft_marker for @count bytes at @flags, and its entry in the catalogue. In a group,
 * the linker keeps both as long as it keeps the flag.
 */
#define DSU__MARKER_ASM(group, flags, count, hash)						\
	".section .text.dsu_declarations, \"axG\", %%progbits, " group ", comdat\n"		\
	".balign 4\n"										\
	".Ldsu_marker%=: .4byte " flags " - ., "						\
		flags " - . + 4 + " DSU__QUOTE(DSU__MARKER_MAGIC) " + " count ", " hash "\n"	\
	".section " DSU__SECTION_TRACEPOINTS ", \"G\", %%progbits, " group ", comdat\n"		\
	".2byte 12, " DSU__QUOTE(DSU__ENTRY_MARKER) "\n"					\
	DSU__ADDRESS_ASM(".Ldsu_marker%=")

/* The two assemblers have no common way to get a character's value, so each gets a symbol. */
#define DSU__ALPHABET_ASM									\
	".ifndef .Ldsu_char_a; .set .Ldsu_hash, 0\n"						\
	".irpc c, abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_\n"		\
	".set .Ldsu_hash, .Ldsu_hash + 1; .set .Ldsu_char_\\c, .Ldsu_hash\n.endr\n.endif\n"
/* The condition is disguised, because GNU as would parse it even in text that it skips. */
#define DSU__MIX_TEXT_ASM(text)									\
	".irp open, ifdef\n.irp close, endif\n.irpc c, " text "\n.\\open .Ldsu_char_\\c\n"	\
	DSU__MIX_ASM(".Ldsu_char_\\c") ".\\close\n.endr\n.endr\n.endr\n"
#define DSU__MIX_FIELD_ASM(after, kind, format, type, name)					\
	DSU__MIX_ASM("256 + " DSU__TYPE_ASM(after)) DSU__MIX_TEXT_ASM(#name)

/* The marker's hash is that of the names and types, plus the terms in @more. */
#define DSU__FLAG_ASM(provider, event, instance, group, fields, more)				\
	".section .data.dsu_flags, \"awG\", %%progbits, " group ", comdat\n"			\
	".balign 4\n"										\
	".globl " DSU__FLAG_SYMBOL(provider, event instance) "\n"				\
	".hidden " DSU__FLAG_SYMBOL(provider, event instance) "\n"				\
	DSU__FLAG_SYMBOL(provider, event instance) ": .4byte "					\
		DSU__ID_IN_FLAG(provider, event instance) " + %c[size]\n"			\
	DSU__ALPHABET_ASM									\
	".set .Ldsu_hash, 1\n"								\
	DSU__MIX_TEXT_ASM(provider "_0_" event)							\
	DSU__EACH(DSU__MIX_FIELD_ASM, DSU__NOTHING, fields)					\
	DSU__MARKER_ASM(group, DSU__FLAG_SYMBOL(provider, event instance) " + 3", "1",		\
			"(.Ldsu_hash" more ") & 0xffffffff")
#define DSU__OWN_FLAG_ASM(provider, event, fields, more)					\
	DSU__FLAG_ASM(provider, event, DSU__OWN, DSU__OWN_GROUP(provider, event), fields, more)

/* A log's marker adds the hashes of its format's pieces. Those past its end count as 0. */
#define DSU__LOG_FLAG_ASM(provider, fields)							\
	".irp piece, 1, 2, 3, 4, 5, 6, 7, 8, 9\n"						\
	".if \\piece * " DSU__QUOTE(DSU__FORMAT_PIECE) " > %c[length]\n"			\
	".set " DSU__PIECE_HASH("\\piece") ", 0\n.endif\n.endr\n"				\
	DSU__OWN_FLAG_ASM(provider, "log", fields,						\
		"+" DSU__PIECE_HASH("0") "+" DSU__PIECE_HASH("1") "+" DSU__PIECE_HASH("2")	\
		"+" DSU__PIECE_HASH("3") "+" DSU__PIECE_HASH("4") "+" DSU__PIECE_HASH("5")	\
		"+" DSU__PIECE_HASH("6") "+" DSU__PIECE_HASH("7") "+" DSU__PIECE_HASH("8")	\
		"+" DSU__PIECE_HASH("9"))

/*
 * The flag of a site that declares its own tracepoint is named after its key, which only the
 * assembler can spell. The compiler loads it by another name, and the assembler joins the two. With
 * LTO all files may reach the assembler as one, so that name must differ between files too.
 */
#define DSU__ALIAS_ASM(alias, guard, provider, event)						\
	".ifndef " guard "\n.set " guard ", 1\n"						\
	".weakref " alias ", " DSU__FLAG_SYMBOL(provider, event DSU__OWN) "\n"			\
	".hidden " DSU__FLAG_SYMBOL(provider, event DSU__OWN) "\n.endif"

#ifdef __cplusplus
extern "C++" {
template <int name, int key, int rest> struct __attribute__((visibility("hidden"))) dsu__alias {
	static volatile int32_t flag;
};
template <int name, int key, int rest> DSU__INLINE int32_t dsu__load_alias()
{
	return dsu__alias<name, key, rest>::flag;
}
}
#define DSU__MANGLED "_ZN10dsu__aliasILi%n[name]ELi%n[key]ELi%n[rest]EE4flagE"
#define DSU__OWN_FLAG(provider, event, unique)							\
	__extension__({										\
		enum : int { dsu__name = (int)(dsu__hash_of(provider ":" event) >> 33) };	\
		__asm__ __inline__ __volatile__(						\
			DSU__ALIAS_ASM(DSU__MANGLED, ".Ldsu_alias." provider "." event DSU__OWN, \
				       provider, event)						\
			: : [name] "n"(-dsu__name), DSU__OWN_OPERANDS);				\
		dsu__load_alias<dsu__name, dsu__key, dsu__rest>();				\
	})
#else
#define DSU__ALIAS(provider, event, unique)							\
	"dsu_alias." provider "." event "." DSU__QUOTE(__LINE__) "." #unique "." __BASE_FILE__
/* Clang quotes a name by itself. */
#ifdef __clang__
#define DSU__ASM_NAME(name) __asm__(name)
#else
#define DSU__ASM_NAME(name) __asm__("\"" name "\"")
#endif
#define DSU__OWN_FLAG(provider, event, unique)							\
	__extension__({										\
		extern volatile int32_t dsu__alias_##unique					\
			DSU__ASM_NAME(DSU__ALIAS(provider, event, unique))			\
			__attribute__((visibility("hidden")));					\
		__asm__ __inline__ __volatile__(						\
			DSU__ALIAS_ASM("\"" DSU__ALIAS(provider, event, unique) "\"",		\
				       "\".L" DSU__ALIAS(provider, event, unique) DSU__OWN "\"",	\
				       provider, event)						\
			: : DSU__OWN_OPERANDS);							\
		dsu__alias_##unique;								\
	})
#endif

/* clang-format on */

#endif
