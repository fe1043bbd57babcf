/* SPDX-License-Identifier: MIT */
/*
 * Private to <dsutrace/tracepoint.h>: sites in Linux programs. Each file that sees a declaration
 * hands it to libdsutrace-ust, which makes one LTTng-UST tracepoint of them all.
 */
#ifndef DSUTRACE_TRACEPOINT_UST_H
#define DSUTRACE_TRACEPOINT_UST_H

#pragma GCC system_header

/* Firmware is often built with a compiler for Linux. */
#if !__STDC_HOSTED__
__asm__(DSU__CLASH_ASM);
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Programs have these layouts compiled in, so they cannot change. */
struct dsu__ust_field {
	const char *name; /* NULL ends the list */
	uint32_t type;
};

struct dsu__ust_handle {
	const int *enabled;
	struct dsu__ust_event *event;
};

union dsu__ust_value {
	int64_t integer;
	double real;
	const char *string;
};

/**
 * dsu__ust_attach() - Register a declaration with LTTng-UST, from a constructor.
 * @handle: the handle that one source file has for the tracepoint
 * @provider: the name before the colon
 * @event: the name after it
 * @fields: the fields, up to one that has no name
 */
void dsu__ust_attach(struct dsu__ust_handle *handle, const char *provider, const char *event,
		     const struct dsu__ust_field *fields);

/**
 * dsu__ust_detach() - Withdraw a declaration, from a destructor.
 * @handle: the handle that one source file has for the tracepoint
 */
void dsu__ust_detach(struct dsu__ust_handle *handle);

/**
 * dsu__ust_emit() - Record an event in each session that wants it.
 * @handle: the handle that one source file has for the tracepoint
 * @values: one value for each field
 */
void dsu__ust_emit(const struct dsu__ust_handle *handle, const union dsu__ust_value *values);

#ifdef __cplusplus
}
#endif

static const int dsu__ust_off __attribute__((unused)) = 0;

/* clang-format off */

/* As in firmware, two different declarations define one symbol twice, and the link fails. */
#define DSU__GROUP_FIELD(after, kind, format, type, name) "." #name ".%c[t" #after "]"
#define DSU__TYPE_OPERAND(after, kind, format, type, name)				\
	[t##after] "n"(DSU__TYPE(kind, format, type)),
#define DSU__CLAIM_ASM(symbol, group)							\
	".ifndef .L" group "\n"								\
	".pushsection " DSU__SECTION_IDS ", \"G\", %%nobits, " group ", comdat\n"	\
	".globl " symbol "; .hidden " symbol "\n"					\
	symbol ": .L" group ": .skip 1\n"						\
	".popsection\n"									\
	".endif"
#define DSU__CLAIM(name, fields)							\
	__asm__ __volatile__(DSU__CLAIM_ASM("dsu_tracepoint." name,			\
		"dsu_declaration." name DSU__EACH(DSU__GROUP_FIELD, DSU__NOTHING, fields)) \
		: : DSU__EACH(DSU__TYPE_OPERAND, DSU__NOTHING, fields) "n"(0));

#define DSU__DESCRIBE(after, kind, format, type, name) { #name, DSU__TYPE(kind, format, type) },

/* The priority lets the program's own constructors and destructors be traced. */
#define DSU__DEFINE(key, provider, event, fields)					\
	static struct dsu__ust_handle dsu__handle_##key = { &dsu__ust_off, 0 };		\
	static __attribute__((constructor(101))) void dsu__attach_##key(void)		\
	{										\
		const struct dsu__ust_field dsu__fields[] = {				\
			DSU__EACH(DSU__DESCRIBE, DSU__NOTHING, fields) { 0, 0 }		\
		};									\
		DSU__CLAIM(provider "." event, fields)					\
		dsu__ust_attach(&dsu__handle_##key, provider, event, dsu__fields);	\
	}										\
	static __attribute__((destructor(101))) void dsu__detach_##key(void)		\
	{										\
		dsu__ust_detach(&dsu__handle_##key);					\
	}

#define DSU__EMIT(key, provider, event, fields)						\
	union dsu__ust_value dsu__values[DSU_MAX_FIELDS + 1], *dsu__next = dsu__values;	\
	DSU__EACH(DSU__PUT, DSU__NOTHING, fields)					\
	dsu__next->integer = 0;								\
	dsu__ust_emit(&dsu__handle_##key, dsu__values);

#define DSU__SITE(key, provider, event, ...)						\
	do {										\
		if (__builtin_expect(*(const volatile int *)dsu__handle_##key.enabled, 0)) { \
			__VA_ARGS__							\
		}									\
	} while (0)

/* clang-format on */

#define DSU__PUT(after, kind, format, type, name) DSU__PUT_##kind(type, DSU__VALUE(name));
#define DSU__PUT_INTEGER(type, value) dsu__next++->integer = (int64_t)(DSU__INTEGER(type))value
#define DSU__PUT_FLOAT(type, value) dsu__next++->real = value
#define DSU__PUT_STRING(type, value) dsu__next++->string = (const char *)value

#define DSU__SET_THREAD(thread) ((void)sizeof(thread))

#endif
