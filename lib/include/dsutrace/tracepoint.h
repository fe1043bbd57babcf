/* SPDX-License-Identifier: MIT */
/**
 * DOC: libdsutrace-ust - Tracepoints for Linux programs and for firmware.
 *
 * In a Linux program they are tracepoints of LTTng-UST. Firmware needs no library: the header is
 * freestanding, and takes C11 or C++11 with GNU extensions.
 *
 *	DSU_DECLARE_TRACEPOINT(app, work__in, (DSU_DEC_FIELD(int, item),
 *					       DSU_STRING_FIELD(const char *, label)))
 *	...
 *	dsu_tracepoint(app, work__in, item, "first");
 *
 * dsu_log(), dsu_counter() and DSU_SCOPE() need no declaration.
 *
 * Define DSU_PORT for the soft DSU of <dsutrace/soft.h>, or DSU_TRACE_DISABLE to compile every
 * site out. Names that begin with dsu__ or DSU__ are private.
 */
#ifndef DSUTRACE_TRACEPOINT_H
#define DSUTRACE_TRACEPOINT_H

/* Keeps -Wpedantic quiet about the extensions that the macros are made of. */
#pragma GCC system_header

#define DSU_MAX_FIELDS 10
/*
 * Firmware records this many bytes of a string, and the rest of the UTF-8 character that they end
 * in. If there is more, an ellipsis (U+2026) stands for it.
 */
#define DSU_MAX_STRING 255
/* So many bytes of an array are recorded. If there are more, the event says that it was cut. */
#define DSU_MAX_ARRAY 256
/* The bytes of the format of a dsu_log(). */
#define DSU_MAX_FORMAT 255

/* An integer of 1 to 8 bytes, an enum, a bool or a pointer, shown in decimal or in hex. */
#define DSU_DEC_FIELD(type, name) (INTEGER, DSU__FORMAT_DEC, type, name)
#define DSU_HEX_FIELD(type, name) (INTEGER, DSU__FORMAT_HEX, type, name)
/* A float or a double. */
#define DSU_FLOAT_FIELD(type, name) (FLOAT, DSU__FORMAT_FLOAT, type, name)
/* A pointer to characters. NULL is recorded as "(null)". */
#define DSU_STRING_FIELD(type, name) (STRING, DSU__FORMAT_STRING, type, name)
/* A value of the enumeration of a DSU_DECLARE_ENUM(), shown with its label. */
#define DSU_ENUM_FIELD(enumeration, name) (DSU_ENUM, DSU__FORMAT_DEC, dsu__enum_##enumeration, name)
/* Two arguments: a pointer to integers, pointers, floats or doubles, and their number. */
#define DSU_ARRAY_FIELD(type, name) (DSU_ARRAY, DSU__FORMAT_DEC, type, name)
/* Two arguments: a pointer to anything, and a number of bytes, which are shown in hex. */
#define DSU_BYTES_FIELD(name) (DSU_ARRAY, DSU__FORMAT_HEX, uint8_t, name)

#include <dsutrace/tracepoint/fields.h>
#include <dsutrace/tracepoint/enums.h>
#include <dsutrace/tracepoint/undeclared.h>

#if defined(DSU_TRACE_DISABLE)
#include <dsutrace/tracepoint/none.h>
#elif defined(DSU_PORT)
#include <dsutrace/tracepoint/buffers.h>
#elif defined(__linux__)
#include <dsutrace/tracepoint/ust.h>
#elif defined(__riscv) && __riscv_xlen == 32
#include <dsutrace/tracepoint/fifo.h>
#else
#error "no tracepoints for this target: build with dsu-cc, or define DSU_PORT or DSU_TRACE_DISABLE"
#endif

/* What a site has learnt from its flag, if it has one. */
#ifndef DSU__TAG
#define DSU__TAG 0
#endif

/* Only the soft DSU can be asked. */
#ifndef DSU__IS_IDLE
#define DSU__IS_IDLE() 0
#endif
#ifndef DSU__SET_IDLE
#define DSU__SET_IDLE(idle) ((void)0)
#endif

/**
 * DSU_DECLARE_TRACEPOINT() - Declare provider:event, at file scope.
 * @provider: the name before the colon, an identifier
 * @event: the name after it
 * @fields: a list in parentheses of up to DSU_MAX_FIELDS fields, which may be empty
 *
 * A field is DSU_DEC_FIELD(type, name) or DSU_HEX_FIELD(type, name) for an integer, an enum, a
 * bool or a pointer; DSU_FLOAT_FIELD(type, name) for a float or a double;
 * DSU_STRING_FIELD(type, name) for a pointer to characters; or DSU_ENUM_FIELD(enumeration, name) for
 * what DSU_DECLARE_ENUM() has declared.
 *
 * DSU_ARRAY_FIELD(type, name) and DSU_BYTES_FIELD(name) take two arguments each: a pointer, and the
 * number of elements or of bytes. The first DSU_MAX_ARRAY bytes are recorded, and a mark if there
 * are more. A NULL pointer or a negative number gives no elements, and the mark.
 */
#define DSU_DECLARE_TRACEPOINT(provider, event, fields)                               \
	DSU__EACH(DSU__CHECK, DSU__NOTHING, fields)                                   \
	DSU__OURS(DSU__DEFINE(provider##_0_##event, #provider, #event, fields))       \
	DSU__INLINE void dsu__emit_##provider##_0_##event(DSU__PARAMETERS(fields))    \
	{                                                                             \
		DSU__OURS(DSU__EMIT(provider##_0_##event, #provider, #event, fields)) \
	}

/**
 * DSU_DECLARE_ENUM() - Declare the labels of an enumeration, at file scope.
 * @enumeration: an identifier for DSU_ENUM_FIELD(), as a rule the enum's own name
 * @...: up to 256 enumerators; those of an enum class with their scope
 *
 * In firmware the labels lie only in the catalogue. A value without a label is shown as a number.
 */
#define DSU_DECLARE_ENUM(enumeration, ...) DSU__DECLARE_ENUM(dsu__enum_##enumeration, __VA_ARGS__)

/* clang-format off */
#if defined(DSU_TRACE_DISABLE) || (defined(__linux__) && !defined(DSU_PORT))
#define DSU_DECLARE_MEANING(provider, event, text)
#else
/**
 * DSU_DECLARE_MEANING() - Tell the readers what provider:event means, at file scope.
 * @provider: as in DSU_DECLARE_TRACEPOINT()
 * @event: as in DSU_DECLARE_TRACEPOINT()
 * @text: one string literal: a role, and then slot=field for each of the role's slots whose field
 *   has another name
 *
 * The text lies only in the catalogue, so it takes none of the target's memory. A Linux program has
 * no catalogue to put it in.
 */
#define DSU_DECLARE_MEANING(provider, event, text)					\
	__asm__(".pushsection " DSU__SECTION_TRACEPOINTS ", \"\", %progbits\n"		\
		"1: .2byte 2f - 1b, " DSU__QUOTE(DSU__ENTRY_MEANING) "\n"		\
		".asciz \"" #provider ":" #event "\", " DSU__QUOTE(text) "\n"		\
		"2: .popsection");
#endif
/* clang-format on */

/**
 * dsu_tracepoint() - Record provider:event if this site is on.
 * @provider: as in DSU_DECLARE_TRACEPOINT()
 * @event: as in DSU_DECLARE_TRACEPOINT()
 * @...: a value for each field, evaluated only if the site is on
 */
#define dsu_tracepoint(provider, event, ...)                                                       \
	DSU__IGNORE(, ##__VA_ARGS__)                                                               \
	DSU__SITE(provider##_0_##event, #provider, #event,                                         \
		  DSU__STRICTLY(DSU__OUR(dsu__emit_##provider##_0_##event)(DSU__TAG __VA_OPT__(, ) \
										   __VA_ARGS__);))

/**
 * dsu_log() - Record provider:log if this site is on. The reader formats it as printf() would.
 * @provider: the name before the colon, an identifier
 * @format: a string literal of up to DSU_MAX_FORMAT bytes, which firmware does not load
 * @...: up to DSU_MAX_FIELDS values, evaluated only if the site is on
 *
 * The format may have the conversions d, i, o, u, x, X, b, c, s, p, e, f, g and a, with flags, widths,
 * precisions and lengths other than L. A string is copied, and read no further than its precision.
 * A value with a comma outside parentheses, as between a template's arguments, needs parentheses around it.
 */
#define dsu_log(provider, format, ...) \
	DSU__IGNORE(, ##__VA_ARGS__) DSU__LOG(#provider, format, __VA_ARGS__)

/**
 * dsu_counter() - Record provider:event with the one field "value", if this site is on.
 * @provider: the name before the colon, an identifier
 * @event: the name after it
 * @...: the value: an integer, a float or a double, evaluated only if the site is on
 */
#define dsu_counter(provider, event, ...) DSU__COUNTER(#provider, #event, __VA_ARGS__)

/* clang-format off */
#ifdef DSU_TRACE_DISABLE
#define DSU_SCOPE(provider, event) DSU__ASSERT(1, "")
#else
/**
 * DSU_SCOPE() - Record the span provider:event, from here to the end of the block.
 * @provider: the name before the colon, an identifier
 * @event: the name after it
 *
 * It is a declaration. It records provider:event__in if this site is on, and then provider:event__out
 * on every way out of the block but longjmp() and the end of the thread. In C, an exception passes
 * unseen unless the file is compiled with -fexceptions.
 */
#define DSU_SCOPE(provider, event) DSU__OURS(DSU__BEGIN_SCOPE(#provider, #event, __COUNTER__))
#endif
/* clang-format on */

#endif
