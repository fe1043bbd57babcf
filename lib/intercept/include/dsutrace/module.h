/* SPDX-License-Identifier: MIT */
/*
 * For the code that dsutrace plugin generates, and for the modules that come with dsutrace.
 * Only its structs and functions are kept from release to release, so that built modules go on
 * working. DSU_MODULE is the module's name, as a string.
 */
#ifndef DSUTRACE_MODULE_H
#define DSUTRACE_MODULE_H

#include <dlfcn.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

/* With its NUL. */
#define DSU_PROBE_STRING_SIZE 256
/* An ellipsis, U+2026, stands for what is cut off a string or a struct. */
#define DSU_PROBE_CUT_MARK "\xe2\x80\xa6"
#define DSU_PROBE_STRUCT_BYTES 64
#define DSU_PROBE_TRACKS 256

/* A function that a wrapper stands for. */
struct dsu_real {
	const char *symbol;
	void *address;
};

struct dsu_module {
	struct dsu_probe *const *probes, *const *end;
	struct dsu_real *const *reals, *const *reals_end;
	/* dlsym(RTLD_NEXT), which must be called from within the module. */
	void *(*find_next)(const char *symbol);
	int *resolved;
};

struct dsu_probe_field {
	const char *name;
	uint8_t type; /* as in a catalogue */
};

struct dsu_probe {
	uint32_t id, field_count;
	const char *name;
	const struct dsu_probe_field *fields;
	const struct dsu_module *module;
};

/* Events that are no thread's, such as those of a GPU's stream. It must stay where it is. */
struct dsu_probe_track {
	void *ring;
	uint32_t number; /* below DSU_PROBE_TRACKS */
};

void dsu_module_start(const struct dsu_module *module);
/* Gives its address. If no library has it, the process ends. */
void *dsu_module_find(const struct dsu_module *module, struct dsu_real *real);
/* @payload is followed by three zeroes. */
void dsu_probe_emit(const struct dsu_probe *probe, const void *payload, uint32_t size);
/* In the order of @ticks, and from one thread at a time. */
void dsu_probe_emit_on(const struct dsu_probe *probe, const void *payload, uint32_t size,
		       struct dsu_probe_track *track, uint64_t ticks);
uint64_t dsu_probe_ticks(void);
/* Count events that the module could not emit. */
void dsu_probe_lose(unsigned int events);
/* Says that events of this process are missing in unknown number, as dsu:untraced. */
void dsu_report_untraced(const char *reason);
/* Counts batches of events that another library holds back. Any left at the end is reported. */
void dsu_probe_hold(int change);
/* Tells whether the page of @address can be read. */
int dsu_probe_is_readable(const void *address);
/* @text may point anywhere. Gives the end. */
uint8_t *dsu_probe_put_string(uint8_t *at, const char *text);

#ifdef DSU_MODULE

#define DSU_HIDDEN __attribute__((visibility("hidden")))
#define DSU_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

extern struct dsu_probe *const __start_dsu_probes[] DSU_HIDDEN,
	*const __stop_dsu_probes[] DSU_HIDDEN;
extern struct dsu_real *const __start_dsu_reals[] DSU_HIDDEN, *const __stop_dsu_reals[] DSU_HIDDEN;
extern const struct dsu_module dsu_this_module DSU_HIDDEN;

/* Once in each module. */
#define DSU_DEFINE_MODULE(description)                                                     \
	static void *dsu_find_next(const char *symbol)                                     \
	{                                                                                  \
		/* In a tail call, dlsym() would not see who asks. */                      \
		void *volatile found = dlsym(RTLD_NEXT, symbol);                           \
                                                                                           \
		return found;                                                              \
	}                                                                                  \
	static int dsu_resolved;                                                           \
	const struct dsu_module dsu_this_module = { __start_dsu_probes, __stop_dsu_probes, \
						    __start_dsu_reals,	__stop_dsu_reals,  \
						    dsu_find_next,	&dsu_resolved };   \
	static const char dsu_description[]                                                \
		__attribute__((used, section(".dsu.module"))) = description;               \
	static __attribute__((constructor)) void dsu_start_module(void)                    \
	{                                                                                  \
		dsu_module_start(&dsu_this_module);                                        \
	}

/* After a wrapper's prototype. It has a name of its own in C, so no header's can disagree. */
#define DSU_EXPORT_AS(symbol) __asm__(symbol) __attribute__((visibility("default")))

/* Begins the definition of a wrapper, in which DSU_NEXT(@name) is the real function. */
#define DSU_WRAPPER(type, name, ...)                            \
	type dsu_wrap_##name(__VA_ARGS__) DSU_EXPORT_AS(#name); \
	type dsu_wrap_##name(__VA_ARGS__)
#define DSU_NEXT(name) DSU_REAL(dsu_wrap_##name, #name)

/* The function @symbol that @wrapper stands for. */
#define DSU_REAL(wrapper, symbol)                                                             \
	({                                                                                    \
		static struct dsu_real dsu_real = { symbol, NULL };                           \
		static struct dsu_real *const dsu_listed                                      \
			__attribute__((used, section("dsu_reals"))) = &dsu_real;              \
                                                                                              \
		(__typeof__(&wrapper))(__builtin_expect(!dsu_real.address, 0) ?               \
					       dsu_module_find(&dsu_this_module, &dsu_real) : \
					       dsu_real.address);                             \
	})

/* A field is a variable, and is named after it. Its type decides how it is kept. */
enum dsu_kept_as {
	DSU_AS_NUMBER,
	DSU_AS_POINTER,
	DSU_AS_FLOAT,
	DSU_AS_STRING,
	DSU_AS_BYTES,
};

/* clang-format off */
#define DSU__CLASS(x) __builtin_classify_type(x)
#define DSU__KEPT_AS(x)                                                                     \
	_Generic((x), const char *: DSU_AS_STRING, float: DSU_AS_FLOAT, double: DSU_AS_FLOAT, \
		 long double: DSU_AS_FLOAT,                                                 \
		 default: DSU__CLASS(x) == 5 ? DSU_AS_POINTER :                             \
			  DSU__CLASS(x) >= 1 && DSU__CLASS(x) <= 4 && DSU__SIZE(x) <= 8 ?   \
				DSU_AS_NUMBER : DSU_AS_BYTES)
#define DSU__IS_SIGNED(x) \
	_Generic((x), char: 1, signed char: 1, short: 1, int: 1, long: 1, long long: 1, default: 0)
#define DSU__PROBE_VALUE(x) \
	_Generic((x), long double: (double)_Generic((x), long double: (x), default: 0), default: (x))
/* clang-format on */
#define DSU__SIZE(x) sizeof(__typeof__(DSU__PROBE_VALUE(x)))
#define DSU__IS_TEXT(x) (DSU__KEPT_AS(x) >= DSU_AS_STRING)
#define DSU__PROBE_DESCRIBE(x)           \
	{ #x, DSU__IS_TEXT(x) ? 3 << 5 : \
				DSU__KEPT_AS(x) << 5 | DSU__IS_SIGNED(x) << 4 | DSU__SIZE(x) },
#define DSU__ROOM(x) +(DSU__IS_TEXT(x) ? DSU_PROBE_STRING_SIZE : DSU__SIZE(x))
#define DSU__PROBE_PUT(x)                                                                 \
	{                                                                                 \
		__auto_type dsu_value = DSU__PROBE_VALUE(x);                              \
                                                                                          \
		dsu_at = dsu_put_value(dsu_at, DSU__KEPT_AS(x), (const void *)&dsu_value, \
				       DSU__SIZE(x));                                     \
	}

static inline __attribute__((always_inline)) uint8_t *dsu_put_value(uint8_t *at, int kept_as,
								    const void *value, size_t size)
{
	if (kept_as == DSU_AS_STRING)
		return dsu_probe_put_string(at, *(const char *const *)value);
	if (kept_as != DSU_AS_BYTES)
		return (uint8_t *)__builtin_memcpy(at, value, size) + size;
	for (size_t i = 0; i < size && i < DSU_PROBE_STRUCT_BYTES; i++) {
		*at++ = "0123456789abcdef"[((const uint8_t *)value)[i] >> 4];
		*at++ = "0123456789abcdef"[((const uint8_t *)value)[i] & 15];
	}
	if (size > DSU_PROBE_STRUCT_BYTES)
		return (uint8_t *)__builtin_memcpy(at, DSU_PROBE_CUT_MARK,
						   sizeof(DSU_PROBE_CUT_MARK)) +
		       sizeof(DSU_PROBE_CUT_MARK);
	*at = '\0';
	return at + 1;
}

#define DSU__PROBE_EACH(f, ...) \
	DSU__PROBE_EACH_N(f, ##__VA_ARGS__, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)(f, ##__VA_ARGS__)
#define DSU__PROBE_EACH_N(f, a, b, c, d, e, g, h, i, j, k, n, ...) DSU__PROBE_EACH_##n
#define DSU__PROBE_EACH_0(f)
#define DSU__PROBE_EACH_1(f, x) f(x)
#define DSU__PROBE_EACH_2(f, x, ...) f(x) DSU__PROBE_EACH_1(f, __VA_ARGS__)
#define DSU__PROBE_EACH_3(f, x, ...) f(x) DSU__PROBE_EACH_2(f, __VA_ARGS__)
#define DSU__PROBE_EACH_4(f, x, ...) f(x) DSU__PROBE_EACH_3(f, __VA_ARGS__)
#define DSU__PROBE_EACH_5(f, x, ...) f(x) DSU__PROBE_EACH_4(f, __VA_ARGS__)
#define DSU__PROBE_EACH_6(f, x, ...) f(x) DSU__PROBE_EACH_5(f, __VA_ARGS__)
#define DSU__PROBE_EACH_7(f, x, ...) f(x) DSU__PROBE_EACH_6(f, __VA_ARGS__)
#define DSU__PROBE_EACH_8(f, x, ...) f(x) DSU__PROBE_EACH_7(f, __VA_ARGS__)
#define DSU__PROBE_EACH_9(f, x, ...) f(x) DSU__PROBE_EACH_8(f, __VA_ARGS__)
#define DSU__PROBE_EACH_10(f, x, ...) f(x) DSU__PROBE_EACH_9(f, __VA_ARGS__)

/* A pointer to the probe of the event DSU_MODULE:@event, with up to ten fields. */
#define DSU_PROBE(event, ...)                                                                  \
	({                                                                                     \
		static const struct dsu_probe_field dsu_fields[] = { DSU__PROBE_EACH(          \
			DSU__PROBE_DESCRIBE, ##__VA_ARGS__){ 0 } };                            \
		static struct dsu_probe dsu_probe = {                                          \
			0, sizeof(dsu_fields) / sizeof(*dsu_fields) - 1, DSU_MODULE ":" event, \
			dsu_fields, &dsu_this_module                                           \
		};                                                                             \
		static struct dsu_probe *const dsu_listed                                      \
			__attribute__((used, section("dsu_probes"))) = &dsu_probe;             \
		&dsu_probe;                                                                    \
	})

#define DSU__PACK(unused, ...)                                                                   \
	uint8_t dsu_payload[4 DSU__PROBE_EACH(DSU__ROOM, ##__VA_ARGS__)], *dsu_at = dsu_payload; \
                                                                                                 \
	DSU__PROBE_EACH(DSU__PROBE_PUT, ##__VA_ARGS__)                                           \
	__builtin_memset(dsu_at, 0, 4)

#define DSU_EMIT(event, ...)                                                 \
	do {                                                                 \
		DSU__PACK(0, ##__VA_ARGS__);                                 \
		dsu_probe_emit(DSU_PROBE(event, ##__VA_ARGS__), dsu_payload, \
			       dsu_at - dsu_payload);                        \
	} while (0)

#define DSU_EMIT_ON(track, ticks, event, ...)                                   \
	do {                                                                    \
		DSU__PACK(0, ##__VA_ARGS__);                                    \
		dsu_probe_emit_on(DSU_PROBE(event, ##__VA_ARGS__), dsu_payload, \
				  dsu_at - dsu_payload, track, ticks);          \
	} while (0)

#endif /* DSU_MODULE */
#endif
