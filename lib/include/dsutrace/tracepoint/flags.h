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
#define DSU__ID_IN_SITE(provider, event)							\
	({											\
		uint32_t dsu__id = 0;								\
		__asm__("add %w0, %w0, :lo12:" DSU__ID_SYMBOL(provider, event) : "+r"(dsu__id));	\
		dsu__id * DSU__ID_SLOT;								\
	})
#else
#define DSU__ID_IN_FLAG(provider, event) DSU__ID_SYMBOL(provider, event)
#define DSU__ID_IN_SITE(provider, event) 0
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
#define DSU__MIX_ASM(value) ".set .Ldsu_hash, (.Ldsu_hash * 0x01000193 + " value ") & 0xffffffff\n"
/* The condition is disguised, because GNU as would parse it even in text that it skips. */
#define DSU__MIX_TEXT_ASM(text)									\
	".irp open, ifdef\n.irp close, endif\n.irpc c, " text "\n.\\open .Ldsu_char_\\c\n"	\
	DSU__MIX_ASM(".Ldsu_char_\\c") ".\\close\n.endr\n.endr\n.endr\n"
#define DSU__MIX_FIELD_ASM(after, kind, format, type, name)					\
	DSU__MIX_ASM("256 + %c[t" #after "]") DSU__MIX_TEXT_ASM(#name)

#define DSU__FLAG_ASM(provider, event, group, fields)						\
	".section .data.dsu_flags, \"awG\", %%progbits, " group ", comdat\n"			\
	".balign 4\n"										\
	".globl " DSU__FLAG_SYMBOL(provider, event) "\n"					\
	".hidden " DSU__FLAG_SYMBOL(provider, event) "\n"					\
	DSU__FLAG_SYMBOL(provider, event) ": .4byte " DSU__ID_IN_FLAG(provider, event) " + %c[size]\n" \
	DSU__ALPHABET_ASM									\
	".set .Ldsu_hash, 1\n"									\
	DSU__MIX_TEXT_ASM(provider "_0_" event)							\
	DSU__EACH(DSU__MIX_FIELD_ASM, DSU__NOTHING, fields)					\
	DSU__MARKER_ASM(group, DSU__FLAG_SYMBOL(provider, event) " + 3", "1", ".Ldsu_hash")

/* clang-format on */

#endif
