/* SPDX-License-Identifier: MIT */
/* Private to <dsutrace/tracepoint.h>: sites of the soft DSU, which write to a core's buffer. */
#ifndef DSUTRACE_TRACEPOINT_BUFFERS_H
#define DSUTRACE_TRACEPOINT_BUFFERS_H

#pragma GCC system_header

#include <dsutrace/soft/dsu_port_defaults.h>
#include <dsutrace/soft/layout.h>
#include <dsutrace/tracepoint/flags.h>

#ifdef __cplusplus
extern "C" {
#endif

/* All stores to the shared memory are volatile, so that the compiler joins none into an unaligned one. */
typedef volatile uint32_t __attribute__((may_alias)) dsu__word;

/* In the core's own memory, so that an event reads nothing of the host's. */
struct dsu__writer {
	dsu__word *cursor;
	/* Before this, any record without strings fits. NULL makes the next event take the slow way. */
	dsu__word *limit;
	/* The end of the latest record of a thread. */
	dsu__word *switched;
	uint32_t thread, idle;

	/* The rest is for dsu_soft.c alone. */
	volatile struct dsu__soft_core *shared;
	dsu__word *buffers;
	/* These are of the open buffer, and @end is NULL if there is none. */
	dsu__word *end, *counted;
	uint32_t opened, dropped, events;
	uint32_t offset; /* to core 0's counter */
	union {
		/* After a wait in vain, @given_up is odd, and tells how many buffers had been released. */
		struct {
			uint32_t stalled, given_up;
		} waits;
		/* These are the frames sent, whether one is under way, and when the last one left. */
		struct {
			uint32_t sent, sending, sent_at;
		} frames;
	};
} __attribute__((aligned(DSU_PORT_CORES > 1 ? 64 : 8)));

/* These are the table of threads, and that of objects and interrupts. */
struct dsu__name_table {
	uint32_t lost[2];
#ifdef DSU_PORT_SEND
	/* The hooks set these when they first keep something. */
	volatile struct dsu__soft_name *tables[2];
	volatile int32_t *flags[DSU__KEPT_HOOKS];
	void (*repeat)(void);
	/* The round goes on at the slot @next, and has @sent so many. */
	uint32_t hooks_on, next, repeated_at;
	int32_t sent;
#else
	/* Each core has so many slots: first its threads', and then the others. */
	volatile struct dsu__soft_name *slots;
	uint32_t each;
#endif
};

#pragma GCC visibility push(hidden)

extern struct dsu__writer dsu__writers[DSU_PORT_CORES];
extern struct dsu__name_table dsu__names;
/* It lies among the flags, which a thread must be able to reach anyway. */
extern uint32_t dsu__unprivileged;

/*
 * Leaves this core's cursor where @size bytes fit. If not, the event is counted, and it gives 0.
 * It may restore the interrupts to @saved for a while, so the caller may be on another core after it.
 */
int dsu__make_room(uintptr_t saved, uint32_t size);
/* The same for a record without strings, which is written in any case: if need be, to a bin. */
void dsu__make_fixed_room(uintptr_t saved);

/* See DSU__STRING_WORDS(). */
uint32_t dsu__measure(const volatile void *text);
/* Gives the end of what it wrote. */
dsu__word *dsu__copy(dsu__word *to, const volatile void *text, uint32_t measure);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

/*
 * With a call that the compiler sees, a site would cost its function a stack frame even when off. A
 * core with floating-point or vector registers has too many to save, and does make that call.
 */
#if defined(__riscv) && !defined(__riscv_flen) && !defined(__riscv_vector)
#define DSU__MAKE_FIXED_ROOM(saved)                                                 \
	__asm__ __volatile__("mv t2, %0; call t0, dsu__make_room_keeping_registers" \
			     :                                                      \
			     : "r"(saved)                                           \
			     : "t0", "t1", "t2", "memory")
#elif defined(__thumb2__) && !defined(__ARM_FP) && !defined(__ARM_FEATURE_MVE)
#define DSU__MAKE_FIXED_ROOM(saved)                                                   \
	__asm__ __volatile__("push {r0, r12, lr}; mov r0, %0;"                        \
			     "bl dsu__make_room_keeping_registers; pop {r0, r12, lr}" \
			     :                                                        \
			     : "r"(saved)                                             \
			     : "cc", "memory")
#else
#define DSU__MAKE_FIXED_ROOM(saved) dsu__make_fixed_room(saved)
#endif

/* The compiler does not fold an array's address into the loads: that is one instruction more. */
#if defined(__riscv) && __riscv_xlen == 32 && DSU_PORT_CORES > 1
typedef uintptr_t dsu__writer_handle;
#define DSU__WRITER()                                                                            \
	__extension__({                                                                          \
		uintptr_t dsu__page;                                                             \
		__asm__(".option push; .option norelax; lui %0, %%hi(dsu__writers); .option pop" \
			: "=r"(dsu__page));                                                      \
		dsu__page + DSU_PORT_CORE() * sizeof(struct dsu__writer);                        \
	})
#define DSU__ACCESS(instruction)                      \
	".option push; .option norelax; " instruction \
	" %z0, %%lo(dsu__writers + %2)(%1); .option pop"
#define DSU__GET(writer, field)                                                           \
	__extension__({                                                                   \
		__typeof__(dsu__writers[0].field) dsu__got;                               \
		__asm__ __volatile__(DSU__ACCESS("lw")                                    \
				     : "=r"(dsu__got)                                     \
				     : "r"(writer),                                       \
				       "n"(__builtin_offsetof(struct dsu__writer, field)) \
				     : "memory");                                         \
		dsu__got;                                                                 \
	})
#define DSU__SET(writer, field, value)                                            \
	__asm__ __volatile__(DSU__ACCESS("sw")                                    \
			     :                                                    \
			     : "rJ"(value), "r"(writer),                          \
			       "n"(__builtin_offsetof(struct dsu__writer, field)) \
			     : "memory")
#else
typedef struct dsu__writer *dsu__writer_handle;
#define DSU__WRITER() (&dsu__writers[DSU_PORT_CORE()])
#define DSU__GET(writer, field) ((writer)->field)
#define DSU__SET(writer, field, value) ((writer)->field = (value))
#endif

/* A thread that cannot mask interrupts would write into the midst of a handler's record. */
#define DSU__MAY_WRITE(saved) __builtin_expect(!DSU__IS_UNPRIVILEGED(saved), 1)

DSU__INLINE void dsu__count_unprivileged(void)
{
#ifdef __ARM_FEATURE_LDREX
	__atomic_fetch_add(&dsu__unprivileged, 1, __ATOMIC_RELAXED);
#else
	dsu__unprivileged++;
#endif
}

/* A record while it is written, with interrupts masked. */
struct dsu__draft {
	dsu__writer_handle writer;
	dsu__word *record;
	uintptr_t saved;
};

/*
 * Masks interrupts, and finds room for @head words, and for @more of strings if it has @strings.
 * Gives 0 if the event is lost. The caller restores the interrupts in any case.
 */
DSU__INLINE int dsu__begin(struct dsu__draft *dsu__draft, uint32_t dsu__head, int dsu__strings,
			   uint32_t dsu__more)
{
	dsu__draft->saved = DSU_PORT_INTERRUPTS_OFF();
	dsu__draft->writer = DSU__WRITER();
	if (!DSU__MAY_WRITE(dsu__draft->saved)) {
		dsu__count_unprivileged();
		return 0;
	}
	dsu__draft->record = DSU__GET(dsu__draft->writer, cursor);
	if (__builtin_expect((uintptr_t)dsu__draft->record + 4 * dsu__more >=
				     (uintptr_t)DSU__GET(dsu__draft->writer, limit),
			     0)) {
		if (!dsu__strings)
			DSU__MAKE_FIXED_ROOM(dsu__draft->saved);
		else if (!dsu__make_room(dsu__draft->saved, 4 * (dsu__head + dsu__more)))
			return 0;
		dsu__draft->writer = DSU__WRITER();
		dsu__draft->record = DSU__GET(dsu__draft->writer, cursor);
	}
	dsu__draft->record[1] = dsu__counter();
	return 1;
}

/* The tag goes last: it tells the host that the record is whole. Gives the place of the next. */
DSU__INLINE dsu__word *dsu__commit(dsu__word *dsu__record, uint32_t dsu__tag, uint32_t dsu__words)
{
	dsu__record[dsu__words] = 0;
	dsu__publish(dsu__record + 1, 4 * dsu__words);
	*dsu__record = dsu__tag;
	DSU_PORT_WRITE_BACK(dsu__record, 4);
	return dsu__record + dsu__words;
}

/* Store @size bytes of a field with the widest stores that its place allows. */
DSU__INLINE void dsu__put(dsu__word *dsu__record, uint32_t dsu__at, uint32_t dsu__size,
			  uint32_t dsu__bits)
{
	typedef volatile uint16_t __attribute__((may_alias)) dsu__half;
	volatile uint8_t *dsu__byte = (volatile uint8_t *)dsu__record + dsu__at;

	if (dsu__size == 4 && dsu__at % 4 == 0) {
		dsu__record[dsu__at / 4] = dsu__bits;
		return;
	}
	if (dsu__at % 2) {
		*dsu__byte++ = (uint8_t)dsu__bits;
		dsu__bits >>= 8;
		dsu__size--;
	}
	if (dsu__size >= 2)
		*(dsu__half *)(uintptr_t)dsu__byte = (uint16_t)dsu__bits;
	if (dsu__size == 4)
		*(dsu__half *)(uintptr_t)(dsu__byte + 2) = (uint16_t)(dsu__bits >> 16);
	if (dsu__size % 2)
		dsu__byte[dsu__size - 1] = (uint8_t)(dsu__bits >> 8 * (dsu__size - 1));
}

/* clang-format off */
#define DSU__DEFINE(key, provider, event, fields)						\
	extern volatile int32_t dsu__flag_##key __asm__(DSU__FLAG_SYMBOL(provider, event))	\
		__attribute__((visibility("hidden")));						\
	DSU__INLINE void dsu__describe_##key(void)						\
	{											\
		__asm__ __inline__ __volatile__(						\
			DSU__DESCRIBE_ASM(provider, event, DSU__GROUP(provider, event, fields), fields, \
				DSU__FLAG_ASM(provider, event, "", DSU__GROUP(provider, event, fields),	\
					      fields, ""))					\
			: : DSU__FLAG_OPERANDS(fields));					\
	}
#define DSU__FLAG_OPERANDS(fields)								\
	DSU__EACH(DSU__TYPE_OPERAND, DSU__NOTHING, fields)					\
	[size] "n"(0 DSU__EACH(DSU__FIXED_SIZE, DSU__NOTHING, fields))

/* The body is left in line: the way back from elsewhere would be one instruction more. */
#define DSU__IF_SET(flag, entries, operands, ...)						\
	int32_t dsu__flag = flag;								\
	if (__builtin_expect_with_probability(dsu__flag < 0, 1, 0.5)) {				\
		__asm__ __volatile__(".Ldsu_site%=:\n" entries : : DSU__UNWRAP operands);	\
		{										\
			__VA_ARGS__								\
		}										\
	}
#define DSU__ENTRIES_OF(entries, provider, event, flag_event)					\
	entries(provider, event, DSU__FLAG_SYMBOL(provider, flag_event) " + 3", "0", "0x80")
#define DSU__IF_ON(key, provider, event, ...)							\
	DSU__IF_SET(dsu__flag_##key, DSU__ENTRIES_OF(DSU__SITE_ENTRY, provider, event, event), (), __VA_ARGS__)

#define DSU__SITE(...) do { DSU__IF_ON(__VA_ARGS__) } while (0)
#define DSU__OWN_SITE(provider, event, unique, first, fields, ...)				\
	do {											\
		DSU__IF_SET(DSU__OWN_FLAG(provider, event, unique),				\
			    DSU__ENTRIES_OF(DSU__SITE_ENTRY, provider, event DSU__OWN, event DSU__OWN), \
			    (DSU__OWN_OPERANDS), __VA_ARGS__)					\
	} while (0)

#define DSU__TAG dsu__flag

#define DSU__RECORD(tag, fields)								\
	{											\
		enum { dsu__fixed = 0 DSU__EACH(DSU__FIXED_SIZE, DSU__NOTHING, fields),		\
		       dsu__strings = 0 DSU__EACH(DSU__HAS_TAIL, DSU__NOTHING, fields),		\
		       dsu__head = 2 + (dsu__fixed + 3) / 4 };					\
		DSU__EACH(DSU__MEASURE, DSU__NOTHING, fields)					\
		uint32_t dsu__more = 0 DSU__EACH(DSU__TAIL_WORDS, DSU__NOTHING, fields);	\
		uint32_t dsu__at __attribute__((unused)) = 8;					\
		struct dsu__draft dsu__draft;							\
												\
		if (dsu__begin(&dsu__draft, dsu__head, dsu__strings, dsu__more)) {		\
			dsu__word *dsu__record = dsu__draft.record;				\
			dsu__word *dsu__tail __attribute__((unused)) = dsu__record + dsu__head;	\
												\
			DSU__EACH(DSU__PUT, DSU__NOTHING, fields)				\
			DSU__SET(dsu__draft.writer, cursor,					\
				 dsu__commit(dsu__record, (uint32_t)tag + 4 * dsu__more,	\
					     dsu__head + dsu__more));				\
		}										\
		DSU_PORT_INTERRUPTS_RESTORE(dsu__draft.saved);					\
	}

#define DSU__EMIT(key, provider, event, fields)							\
	dsu__describe_##key();									\
	DSU__RECORD(dsu__tag + DSU__ID_IN_SITE(provider, event, ), fields)

#define DSU__OWN_RECORD(provider, event, fields, flag, trailer, bytes)				\
	__asm__ __inline__ __volatile__(DSU__OWN_ASM(provider, event, fields, flag, trailer)	\
		: : DSU__FLAG_OPERANDS(fields), DSU__OWN_OPERANDS, [length] "n"(bytes));	\
	DSU__RECORD(dsu__flag + DSU__ID_IN_SITE(provider, event DSU__OWN, DSU__OWN_OPERANDS), fields)
#define DSU__COUNTER_EMIT(provider, event, fields)							\
	DSU__OWN_RECORD(provider, event, fields, DSU__OWN_FLAG_ASM(provider, event, fields, ""),	\
			DSU__COUNTER_TRAILER, 0)
#define DSU__LOG_EMIT(provider, text, fields)							\
	DSU__DESCRIBE_FORMAT((text))								\
	DSU__OWN_RECORD(provider, "log", fields, DSU__LOG_FLAG_ASM(provider, fields),		\
			DSU__LOG_TRAILER, dsu__length)

#define DSU__OPEN_SCOPE(provider, event, unique)						\
	DSU__IF_SET(DSU__OWN_FLAG(provider, event "__in", unique),				\
		DSU__ENTRIES_OF(DSU__SCOPE_ENTRIES, provider, event, event "__in" DSU__OWN),	\
		(DSU__OWN_OPERANDS),								\
		__asm__ __inline__ __volatile__(						\
			DSU__SCOPE_ASM(provider, event, DSU__OWN_FLAG_ASM(provider, event "__in", (), "")) \
			: : DSU__FLAG_OPERANDS(()), DSU__OWN_OPERANDS);				\
		dsu__begun = (uint32_t)dsu__flag +						\
			     DSU__ID_IN_SITE(provider, event "__in" DSU__OWN, DSU__OWN_OPERANDS); \
		DSU__RECORD(dsu__begun, ()))
/* clang-format on */

/* This is the tag of the begin. */
typedef uint32_t dsu__scope;
#define DSU__NO_SCOPE 0

DSU__INLINE void dsu__end_scope(const dsu__scope *dsu__begun)
{
	if (*dsu__begun)
		DSU__RECORD(*dsu__begun + DSU__ID_SLOT, ())
}

/* A string or an array has 16 bits among the fields, and a tail of words after them. */
#define DSU__FIXED_SIZE(after, kind, format, type, name) \
	+__extension__(DSU__WIDTH_##kind(type) ?: 2)
#define DSU__HAS_TAIL(after, kind, format, type, name) +!DSU__WIDTH_##kind(type)
#define DSU__WIDTH_INTEGER(type) sizeof(type)
#define DSU__WIDTH_FLOAT(type) sizeof(type)
#define DSU__WIDTH_STRING(type) 0
#define DSU__WIDTH_DSU_ARRAY(type) 0
#define DSU__WIDTH_DSU_ENUM(type) DSU__SIZE_OF(type)
#define DSU__WIDTH_DSU_ANY(type) DSU__SIZE_OF(type)

/* Where there are no bytes, the pointer need not be valid, so not even its word is read. */
DSU__INLINE uint32_t dsu__measure_of(const volatile void *dsu__start, uint32_t dsu__bytes)
{
	return dsu__bytes ? 4 * dsu__bytes + (uint32_t)((uintptr_t)dsu__start % 4) : 0;
}

DSU__INLINE uint32_t dsu__measure_up_to(const volatile char *dsu__text, uint32_t dsu__bound)
{
	if (dsu__bound >= DSU__STRING_REACH)
		return dsu__measure(dsu__text);
	return dsu__measure_of(dsu__text, dsu__bounded_length(dsu__text, dsu__bound));
}

/* These only declare. */
#define DSU__MEASURE(after, kind, format, type, name) \
	DSU__MEASURE_##kind(type, DSU__VALUE(name), name, dsu__measure##after)
#define DSU__MEASURE_INTEGER(type, value, name, measure)
#define DSU__MEASURE_FLOAT(type, value, name, measure)
#define DSU__MEASURE_DSU_ENUM(type, value, name, measure)
#define DSU__MEASURE_STRING(type, value, name, measure)                                          \
	const volatile char *dsu__text_##name = value ? (const volatile char *)value : "(null)"; \
	uint32_t measure = dsu__measure(dsu__text_##name);
#define DSU__MEASURE_DSU_ARRAY(type, value, name, measure)          \
	uint32_t dsu__head_##name = DSU__ARRAY_HEAD_OF(type, name); \
	uint32_t measure = dsu__measure_of(                         \
		dsu__elements_##name, dsu__head_##name % DSU__ARRAY_CUT * (uint32_t)sizeof(type));
#define DSU__MEASURE_DSU_ANY(type, value, name, measure)                                     \
	const char *dsu__text_##name = DSU__SIZE_OF(type) ? "" :                             \
				       value		  ? (const char *)(uintptr_t)value : \
							    "(null)";                                     \
	uint32_t measure = DSU__SIZE_OF(type) ?                                              \
				   0 :                                                       \
			   dsu__limit_##type == DSU__NO_LIMIT ?                              \
				   dsu__measure(dsu__text_##name) :                          \
				   dsu__measure_up_to(dsu__text_##name, dsu__bound_##type);

#define DSU__TAIL_WORDS(after, kind, format, type, name) DSU__TAIL_##kind(dsu__measure##after)
#define DSU__TAIL_INTEGER(measure)
#define DSU__TAIL_FLOAT(measure)
#define DSU__TAIL_DSU_ENUM(measure)
#define DSU__TAIL_STRING(measure) +DSU__STRING_WORDS(measure)
#define DSU__TAIL_DSU_ARRAY(measure) +DSU__STRING_WORDS(measure)
#define DSU__TAIL_DSU_ANY(measure) +DSU__STRING_WORDS(measure)

#define DSU__PUT(after, kind, format, type, name) \
	DSU__PUT_##kind(type, DSU__VALUE(name), name, dsu__measure##after)
#define DSU__PUT_BITS(size, bits)                                                          \
	dsu__put(dsu__record, dsu__at, size < 4 ? size : 4, (uint32_t)(bits));             \
	if (size == 8)                                                                     \
		dsu__put(dsu__record, dsu__at + 4, 4, (uint32_t)((uint64_t)(bits) >> 32)); \
	dsu__at += (uint32_t)size;
#define DSU__PUT_INTEGER(type, value, name, measure) \
	DSU__PUT_BITS(sizeof(type), (DSU__INTEGER(DSU__SCALAR(type)))value)
#define DSU__PUT_FLOAT(type, value, name, measure) DSU__PUT_BITS(sizeof(type), DSU__BITS(value))
#define DSU__PUT_DSU_ENUM(type, value, name, measure) \
	dsu__describe_##type();                       \
	DSU__PUT_BITS(DSU__SIZE_OF(type), (uint64_t)value)
#define DSU__PUT_STRING(type, value, name, measure) \
	DSU__PUT_BITS(2, measure) dsu__tail = dsu__copy(dsu__tail, dsu__text_##name, measure);
#define DSU__PUT_DSU_ARRAY(type, value, name, measure)                  \
	DSU__PUT_BITS(2, measure | (dsu__head_##name & DSU__ARRAY_CUT)) \
	dsu__tail = dsu__copy(dsu__tail, dsu__elements_##name, measure);
#define DSU__PUT_DSU_ANY(type, value, name, measure)        \
	if (DSU__SIZE_OF(type)) {                           \
		DSU__PUT_BITS(DSU__SIZE_OF(type), value)    \
	} else {                                            \
		DSU__PUT_STRING(type, value, name, measure) \
	}

/* Masked together with the switch's record, or a handler's anchor could name the old thread after it. */
DSU__INLINE void dsu__enter_thread(dsu__writer_handle dsu__writer, uint32_t dsu__thread)
{
	DSU__SET(dsu__writer, thread, dsu__thread);
	DSU__SET(dsu__writer, idle, 0);
}

/* Where no record tells of a switch, the next event's anchor does. */
DSU__INLINE void dsu__ask_for_anchor(dsu__writer_handle dsu__writer)
{
	__atomic_signal_fence(__ATOMIC_RELEASE);
	DSU__SET(dsu__writer, limit, (dsu__word *)0);
}

/* The host takes the thread from the event's field. */
DSU__INLINE void dsu__switch_with_event(uint32_t dsu__tag, uint32_t dsu__prev, uint32_t dsu__next)
{
	struct dsu__draft dsu__draft;

	if (dsu__begin(&dsu__draft, 4, 0, 0)) {
		dsu__draft.record[2] = dsu__prev;
		dsu__draft.record[3] = dsu__next;
		DSU__SET(dsu__draft.writer, cursor, dsu__commit(dsu__draft.record, dsu__tag, 4));
		dsu__enter_thread(dsu__draft.writer, dsu__next);
	} else {
		dsu__enter_thread(dsu__draft.writer, dsu__next);
		dsu__ask_for_anchor(dsu__draft.writer);
	}
	DSU_PORT_INTERRUPTS_RESTORE(dsu__draft.saved);
}

/*
 * This leaves a record of the thread. The next switch reuses that unless an event has come between,
 * so that a firmware whose tracepoints are off fills no buffer.
 */
DSU__INLINE void dsu__switch_without_event(uint32_t dsu__next)
{
	uintptr_t dsu__saved = DSU_PORT_INTERRUPTS_OFF();
	dsu__writer_handle dsu__writer = DSU__WRITER();
	int dsu__may_write = (int)DSU__MAY_WRITE(dsu__saved);
	dsu__word *dsu__record = DSU__GET(dsu__writer, cursor);
	dsu__word *dsu__limit = DSU__GET(dsu__writer, limit);

	dsu__enter_thread(dsu__writer, dsu__next);
	if (__builtin_expect(!dsu__may_write || dsu__record >= dsu__limit, 0)) {
		dsu__ask_for_anchor(dsu__writer);
	} else if (__builtin_expect(dsu__record == DSU__GET(dsu__writer, switched), 0)) {
		dsu__record[-1] = dsu__next;
		dsu__publish(dsu__record - 1, 4);
	} else {
		dsu__record[1] = dsu__next;
		dsu__record = dsu__commit(dsu__record, DSU__TAG_THREAD, 2);
		DSU__SET(dsu__writer, cursor, dsu__record);
		DSU__SET(dsu__writer, switched, dsu__record);
	}
	DSU_PORT_INTERRUPTS_RESTORE(dsu__saved);
}

/* clang-format off */
#define DSU__SWITCH(prev, next)									\
	do {											\
		uint32_t dsu__next = (next);							\
												\
		DSU__IF_ON(os_0_context_switch, "os", "context_switch",				\
			DSU__OUR(dsu__describe_os_0_context_switch)();				\
			DSU__OUR(dsu__switch_with_event)((uint32_t)dsu__flag +			\
				DSU__ID_IN_SITE("os", "context_switch", ), prev, dsu__next);)	\
		else										\
			DSU__OUR(dsu__switch_without_event)(dsu__next);				\
	} while (0)
/* clang-format on */

#define DSU__IS_IDLE() (dsu__writers[DSU_PORT_CORE()].idle != 0)
#define DSU__SET_IDLE(value) (*(volatile uint32_t *)&dsu__writers[DSU_PORT_CORE()].idle = (value))

#endif
