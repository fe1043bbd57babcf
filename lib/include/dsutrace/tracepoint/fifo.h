/* SPDX-License-Identifier: MIT */
/* Private to <dsutrace/tracepoint.h>: sites for RV32 cores that have a DSU. */
#ifndef DSUTRACE_TRACEPOINT_FIFO_H
#define DSUTRACE_TRACEPOINT_FIFO_H

#pragma GCC system_header

#include <dsutrace/tracepoint/describe.h>
#include <dsutrace/tracepoint/window.h>

/* clang-format off */

/*
 * A site is "lui x0", which does nothing, with a jump's offset as its immediate. Another value in
 * its first byte makes it "jal x0".
 */
#define DSU__OPCODE_LUI "0x37"
#define DSU__OPCODE_JAL "0x6f"

#define DSU__SITE_ASM(entries, provider, event, operands, off, on, target)		\
	__asm__ __inline__ goto(							\
		".Ldsu_site%=: .insn j " off ", x0, %l[" #target "]\n"			\
		entries(provider, event, ".Ldsu_site%=", off, on) : : DSU__UNWRAP operands : : target)

#if defined(__OPTIMIZE__) && !defined(__OPTIMIZE_SIZE__)
#define DSU__SITE_WITH(entries, provider, event, operands, ...)				\
	do {										\
		__label__ dsu__on;							\
		DSU__SITE_ASM(entries, provider, event, operands, DSU__OPCODE_LUI,	\
			      DSU__OPCODE_JAL, dsu__on);				\
		if (0) {								\
dsu__on:		__attribute__((cold));						\
			{								\
				__VA_ARGS__						\
			}								\
		}									\
	} while (0)
#else
/* Here the compiler leaves the body in line, so it is the site that is off that jumps. */
#define DSU__SITE_WITH(entries, provider, event, operands, ...)				\
	do {										\
		__label__ dsu__off;							\
		DSU__SITE_ASM(entries, provider, event, operands, DSU__OPCODE_JAL,	\
			      DSU__OPCODE_LUI, dsu__off);				\
		{									\
			__VA_ARGS__							\
		}									\
dsu__off:	;									\
	} while (0)
#endif

#define DSU__SITE(key, provider, event, ...) DSU__SITE_WITH(DSU__SITE_ENTRY, provider, event, (), __VA_ARGS__)
#define DSU__OWN_SITE(provider, event, unique, first, fields, ...)			\
	DSU__SITE_WITH(DSU__SITE_ENTRY, provider, event DSU__OWN, (DSU__OWN_OPERANDS), __VA_ARGS__)

/* Without "norelax" the linker deletes the lui of id 0. */
#define DSU__RECORD(declaration, provider, event, fields, ...)				\
	uint32_t dsu__id;								\
	__asm__ __inline__ __volatile__(						\
		declaration								\
		DSU__CLASH_ASM								\
		".option push; .option norelax\n"					\
		"lui %[id], %%hi(" DSU__ID_SYMBOL(provider, event) ")\n"		\
		".option pop\n"								\
		"sw %[id], %[port](zero)"						\
		: [id] "=r"(dsu__id)							\
		: DSU__EACH(DSU__TYPE_OPERAND, DSU__NOTHING, fields)			\
		  [port] "n"(DSU__COUNT fields ? DSU__PORT_FIRST : DSU__PORT_ONLY)	\
		  __VA_OPT__(,) __VA_ARGS__);						\
	DSU__EACH(DSU__PUT, DSU__NOTHING, fields)

#define DSU__EMIT(key, provider, event, fields)						\
	DSU__RECORD(DSU__DESCRIBE_ASM(provider, event, DSU__GROUP(provider, event, fields), fields, ""), \
		    provider, event, fields, )
#define DSU__COUNTER_EMIT(provider, event, fields)						\
	DSU__RECORD(DSU__OWN_ASM(provider, event, fields, "", DSU__COUNTER_TRAILER), provider, \
		    event DSU__OWN, fields, DSU__OWN_OPERANDS)
#define DSU__LOG_EMIT(provider, text, fields)						\
	DSU__RECORD(DSU__OWN_ASM(provider, "log", fields, "", DSU__LOG_TRAILER), provider, \
		    "log" DSU__OWN, fields, DSU__OWN_OPERANDS)				\
	DSU__DESCRIBE_FORMAT((text))

#define DSU__OPEN_SCOPE(provider, event, unique)					\
	DSU__SITE_WITH(DSU__SCOPE_ENTRIES, provider, event, (DSU__OWN_OPERANDS),	\
		DSU__RECORD(DSU__SCOPE_ASM(provider, event, ""), provider, event "__in" DSU__OWN, (), \
			    DSU__OWN_OPERANDS)						\
		dsu__begun = dsu__id + DSU__ID_SLOT;					\
		if (!dsu__begun)							\
			__builtin_unreachable();)

/* clang-format on */

/* The width of the store tells the DSU how many bytes to take. */
#define DSU__STORE(instruction, port, value) \
	__asm__ __volatile__(instruction " %z0, %1(zero)" : : "rJ"(value), "n"(port))

#define DSU__STORE_BITS(port, size, bits)                                   \
	if (size == 1) {                                                    \
		DSU__STORE("sb", port, (uint8_t)(bits));                    \
	} else if (size == 2) {                                             \
		DSU__STORE("sh", port, (uint16_t)(bits));                   \
	} else if (size == 4) {                                             \
		DSU__STORE("sw", port, (uint32_t)(bits));                   \
	} else {                                                            \
		DSU__STORE("sw", DSU__PORT_MIDDLE, (uint32_t)(bits));       \
		DSU__STORE("sw", port, (uint32_t)((uint64_t)(bits) >> 32)); \
	}

#define DSU__PUT(after, kind, format, type, name) \
	DSU__PUT_##kind((after ? DSU__PORT_MIDDLE : DSU__PORT_LAST), type, DSU__VALUE(name), name)
#define DSU__PUT_INTEGER(port, type, value, name) \
	DSU__STORE_BITS(port, sizeof(type), (DSU__INTEGER(DSU__SCALAR(type)))value)
#define DSU__PUT_FLOAT(port, type, value, name) \
	DSU__STORE_BITS(port, sizeof(type), DSU__BITS(value))
#define DSU__PUT_STRING(port, type, value, ...)   \
	dsu__put_characters((const char *)value); \
	DSU__STORE("sb", port, 0);
#define DSU__PUT_DSU_ENUM(port, type, value, name) \
	dsu__describe_##type();                    \
	DSU__STORE_BITS(port, DSU__SIZE_OF(type), (uint64_t)value)
#define DSU__PUT_DSU_ANY(port, type, value, name)                                            \
	if (DSU__SIZE_OF(type)) {                                                            \
		DSU__STORE_BITS(port, DSU__SIZE_OF(type), value)                             \
	} else {                                                                             \
		if (dsu__limit_##type == DSU__NO_LIMIT)                                      \
			dsu__put_characters((const char *)(uintptr_t)value);                 \
		else                                                                         \
			dsu__put_bounded((const char *)(uintptr_t)value, dsu__bound_##type); \
		DSU__STORE("sb", port, 0);                                                   \
	}

/* The last store ends the record, so each is held back until the next one is known to exist. */
#define DSU__PUT_DSU_ARRAY(port, type, value, name)                                              \
	{                                                                                        \
		enum {                                                                           \
			dsu__unit = sizeof(type) < 4 ? sizeof(type) : 4                          \
		};                                                                               \
		uint32_t dsu__head = DSU__ARRAY_HEAD_OF(type, name);                             \
		uintptr_t dsu__at = (uintptr_t)dsu__elements_##name;                             \
		uintptr_t dsu__end = dsu__at + dsu__head % DSU__ARRAY_CUT * sizeof(type);        \
                                                                                                 \
		if (dsu__at == dsu__end) {                                                       \
			DSU__STORE("sh", port, dsu__head);                                       \
		} else {                                                                         \
			DSU__STORE("sh", DSU__PORT_MIDDLE, dsu__head);                           \
			for (dsu__end -= dsu__unit; dsu__at != dsu__end; dsu__at += dsu__unit) { \
				DSU__STORE_BITS(DSU__PORT_MIDDLE, dsu__unit,                     \
						dsu__load(dsu__at, dsu__unit))                   \
			}                                                                        \
			DSU__STORE_BITS(port, dsu__unit, dsu__load(dsu__at, dsu__unit))          \
		}                                                                                \
	}

DSU__INLINE uint32_t dsu__load(uintptr_t dsu__at, uint32_t dsu__size)
{
	typedef const volatile uint16_t __attribute__((may_alias)) dsu__half;
	typedef const volatile uint32_t __attribute__((may_alias)) dsu__whole;

	if (dsu__size == 1)
		return *(const volatile uint8_t *)dsu__at;
	return dsu__size == 2 ? *(dsu__half *)dsu__at : *(dsu__whole *)dsu__at;
}

/*
 * In line, because a call would cost the enclosing function a stack frame even when it is off. In
 * assembly, because the compiler lets the rare ending of a long string slow the loop down.
 */
DSU__INLINE void dsu__put_characters(const char *dsu__text)
{
	uint32_t dsu__end, dsu__byte;

	if (!dsu__text)
		dsu__text = "(null)";
	/* clang-format off */
	__asm__ __volatile__(
		"addi %[end], %[at], %[limit]\n"
		"1: lb %[byte], 0(%[at]); beqz %[byte], 4f; addi %[at], %[at], 1\n"
		"sb %[byte], %[port](zero); bne %[at], %[end], 1b\n"
		/* Up to three bytes from -128 to -65 continue a UTF-8 character. */
		"addi %[end], %[end], 3\n"
		"2: lb %[byte], 0(%[at]); beqz %[byte], 4f; beq %[at], %[end], 3f\n"
		"addi %[byte], %[byte], 64; bgez %[byte], 3f; addi %[byte], %[byte], -64\n"
		"addi %[at], %[at], 1; sb %[byte], %[port](zero); j 2b\n"
		/* The mark is e2 80 a6. */
		"3: li %[byte], 0x80e2; sh %[byte], %[port](zero)\n"
		"li %[byte], 0xa6; sb %[byte], %[port](zero)\n"
		"4:"
		: [at] "+r"(dsu__text), [end] "=&r"(dsu__end), [byte] "=&r"(dsu__byte)
		: [limit] "n"(DSU_MAX_STRING), [port] "n"(DSU__PORT_MIDDLE)
		: "memory");
	/* clang-format on */
}

/* It reads no more than @bound bytes. */
DSU__INLINE void dsu__put_bounded(const char *dsu__text, uint32_t dsu__bound)
{
	if (dsu__bound >= DSU__STRING_REACH || !dsu__text) {
		dsu__put_characters(dsu__text);
		return;
	}
	for (; dsu__bound; dsu__bound--) {
		char dsu__byte = *(const volatile char *)dsu__text++;

		if (!dsu__byte)
			break;
		DSU__STORE("sb", DSU__PORT_MIDDLE, dsu__byte);
	}
}

/* This is the id of the end. */
typedef uint32_t dsu__scope;
#define DSU__NO_SCOPE 0

DSU__INLINE void dsu__end_scope(const dsu__scope *dsu__begun)
{
	if (__builtin_expect(*dsu__begun != 0, 0))
		DSU__STORE("sw", DSU__PORT_ONLY, *dsu__begun);
}

#define DSU__DEFINE(key, provider, event, fields)
#define DSU__SET_THREAD(thread) DSU__STORE("sw", DSU__PORT_THREAD, (uint32_t)(thread))
#define DSU__SET_IDLE(idle)                                          \
	do {                                                         \
		__asm__ __inline__ __volatile__(DSU__CLASH_ASM : :); \
		DSU__STORE("sw", DSU__PORT_IDLE, idle);              \
	} while (0)

#endif
