/* SPDX-License-Identifier: MIT */
/* Private to <dsutrace/tracepoint.h>: sites of the soft DSU, which write to a core's buffer. */
#ifndef DSUTRACE_TRACEPOINT_BUFFERS_H
#define DSUTRACE_TRACEPOINT_BUFFERS_H

#pragma GCC system_header

#include <dsutrace/soft/port.h>
#include <dsutrace/tracepoint/describe.h>

#ifdef __cplusplus
extern "C" {
#endif

/* In the core's own memory, so that an event reads nothing of the host's. */
struct dsu__writer {
	uint32_t *cursor;
	/* Before this, any record without strings fits. NULL makes the next event take the slow way. */
	uint32_t *limit;
	uint32_t thread, idle;
};

extern struct dsu__writer dsu__writers[DSU_PORT_CORES];

/* Leaves this core's cursor where @size bytes fit. If not, the event is counted, and it gives 0. */
int dsu__make_room(uint32_t size);
/* The same for a record without strings, which is written in any case: if need be, to a bin. */
void dsu__make_fixed_room(void);

#ifdef __cplusplus
}
#endif

/* With a call that the compiler sees, a site would cost its function a stack frame even when off. */
#if defined(__riscv)
#define DSU__MAKE_FIXED_ROOM() \
	__asm__ __volatile__("call t0, dsu__make_room_keeping_registers" : : : "t0", "t1", "memory")
#elif defined(__thumb2__) && !defined(__ARM_FP)
#define DSU__MAKE_FIXED_ROOM()                                                         \
	__asm__ __volatile__(                                                          \
		"push {r0-r3, r12, lr}; bl dsu__make_fixed_room; pop {r0-r3, r12, lr}" \
		:                                                                      \
		:                                                                      \
		: "cc", "memory")
#else
#define DSU__MAKE_FIXED_ROOM() dsu__make_fixed_room()
#endif

/* The compiler does not fold an array's address into the loads: that is one instruction more. */
#if defined(__riscv) && __riscv_xlen == 32 && DSU_PORT_CORES > 1
#define DSU__WRITER()                                                                            \
	({                                                                                       \
		uintptr_t dsu__page;                                                             \
		__asm__(".option push; .option norelax; lui %0, %%hi(dsu__writers); .option pop" \
			: "=r"(dsu__page));                                                      \
		dsu__page + DSU_PORT_CORE() * sizeof(struct dsu__writer);                        \
	})
#define DSU__ACCESS(instruction, field)                                                           \
	".option push; .option norelax; " instruction " %0, %%lo(dsu__writers + " DSU__AT_##field \
		")(%1); .option pop"
#define DSU__AT_cursor "0"
#define DSU__AT_limit "4"
#define DSU__GET(writer, field)                               \
	({                                                    \
		uint32_t *dsu__got;                           \
		__asm__ __volatile__(DSU__ACCESS("lw", field) \
				     : "=r"(dsu__got)         \
				     : "r"(writer)            \
				     : "memory");             \
		dsu__got;                                     \
	})
#define DSU__SET_CURSOR(writer, value) \
	__asm__ __volatile__(DSU__ACCESS("sw", cursor) : : "r"(value), "r"(writer) : "memory")
#else
#define DSU__WRITER() (&dsu__writers[DSU_PORT_CORE()])
#define DSU__GET(writer, field) ((writer)->field)
#define DSU__SET_CURSOR(writer, value) ((writer)->cursor = (value))
#endif

/*
 * A tracepoint's flag is a word of initialised data that holds its records' tag. The site's byte is
 * the top one, whose top bit makes the tag present.
 */
#define DSU__FLAG_SYMBOL(provider, event) "dsu_flag." provider "." event

/* clang-format off */
#define DSU__FLAG_ASM(provider, event, group)							\
	".section .data.dsu_flags, \"awG\", %%progbits, " group ", comdat\n"			\
	".balign 4\n"										\
	".globl " DSU__FLAG_SYMBOL(provider, event) "\n"					\
	DSU__FLAG_SYMBOL(provider, event) ": .4byte " DSU__ID_SYMBOL(provider, event) " + %c[size]\n"

#define DSU__DEFINE(key, provider, event, fields)						\
	extern volatile int32_t dsu__flag_##key __asm__(DSU__FLAG_SYMBOL(provider, event))	\
		__attribute__((visibility("hidden")));

/* The body is left in line: the way back from elsewhere would be one instruction more. */
#define DSU__SITE(key, provider, event, ...)							\
	do {											\
		int32_t dsu__flag = dsu__flag_##key;						\
		if (__builtin_expect_with_probability(dsu__flag < 0, 1, 0.5)) {			\
			__asm__ __volatile__(".Ldsu_site%=:\n" DSU__SITE_ENTRY(provider, event,	\
				DSU__FLAG_SYMBOL(provider, event) " + 3", "0", "0x80") : :);	\
			__VA_ARGS__								\
		}										\
	} while (0)

#define DSU__TAG dsu__flag

#define DSU__EMIT(key, provider, event, fields)							\
	enum { dsu__fixed = 0 DSU__EACH(DSU__FIXED_SIZE, DSU__NOTHING, fields),		\
	       dsu__strings = 0 DSU__EACH(DSU__IS_STRING, DSU__NOTHING, fields) };		\
	uint32_t dsu__size = dsu__fixed, *dsu__record;						\
	uintptr_t dsu__saved;									\
	char *dsu__at __attribute__((unused));							\
	__asm__ __volatile__(									\
		DSU__DESCRIBE_ASM(provider, event, DSU__GROUP(provider, event, fields), fields,	\
			DSU__FLAG_ASM(provider, event, DSU__GROUP(provider, event, fields)))	\
		: : DSU__EACH(DSU__TYPE_OPERAND, DSU__NOTHING, fields) [size] "n"(dsu__fixed));	\
	DSU__EACH(DSU__MEASURE, DSU__NOTHING, fields)						\
	dsu__saved = DSU_PORT_INTERRUPTS_OFF();							\
	__typeof__(DSU__WRITER()) dsu__writer = DSU__WRITER();					\
	dsu__record = DSU__GET(dsu__writer, cursor);						\
	if (dsu__strings) {									\
		if (!dsu__make_room(8 + dsu__size)) {						\
			DSU_PORT_INTERRUPTS_RESTORE(dsu__saved);				\
			return;									\
		}										\
		dsu__record = DSU__GET(dsu__writer, cursor);					\
	} else if (__builtin_expect(dsu__record >= DSU__GET(dsu__writer, limit), 0)) {		\
		DSU__MAKE_FIXED_ROOM();								\
		dsu__record = DSU__GET(dsu__writer, cursor);					\
	}											\
	dsu__record[1] = dsu__counter();							\
	dsu__at = (char *)__builtin_assume_aligned(dsu__record + 2, 4);			\
	DSU__EACH(DSU__PUT, DSU__NOTHING, fields)						\
	DSU__SET_CURSOR(dsu__writer, dsu__commit(dsu__record, (uint32_t)dsu__tag + (dsu__size - dsu__fixed), \
						 dsu__size));					\
	DSU_PORT_INTERRUPTS_RESTORE(dsu__saved);
/* clang-format on */

/* The tag goes last: it tells the host that the record is whole. Gives the place of the next. */
DSU__INLINE uint32_t *dsu__commit(uint32_t *dsu__record, uint32_t dsu__tag, uint32_t dsu__size)
{
	uint32_t dsu__words = 2 + (dsu__size + 3) / 4;

	dsu__record[dsu__words] = 0;
	dsu__publish(dsu__record + 1, 4 * dsu__words);
	*(volatile uint32_t *)dsu__record = dsu__tag;
	DSU_PORT_WRITE_BACK(dsu__record, 4);
	return dsu__record + dsu__words;
}

#define DSU__FIXED_SIZE(after, kind, format, type, name) +(DSU__TEXT_##kind ? 1 : sizeof(type))
#define DSU__IS_STRING(after, kind, format, type, name) +DSU__TEXT_##kind
#define DSU__TEXT_INTEGER 0
#define DSU__TEXT_FLOAT 0
#define DSU__TEXT_STRING 1

#define DSU__CUT_MARK "\xe2\x80\xa6"

#define DSU__MEASURE(after, kind, format, type, name) \
	DSU__MEASURE_##kind(DSU__VALUE(name), dsu__length##after)
#define DSU__MEASURE_INTEGER(value, length)
#define DSU__MEASURE_FLOAT(value, length)
/* At the limit up to three more bytes continue a UTF-8 character; then comes the mark. */
#define DSU__MEASURE_STRING(value, length)                                            \
	uint32_t length = 0, length##_mark = 0;                                       \
	if (!value)                                                                   \
		value = (__typeof__(value))"(null)";                                  \
	while (length < DSU_MAX_STRING && value[length])                              \
		length++;                                                             \
	if (__builtin_expect(length == DSU_MAX_STRING, 0)) {                          \
		while ((value[length] & 0xc0) == 0x80 && length < DSU_MAX_STRING + 3) \
			length++;                                                     \
		length##_mark = value[length] ? sizeof(DSU__CUT_MARK) - 1 : 0;        \
	}                                                                             \
	dsu__size += length + length##_mark;

#define DSU__PUT(after, kind, format, type, name) \
	DSU__PUT_##kind(type, DSU__VALUE(name), dsu__length##after)
#define DSU__PUT_INTEGER(type, value, length) DSU__PUT_BYTES(value)
#define DSU__PUT_FLOAT(type, value, length) DSU__PUT_BYTES(value)
/* Without optimisation __builtin_memcpy() may be a call, and there may be no C library. */
#define DSU__PUT_BYTES(value)                                           \
	{                                                               \
		struct __attribute__((packed, may_alias)) dsu__packed { \
			__typeof__(((void)0, value)) dsu__value;        \
		};                                                      \
		((struct dsu__packed *)dsu__at)->dsu__value = value;    \
		dsu__at += sizeof(value);                               \
	}
/* A string that changes meanwhile keeps its length. */
#define DSU__PUT_STRING(type, value, length)                            \
	for (uint32_t dsu__i = 0; dsu__i < length; dsu__i++)            \
		*dsu__at++ = value[dsu__i] ? (char)value[dsu__i] : '?'; \
	if (__builtin_expect(length##_mark > 0, 0)) {                   \
		*dsu__at++ = DSU__CUT_MARK[0];                          \
		*dsu__at++ = DSU__CUT_MARK[1];                          \
		*dsu__at++ = DSU__CUT_MARK[2];                          \
	}                                                               \
	*dsu__at++ = 0;

#define DSU__SET_THREAD(id)                                                    \
	do {                                                                   \
		struct dsu__writer *dsu__own = &dsu__writers[DSU_PORT_CORE()]; \
                                                                               \
		dsu__own->thread = (id);                                       \
		dsu__own->idle = 0;                                            \
		dsu__own->limit = 0;                                           \
	} while (0)

#define DSU__IS_IDLE() (dsu__writers[DSU_PORT_CORE()].idle != 0)
#define DSU__SET_IDLE(value) (*(volatile uint32_t *)&dsu__writers[DSU_PORT_CORE()].idle = (value))

#endif
