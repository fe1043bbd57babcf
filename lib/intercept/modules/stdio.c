// SPDX-License-Identifier: MIT
/* A template passes on only so many variable arguments; a va_list has them all. */
#include <stdio.h>
#include <dsutrace/module.h>

typedef int print_function(FILE *stream, const char *format, va_list list);
typedef int checked_print_function(FILE *stream, int level, const char *format, va_list list);

static print_function *real_print(void)
{
	return DSU_REAL(*(print_function *)NULL, "vfprintf");
}

static checked_print_function *real_checked_print(void)
{
	return DSU_REAL(*(checked_print_function *)NULL, "__vfprintf_chk");
}

#define PRINT(name, call, ...)              \
	va_list list;                       \
	int result;                         \
                                            \
	DSU_EMIT(name "__in", __VA_ARGS__); \
	va_start(list, format);             \
	result = call;                      \
	va_end(list);                       \
	DSU_EMIT(name "__out", result);     \
	return result

DSU_WRAPPER(int, printf, const char *format, ...)
{
	PRINT("printf", real_print()(stdout, format, list), format);
}

DSU_WRAPPER(int, fprintf, FILE *stream, const char *format, ...)
{
	PRINT("fprintf", real_print()(stream, format, list), stream, format);
}

DSU_WRAPPER(int, __printf_chk, int level, const char *format, ...)
{
	PRINT("printf", real_checked_print()(stdout, level, format, list), format);
}

DSU_WRAPPER(int, __fprintf_chk, FILE *stream, int level, const char *format, ...)
{
	PRINT("fprintf", real_checked_print()(stream, level, format, list), stream, format);
}
