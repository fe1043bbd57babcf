/* SPDX-License-Identifier: MIT */
/*
 * Private to dsutrace: the numbers of the catalogue format, which the tracepoint macros write and
 * the host reads. They are plain literals, because the assembler sees them too.
 */
#ifndef DSUTRACE_TRACEPOINT_CATALOG_H
#define DSUTRACE_TRACEPOINT_CATALOG_H

#define DSU__SECTION_TRACEPOINTS ".dsu.tracepoints"
#define DSU__SECTION_SITES ".dsu.sites"
#define DSU__SECTION_IDS ".dsu.ids"

/* As a tracepoint, for a host process: it has no sites, and its event may be called anything. */
#define DSU__ENTRY_PROBE 16
#define DSU__ENTRY_TRACEPOINT 1
#define DSU__ENTRY_SITE 2
#define DSU__ENTRY_IMAGE 3
#define DSU__ENTRY_FUNCTION 4
#define DSU__ENTRY_LINES 5
#define DSU__ENTRY_DEPENDENCY 6
#define DSU__ENTRY_KIT 7
#define DSU__ENTRY_MARKER 8
#define DSU__ENTRY_MEANING 9
#define DSU__ENTRY_LABEL 10
#define DSU__ENTRY_FORMAT 11

/* One of these may follow the fields of a tracepoint. A log's key follows the first. */
#define DSU__TRAILER_LOG 1
#define DSU__TRAILER_COUNTER 2

/* The format of a log comes in pieces of so many bytes. */
#define DSU__FORMAT_PIECE 26

/* A tracepoint's id is the number of its slot in DSU__SECTION_IDS. */
#define DSU__ID_SLOT 4096
/* On a board, the ids from here on are those of functions. */
#define DSU__BOARD_TRACEPOINTS_MAX 4096

/* See struct dsu__soft_marker. */
#define DSU__MARKER_MAGIC 0x4d500000
#define DSU__MARKER_BYTES_MAX 0x20000

/*
 * The soft DSU defines this, and so does firmware that was compiled without a port, so that the two
 * cannot be linked. With LTO both may be in one file, and then it is the assembler that refuses.
 */
#define DSU__PORT_CLASH "dsutrace.compile_every_file_that_traces_with_DSU_PORT"
/* clang-format off */
#define DSU__CLASH_ASM									\
	".ifndef .Ldsu_no_port\n"							\
	".pushsection .dsu.no_port, \"G\", \"progbits\", dsu_no_port, comdat\n"		\
	".globl " DSU__PORT_CLASH "\n.hidden " DSU__PORT_CLASH "\n"			\
	".Ldsu_no_port: " DSU__PORT_CLASH ": .byte 0\n"					\
	".popsection\n.endif\n"
/* clang-format on */

/* With -finstrument-functions, each so many bytes of code have a flag with these values. */
#define DSU__FUNCTION_STEP 16
#define DSU__FUNCTION_OFF 0x46
#define DSU__FUNCTION_ON 0xc6

#define DSU__TYPE_SIZE_MASK 0x0f
#define DSU__TYPE_SIGNED 0x10
#define DSU__TYPE_FORMAT_SHIFT 5
#define DSU__FORMAT_DEC 0
#define DSU__FORMAT_HEX 1
#define DSU__FORMAT_FLOAT 2
#define DSU__FORMAT_STRING 3
/* In an entry, one of these may come before a field's type. */
#define DSU__PREFIX_ARRAY 0x80
#define DSU__PREFIX_ENUM 0xa0

/* The macros and libdsutrace-ust keep more in the bits above that byte. */
#define DSU__TYPE_ARRAY 0x100
#define DSU__TYPE_ENUM 0x200
#define DSU__TYPE_BOUNDED 0x400 /* a string that need not end in a NUL */
#define DSU__TYPE_COUNTER 0x800 /* the value of a dsu_counter() */
#define DSU__TYPE_KEY_SHIFT 12 /* of the hash of an enumeration's labels */

/* An array begins with the number of its elements, and with this bit if there were more. */
#define DSU__ARRAY_HEAD 2
#define DSU__ARRAY_CUT 0x8000

#endif
