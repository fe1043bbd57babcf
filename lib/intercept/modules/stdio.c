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

#define FORMAT(name, call, ...)             \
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
	FORMAT("printf", real_print()(stdout, format, list), format);
}

DSU_WRAPPER(int, fprintf, FILE *stream, const char *format, ...)
{
	FORMAT("fprintf", real_print()(stream, format, list), stream, format);
}

DSU_WRAPPER(int, __printf_chk, int level, const char *format, ...)
{
	FORMAT("printf", real_checked_print()(stdout, level, format, list), format);
}

DSU_WRAPPER(int, __fprintf_chk, FILE *stream, int level, const char *format, ...)
{
	FORMAT("fprintf", real_checked_print()(stream, level, format, list), stream, format);
}

DSU_WRAPPER(int, dprintf, int fd, const char *format, ...)
{
	FORMAT("dprintf", DSU_REAL(vdprintf, "vdprintf")(fd, format, list), fd, format);
}

DSU_WRAPPER(int, __dprintf_chk, int fd, int level, const char *format, ...)
{
	int (*real)(int, int, const char *, va_list) = DSU_REAL(*real, "__vdprintf_chk");

	FORMAT("dprintf", real(fd, level, format, list), fd, format);
}

/* Each edition of C has its own symbols, which @prefix names. */
#define SCANNERS(prefix)                                                                     \
	DSU_WRAPPER(int, prefix##fscanf, FILE *stream, const char *format, ...)              \
	{                                                                                    \
		FORMAT("fscanf", DSU_REAL(vfscanf, #prefix "vfscanf")(stream, format, list), \
		       stream, format);                                                      \
	}                                                                                    \
	DSU_WRAPPER(int, prefix##scanf, const char *format, ...)                             \
	{                                                                                    \
		FORMAT("scanf", DSU_REAL(vfscanf, #prefix "vfscanf")(stdin, format, list),   \
		       format);                                                              \
	}

/* clang-format off */
SCANNERS()
SCANNERS(__isoc99_)
#if __GLIBC_PREREQ(2, 38)
SCANNERS(__isoc23_)
#endif
