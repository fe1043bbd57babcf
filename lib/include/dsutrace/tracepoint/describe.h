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

#define DSU__BEGIN_ENTRY(kind) "71: .2byte 72f - 71b, " DSU__QUOTE(kind) "\n"
#define DSU__END_ENTRY "72: "

/*
 * For the site at the label .Ldsu_site%=, whose byte lies at @address. The flag "o" ties the entry
 * to the site's code, so that --gc-sections keeps or drops both; "?" does the same for the copies of
 * a C++ inline function.
 */
#define DSU__SITE_ENTRY(provider, event, address, off, on)				\
	".pushsection " DSU__SECTION_SITES ", \"o?\", %%progbits, .Ldsu_site%=\n"	\
	DSU__BEGIN_ENTRY(DSU__ENTRY_SITE)						\
	".4byte " DSU__ID_SYMBOL(provider, event) "\n"					\
	DSU__ADDRESS_ASM(address)							\
	".4byte " DSU__QUOTE(__LINE__) "\n"						\
	".byte " off ", " on "\n"							\
	".asciz " DSU__QUOTE(__FILE__) "\n"						\
	DSU__END_ENTRY ".popsection\n"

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
#define DSU__FIELD_ASM(after, kind, format, type, name)					\
	DSU__PREFIX_ASM_##kind(after, type) ".byte " DSU__TYPE_ASM(after) " & 255\n.asciz \"" #name "\"\n"
#define DSU__PREFIX_ASM_INTEGER(after, type)
#define DSU__PREFIX_ASM_FLOAT(after, type)
#define DSU__PREFIX_ASM_STRING(after, type)
#define DSU__PREFIX_ASM_DSU_ANY(after, type)
#define DSU__PREFIX_ASM_DSU_ARRAY(after, type) ".byte " DSU__QUOTE(DSU__PREFIX_ARRAY) "\n"
#define DSU__PREFIX_ASM_DSU_ENUM(after, type)						\
	".byte " DSU__QUOTE(DSU__PREFIX_ENUM) "\n.4byte " DSU__TYPE_ASM(after) "\n.asciz \"" #type "\"\n"

#define DSU__ID_ASM(provider, event)							\
	".globl " DSU__ID_SYMBOL(provider, event) "\n"					\
	DSU__ID_SYMBOL(provider, event) ": .skip " DSU__SLOT_ASM "\n"
#define DSU__TRACEPOINT_ENTRY(provider, event, instance, group, fields, trailer)	\
	".section " DSU__SECTION_TRACEPOINTS ", \"G\", %%progbits, " group ", comdat\n"	\
	DSU__BEGIN_ENTRY(DSU__ENTRY_TRACEPOINT)						\
	".4byte " DSU__ID_SYMBOL(provider, event instance) "\n"				\
	".asciz \"" provider ":" event "\"\n"						\
	".byte " DSU__QUOTE(DSU__COUNT fields) "\n"					\
	DSU__EACH(DSU__FIELD_ASM, DSU__NOTHING, fields) trailer DSU__END_ENTRY "\n"

/* @more may add to the slots, and add sections to the group. @trailer follows the fields. */
#define DSU__DECLARATION_ASM(provider, event, instance, group, fields, more, trailer)	\
	".ifndef .L" group "\n"								\
	".pushsection " DSU__SECTION_IDS ", \"G\", %%nobits, " group ", comdat\n"	\
	".L" group ":\n"								\
	DSU__ID_ASM(provider, event instance)						\
	more										\
	DSU__TRACEPOINT_ENTRY(provider, event, instance, group, fields, trailer)	\
	".popsection\n"									\
	".endif\n"
#define DSU__DESCRIBE_ASM(provider, event, group, fields, more)				\
	DSU__DECLARATION_ASM(provider, event, "", group, fields, more, "")

/* The symbols of a site that declares its own tracepoint end in its key. */
#define DSU__OWN ".%n[key].%n[rest]"
#define DSU__OWN_OPERANDS [key] "n"(-dsu__key), [rest] "n"(-dsu__rest)
#define DSU__OWN_GROUP(provider, event) "dsu_declaration." provider "." event DSU__OWN
#define DSU__OWN_ASM(provider, event, fields, more, trailer)				\
	DSU__DECLARATION_ASM(provider, event, DSU__OWN, DSU__OWN_GROUP(provider, event), fields, more, trailer)

/* A scope's end has the id after its begin's, and the two share their site's byte. */
#define DSU__SCOPE_ASM(provider, event, more)						\
	DSU__OWN_ASM(provider, event "__in", (),					\
		DSU__ID_ASM(provider, event "__out" DSU__OWN)				\
		DSU__TRACEPOINT_ENTRY(provider, event "__out", DSU__OWN,		\
				      DSU__OWN_GROUP(provider, event "__in"), (), "")	\
		more, "")
#define DSU__SCOPE_ENTRIES(provider, event, address, off, on)				\
	DSU__SITE_ENTRY(provider, event "__in" DSU__OWN, address, off, on)		\
	DSU__SITE_ENTRY(provider, event "__out" DSU__OWN, address, off, on)

/* Such an entry is in no group. Each file that needs it has it once, and the host drops the copies. */
#define DSU__LOOSE_ENTRY(name, kind, content)						\
	".ifndef .L" name "\n"								\
	".pushsection " DSU__SECTION_TRACEPOINTS ", \"\", %%progbits\n"			\
	".L" name ":\n" DSU__BEGIN_ENTRY(kind) content DSU__END_ENTRY ".popsection\n.endif"

#define DSU__LOG_KEY(text, unique, fields)						\
	dsu__key = (int)(DSU__MIX(dsu__is_literal ? DSU__FIRST_HASH(text, unique) : 0, __LINE__) >> 33), \
	dsu__rest = (int)(DSU__MIX(DSU__EACH(DSU__OPEN_MIX, DSU__NOTHING, fields)	\
		(dsu__is_literal ? DSU__SECOND_HASH(text) : 0)				\
		DSU__EACH(DSU__MIX_TYPE, DSU__NOTHING, fields), dsu__length << 20 ^ __LINE__) >> 33),
#ifdef __cplusplus
/* All files must agree on an inline function, so the key is a hash of the format, the types and the line. */
#define DSU__FIRST_HASH(text, unique) dsu__hash_of(text)
#define DSU__SECOND_HASH(text) (dsu__hash_of(text) >> 16)
#else
/*
 * In C the key tells a log's place, and the fingerprints part the logs of a file that is compiled twice
 * with other macros. If two logs do get one key, the host finds two formats, and refuses the image.
 */
DSU__CONSTANTS {
	dsu__file_key = (int)((DSU__FINGERPRINT(__BASE_FILE__, 0) * 3 +
			       DSU__FINGERPRINT(__BASE_FILE__, sizeof(__BASE_FILE__) * 3 / 4)) >> 33)
};
#define DSU__FIRST_HASH(text, unique) DSU__MIX(DSU__MIX(DSU__FINGERPRINT(text, 0), dsu__file_key), unique)
#define DSU__SECOND_HASH(text) DSU__FINGERPRINT(text, dsu__length / 2)
#endif
#define DSU__OPEN_MIX(...) (
#define DSU__MIX_TYPE(after, kind, format, type, name) + (uint32_t)dsu__code_##type) * DSU__HASH_FACTOR
#define DSU__LOG_KEY_ASM ".4byte %n[key], %n[rest]\n"
#define DSU__LOG_TRAILER ".byte " DSU__QUOTE(DSU__TRAILER_LOG) "\n" DSU__LOG_KEY_ASM
#define DSU__COUNTER_TRAILER ".byte " DSU__QUOTE(DSU__TRAILER_COUNTER) "\n"

/*
 * The assembler gets the format as numbers, because the compiler would take its percent signs for
 * operands; and in pieces, because a statement has at most 30. It leaves a hash of each piece.
 */
#define DSU__DESCRIBE_FORMAT(text)							\
	DSU__PIECE(text, 0) DSU__PIECE(text, 1) DSU__PIECE(text, 2) DSU__PIECE(text, 3)	\
	DSU__PIECE(text, 4) DSU__PIECE(text, 5) DSU__PIECE(text, 6) DSU__PIECE(text, 7)	\
	DSU__PIECE(text, 8) DSU__PIECE(text, 9)
#define DSU__PIECE_HASH(piece) ".Ldsu_piece" DSU__OWN "." piece
#define DSU__PIECE(text, piece)								\
	if (dsu__length >= piece * DSU__FORMAT_PIECE) {					\
		DSU__PIECE_FROM(text, #piece, piece * DSU__FORMAT_PIECE)		\
	}
#define DSU__PIECE_FROM(text, piece, at)						\
	__asm__ __inline__ __volatile__(						\
		DSU__LOOSE_ENTRY("dsu_format" DSU__OWN "." piece, DSU__ENTRY_FORMAT,	\
			DSU__LOG_KEY_ASM ".byte " piece "\n.set .Ldsu_hash, 1 + " piece "\n" \
			".irp byte, %n0, %n1, %n2, %n3, %n4, %n5, %n6, %n7, %n8, %n9, %n10, %n11, %n12, " \
			"%n13, %n14, %n15, %n16, %n17, %n18, %n19, %n20, %n21, %n22, %n23, %n24, %n25\n" \
			".byte -(\\byte)\n" DSU__MIX_ASM("\\byte") ".endr\n"		\
			".set " DSU__PIECE_HASH(piece) ", .Ldsu_hash\n")		\
		: : DSU__13_BYTES(text, at), DSU__13_BYTES(text, at + 13), DSU__OWN_OPERANDS);
#define DSU__BYTE(text, at) "n"(text[at < dsu__length ? at : dsu__length])
#define DSU__13_BYTES(text, at)								\
	DSU__BYTE(text, at), DSU__BYTE(text, at + 1), DSU__BYTE(text, at + 2),		\
	DSU__BYTE(text, at + 3), DSU__BYTE(text, at + 4), DSU__BYTE(text, at + 5),	\
	DSU__BYTE(text, at + 6), DSU__BYTE(text, at + 7), DSU__BYTE(text, at + 8),	\
	DSU__BYTE(text, at + 9), DSU__BYTE(text, at + 10), DSU__BYTE(text, at + 11),	\
	DSU__BYTE(text, at + 12)
#define DSU__MIX_ASM(value) ".set .Ldsu_hash, (.Ldsu_hash * 0x01000193 + " value ") & 0xffffffff\n"

#define DSU__DEFINE_ENUM(it, ...)							\
	DSU__INLINE void dsu__describe_##it(void)					\
	{										\
		DSU__EACH_LABEL(DSU__DESCRIBE_LABEL, it, __VA_ARGS__)			\
	}
/* Of two labels with one value, the first is kept. */
#define DSU__DESCRIBE_LABEL(it, label)							\
	__asm__ __inline__ __volatile__(						\
		DSU__LOOSE_ENTRY(#it ".%n0.%n3.%n4.%n5", DSU__ENTRY_LABEL,			\
			".4byte %n0\n.asciz \"" #it "\"\n.4byte -(%n1), -(%n2)\n.asciz \"" #label "\"\n") \
		: : "n"(-dsu__code_##it), "n"((int32_t)(int64_t)(label)),		\
		    "n"((int32_t)((int64_t)(label) >> 32)), DSU__BITS_OPERAND(label, 0),	\
		    DSU__BITS_OPERAND(label, 22), DSU__BITS_OPERAND(label, 44));
/* A symbol's name can hold no minus sign. */
#define DSU__BITS_OPERAND(label, shift) "n"(-(int)((uint64_t)(label) >> shift & 0x3fffff))
/* clang-format on */

#endif
