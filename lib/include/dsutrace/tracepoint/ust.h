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
#define DSU__NULL nullptr
extern "C" {
#else
#define DSU__NULL 0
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
	const volatile void *elements;
};

/* A label of an enumeration. */
struct dsu__ust_label {
	const char *name; /* NULL ends the list */
	int64_t value;
};

/* A site in C that declares its own tracepoint. The linker gathers those of a program or a library. */
struct dsu__ust_site {
	struct dsu__ust_handle handle;
	const char *provider, *event;
	const struct dsu__ust_field *fields;
	uintptr_t is_attached;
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
 * dsu__ust_attach_labelled() - Register a declaration that may have enumerations and arrays.
 * @handle: the handle that one source file has for the tracepoint
 * @provider: the name before the colon
 * @event: the name after it
 * @fields: the fields, up to one that has no name
 * @labels: for each field, its labels or NULL; or NULL if no field has any
 */
void dsu__ust_attach_labelled(struct dsu__ust_handle *handle, const char *provider,
			      const char *event, const struct dsu__ust_field *fields,
			      const struct dsu__ust_label *const *labels);

/**
 * dsu__ust_attach_sites() - Register or withdraw the sites of a program or a library, unless that is done.
 * @first: the first site
 * @end: the end of the last
 * @wanted: 1 to register them, and 0 to withdraw them
 */
void dsu__ust_attach_sites(struct dsu__ust_site *first, struct dsu__ust_site *end, int wanted);

/**
 * dsu__ust_detach() - Withdraw a declaration, from a destructor.
 * @handle: the handle that one source file has for the tracepoint
 */
void dsu__ust_detach(struct dsu__ust_handle *handle);

/**
 * dsu__ust_emit() - Record an event in each session that wants it.
 * @handle: the handle that one source file has for the tracepoint
 * @values: one value for each field; then a second for an array's head or a string's bound
 */
void dsu__ust_emit(const struct dsu__ust_handle *handle, const union dsu__ust_value *values);

#ifdef __cplusplus
}
#endif

static const int dsu__ust_off __attribute__((unused)) = 0;

/* clang-format off */

/* As in firmware, two different declarations define one symbol twice, and the link fails. */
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
#define DSU__OR_TYPE(after, kind, format, type, name) | DSU__TYPE(kind, format, type)
#define DSU__FORMAT_FIELD() { "format", DSU__FORMAT_STRING << DSU__TYPE_FORMAT_SHIFT },
#define DSU__FIELD_LIST(first, fields) { first() DSU__EACH(DSU__DESCRIBE, DSU__NOTHING, fields) { DSU__NULL, 0 } }

#define DSU__DEFINE_ENUM(it, ...)							\
	static const struct dsu__ust_label dsu__labels_##it[] __attribute__((unused)) = {	\
		DSU__EACH_LABEL(DSU__DESCRIBE_LABEL, it, __VA_ARGS__) { DSU__NULL, 0 }		\
	};
#define DSU__DESCRIBE_LABEL(it, label) { #label, (int64_t)(label) },
#define DSU__LABELS(after, kind, format, type, name) DSU__LABELS_##kind(type),
#define DSU__LABELS_INTEGER(type) DSU__NULL
#define DSU__LABELS_FLOAT(type) DSU__NULL
#define DSU__LABELS_STRING(type) DSU__NULL
#define DSU__LABELS_DSU_ARRAY(type) DSU__NULL
#define DSU__LABELS_DSU_ENUM(type) dsu__labels_##type

/* The priority lets the program's own constructors and destructors be traced. */
#define DSU__DEFINE(key, provider, event, fields)					\
	static struct dsu__ust_handle dsu__handle_##key = { &dsu__ust_off, DSU__NULL };		\
	static __attribute__((constructor(101))) void dsu__attach_##key(void)		\
	{										\
		const struct dsu__ust_field dsu__fields[] = DSU__FIELD_LIST(DSU__NOTHING, fields); \
		const struct dsu__ust_label *const dsu__labels[] = {			\
			DSU__EACH(DSU__LABELS, DSU__NOTHING, fields) DSU__NULL		\
		};									\
		DSU__CLAIM(provider "." event, fields)					\
		if ((0 DSU__EACH(DSU__OR_TYPE, DSU__NOTHING, fields)) & (DSU__TYPE_ENUM | DSU__TYPE_ARRAY)) \
			dsu__ust_attach_labelled(&dsu__handle_##key, provider, event, dsu__fields, \
						 dsu__labels);				\
		else									\
			dsu__ust_attach(&dsu__handle_##key, provider, event, dsu__fields); \
	}										\
	static __attribute__((destructor(101))) void dsu__detach_##key(void)		\
	{										\
		dsu__ust_detach(&dsu__handle_##key);					\
	}

/* @first may store a value before the fields'. */
#define DSU__RECORD(handle, first, fields)						\
	{										\
		union dsu__ust_value dsu__values[2 * DSU__COUNT fields + 2], *dsu__next = dsu__values; \
		first									\
		DSU__EACH(DSU__PUT, DSU__NOTHING, fields)				\
		dsu__next->integer = 0;							\
		dsu__ust_emit(handle, dsu__values);					\
	}

#define DSU__IS_ON(handle) __builtin_expect(*(const volatile int *)(handle)->enabled, 0)
#define DSU__EMIT(key, provider, event, fields) DSU__RECORD(&dsu__handle_##key, , fields)
#define DSU__SITE(key, provider, event, ...)						\
	do {										\
		if (DSU__IS_ON(&DSU__OUR(dsu__handle_##key))) {			\
			__VA_ARGS__							\
		}									\
	} while (0)

/* DSU__OWN_HANDLE() declares @name, a handle that is attached before main() as a declaration's is. */
#ifdef __cplusplus
extern "C++" {
/* A constant of one file's own could not serve a template that several files share. */
template <typename = void> struct __attribute__((visibility("hidden"))) dsu__ust_never { static const int off; };
template <typename T> const int dsu__ust_never<T>::off = 0;

/* In a template, each of the two compilers keeps the priority of only one kind of constructor. */
template <typename Site> struct __attribute__((visibility("hidden"))) dsu__ust_own {
	static dsu__ust_handle handle;
#ifdef __clang__
	__attribute__((constructor(101))) static void attach() { Site::attach(&handle); }
	__attribute__((destructor(101))) static void detach() { dsu__ust_detach(&handle); }
	static dsu__ust_handle *get() { return (void)&attach, (void)&detach, &handle; }
#else
	static dsu__ust_own attachment;

	dsu__ust_own() { Site::attach(&handle); }
	~dsu__ust_own() { dsu__ust_detach(&handle); }
	static dsu__ust_handle *get() { return (void)&attachment, &handle; }
#endif
};
template <typename Site> dsu__ust_handle dsu__ust_own<Site>::handle = { &dsu__ust_never<>::off, DSU__NULL };
#ifndef __clang__
template <typename Site> dsu__ust_own<Site> dsu__ust_own<Site>::attachment __attribute__((init_priority(101)));
#endif
}
#define DSU__OWN_HANDLE(name, provider, event, first, fields)				\
	struct name##_site {								\
		static void attach(dsu__ust_handle *dsu__to)				\
		{									\
			const dsu__ust_field dsu__fields[] = DSU__FIELD_LIST(first, fields); \
			dsu__ust_attach_labelled(dsu__to, provider, event, dsu__fields, DSU__NULL); \
		}									\
	};										\
	const dsu__ust_handle *name = dsu__ust_own<name##_site>::get();
#else
extern struct dsu__ust_site __start_dsu__sites[] __attribute__((weak, visibility("hidden")));
extern struct dsu__ust_site __stop_dsu__sites[] __attribute__((weak, visibility("hidden")));

static inline void dsu__attach_sites(void) { dsu__ust_attach_sites(__start_dsu__sites, __stop_dsu__sites, 1); }
static inline void dsu__detach_sites(void) { dsu__ust_attach_sites(__start_dsu__sites, __stop_dsu__sites, 0); }

/* A stated alignment keeps the compiler from leaving gaps in the section. */
#define DSU__IN_SECTION(name) __attribute__((section(name), aligned(sizeof(void *))))
#define DSU__OWN_HANDLE(name, provider, event, first, fields)				\
	static const struct dsu__ust_field name##_fields[] = DSU__FIELD_LIST(first, fields); \
	static struct dsu__ust_site name##_site DSU__IN_SECTION("dsu__sites") = {	\
		{ &dsu__ust_off, DSU__NULL }, provider, event, name##_fields, 0			\
	};										\
	static void (*name##_attach)(void) DSU__IN_SECTION(".init_array.00101")		\
		__attribute__((used)) = dsu__attach_sites;				\
	static void (*name##_detach)(void) DSU__IN_SECTION(".fini_array.00101")		\
		__attribute__((used)) = dsu__detach_sites;				\
	const struct dsu__ust_handle *name = &name##_site.handle;
#endif

#define DSU__OWN_SITE(provider, event, unique, first, fields, ...)			\
	do {										\
		DSU__OWN_HANDLE(dsu__own, provider, event, first, fields)		\
		if (DSU__IS_ON(dsu__own)) {						\
			__VA_ARGS__							\
		}									\
	} while (0)
#define DSU__COUNTER_EMIT(provider, event, fields) DSU__RECORD(dsu__own, , fields)
#define DSU__LOG_KEY(text, unique, fields)
#define DSU__LOG_EMIT(provider, text, fields) DSU__RECORD(dsu__own, dsu__next++->string = text;, fields)

#define DSU__OPEN_SCOPE(provider, event, unique)					\
	DSU__OWN_HANDLE(dsu__in, provider, event "__in", DSU__NOTHING, ())		\
	DSU__OWN_HANDLE(dsu__out, provider, event "__out", DSU__NOTHING, ())		\
	if (DSU__IS_ON(dsu__in)) {							\
		DSU__RECORD(dsu__in, , ())						\
		dsu__begun = dsu__out;							\
	}

/* clang-format on */

/* This is the handle of the end. */
typedef const struct dsu__ust_handle *dsu__scope;
#define DSU__NO_SCOPE DSU__NULL

DSU__INLINE void dsu__end_scope(const dsu__scope *dsu__begun)
{
	if (*dsu__begun && DSU__IS_ON(*dsu__begun))
		DSU__RECORD(*dsu__begun, , ())
}

#define DSU__PUT(after, kind, format, type, name) DSU__PUT_##kind(type, DSU__VALUE(name), name);
#define DSU__PUT_INTEGER(type, value, name) \
	dsu__next++->integer = (int64_t)(DSU__INTEGER(DSU__SCALAR(type)))value
#define DSU__PUT_FLOAT(type, value, name) dsu__next++->real = (double)value
#define DSU__PUT_STRING(type, value, name) dsu__next++->string = (const char *)value
#define DSU__PUT_DSU_ENUM(type, value, name)                                                   \
	dsu__next++->integer = DSU__SIZE_OF(type) == 8		   ? (int64_t)value :          \
			       dsu__code_##type & DSU__TYPE_SIGNED ? (int64_t)(int32_t)value : \
								     (int64_t)(uint32_t)value
#define DSU__PUT_DSU_ARRAY(type, value, name)         \
	dsu__next++->elements = dsu__elements_##name; \
	dsu__next++->integer = DSU__ARRAY_HEAD_OF(type, name)
#define DSU__PUT_DSU_ANY(type, value, name)                            \
	if (DSU__IS_FLOAT(type))                                       \
		dsu__next++->real = dsu__real_of(value, sizeof(type)); \
	else if (DSU__SIZE_OF(type))                                   \
		dsu__next++->integer = (int64_t)value;                 \
	else                                                           \
		dsu__next++->string = (const char *)(uintptr_t)value;  \
	if (dsu__code_##type & DSU__TYPE_BOUNDED)                      \
	dsu__next++->integer = (int32_t)dsu__bound_##type

DSU__INLINE double dsu__real_of(uint64_t dsu__bits, __SIZE_TYPE__ dsu__size)
{
	union {
		uint64_t bits;
		double twice;
		float single;
	} dsu__all = { dsu__bits };

	return dsu__size == sizeof(float) ? (double)dsu__all.single : dsu__all.twice;
}

#define DSU__SET_THREAD(thread) ((void)sizeof(thread))

#endif
