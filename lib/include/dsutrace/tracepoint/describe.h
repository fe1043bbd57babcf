/* SPDX-License-Identifier: MIT */
/* Private to <dsutrace/tracepoint.h>: the assembly that writes the catalogue's entries. */
#ifndef DSUTRACE_TRACEPOINT_DESCRIBE_H
#define DSUTRACE_TRACEPOINT_DESCRIBE_H

#pragma GCC system_header

/* clang-format off */
#define DSU__ID_SYMBOL(provider, event) "dsu_tracepoint." provider "." event

/* Position-independent code can know only the low 12 bits of a symbol, so these have the id too. */
#if defined(__aarch64__)
#define DSU__SLOT_ASM DSU__QUOTE(DSU__ID_SLOT) " + 1"
#else
#define DSU__SLOT_ASM DSU__QUOTE(DSU__ID_SLOT)
#endif

/*
 * For the site at the label .Ldsu_site%=, whose byte lies at @address. The flag "o" ties the entry
 * to the site's code, so that --gc-sections keeps or drops both; "?" does the same for the copies of
 * a C++ inline function.
 */
#define DSU__SITE_ENTRY(provider, event, address, off, on)				\
	".pushsection " DSU__SECTION_SITES ", \"o?\", %%progbits, .Ldsu_site%=\n"	\
	".Ldsu_entry%=: .2byte .Ldsu_end%= - .Ldsu_entry%=, "				\
		DSU__QUOTE(DSU__ENTRY_SITE) "\n"					\
	".4byte " DSU__ID_SYMBOL(provider, event) "\n"					\
	DSU__ADDRESS_ASM(address)							\
	".4byte " DSU__QUOTE(__LINE__) "\n"						\
	".byte " off ", " on "\n"							\
	".asciz " DSU__QUOTE(__FILE__) "\n"						\
	".Ldsu_end%=: .popsection"

#if __SIZEOF_POINTER__ == 8
#define DSU__ADDRESS_ASM(address) ".8byte " address "\n"
#else
#define DSU__ADDRESS_ASM(address) ".4byte " address ", 0\n"
#endif

/*
 * The id's slot and the catalogue entry form a COMDAT group, named after the whole declaration.
 * The linker merges equal declarations; different ones define the id's symbol twice, and fail.
 */
#define DSU__GROUP(provider, event, fields)						\
	"dsu_declaration." provider "." event DSU__EACH(DSU__GROUP_FIELD, DSU__NOTHING, fields)
#define DSU__GROUP_FIELD(after, kind, format, type, name) "." #name ".%c[t" #after "]"
#define DSU__FIELD_ASM(after, kind, format, type, name)					\
	".byte %c[t" #after "]\n.asciz \"" #name "\"\n"
#define DSU__TYPE_OPERAND(after, kind, format, type, name)				\
	[t##after] "n"(DSU__TYPE(kind, format, type)),

/* @more may add sections to the group. */
#define DSU__DESCRIBE_ASM(provider, event, group, fields, more)				\
	".ifndef .L" group "\n"								\
	".pushsection " DSU__SECTION_IDS ", \"G\", %%nobits, " group ", comdat\n"	\
	".globl " DSU__ID_SYMBOL(provider, event) "\n"					\
	DSU__ID_SYMBOL(provider, event) ": .skip " DSU__SLOT_ASM "\n"		\
	more										\
	".section " DSU__SECTION_TRACEPOINTS ", \"G\", %%progbits, " group ", comdat\n"	\
	".L" group ": .2byte .Ldsu_end%= - .L" group ", "				\
		DSU__QUOTE(DSU__ENTRY_TRACEPOINT) "\n"					\
	".4byte " DSU__ID_SYMBOL(provider, event) "\n"					\
	".asciz \"" provider ":" event "\"\n"						\
	".byte " DSU__QUOTE(DSU__COUNT fields) "\n"					\
	DSU__EACH(DSU__FIELD_ASM, DSU__NOTHING, fields)					\
	".Ldsu_end%=: .popsection\n"							\
	".endif\n"
/* clang-format on */

#endif
