# SPDX-License-Identifier: MIT
# The functions with variable arguments are in stdio.c.
BEGIN_MODULE
NAME stdio
DESC "The C library's streams"

FILE *fopen(const char *path, const char *mode)
FILE *fopen64(const char *path, const char *mode)
FILE *fdopen(int fd, const char *mode)
FILE *freopen(const char *path, const char *mode, FILE *stream)
FILE *freopen64(const char *path, const char *mode, FILE *stream)
FILE *tmpfile(void)
FILE *tmpfile64(void)
FILE *fmemopen(void *buffer, size_t size, const char *mode)
FILE *open_memstream(char **buffer, size_t *size)
FILE *popen(const char *command, const char *mode)
int pclose(FILE *stream)
int fclose(FILE *stream)
int fflush(FILE *stream)
int fflush_unlocked(FILE *stream)
int fseek(FILE *stream, long offset, int whence)
int fseeko(FILE *stream, off_t offset, int whence)
int fseeko64(FILE *stream, off64_t offset, int whence)
int fsetpos(FILE *stream, const fpos_t *position)
int fsetpos64(FILE *stream, const fpos64_t *position)
void rewind(FILE *stream)

size_t fread(void *buffer, size_t size, size_t count, FILE *stream)
size_t fread_unlocked(void *buffer, size_t size, size_t count, FILE *stream)
char *fgets(char *buffer, int size, FILE *stream)
char *fgets_unlocked(char *buffer, int size, FILE *stream)
int fgetc(FILE *stream)
int fgetc_unlocked(FILE *stream)
int getc(FILE *stream)
int getc_unlocked(FILE *stream)
int getchar(void)
int getchar_unlocked(void)
int ungetc(int character, FILE *stream)
ssize_t getline(char **line, size_t *size, FILE *stream)
ssize_t getdelim(char **line, size_t *size, int delimiter, FILE *stream)
ssize_t __getdelim(char **line, size_t *size, int delimiter, FILE *stream)

size_t fwrite(const void *buffer, size_t size, size_t count, FILE *stream)
size_t fwrite_unlocked(const void *buffer, size_t size, size_t count, FILE *stream)
int fputs(const char *text, FILE *stream)
int fputs_unlocked(const char *text, FILE *stream)
int puts(const char *text)
int fputc(int character, FILE *stream)
int fputc_unlocked(int character, FILE *stream)
int putc(int character, FILE *stream)
int putc_unlocked(int character, FILE *stream)
int putchar(int character)
int putchar_unlocked(int character)
int vprintf(const char *format, va_list list)
int vfprintf(FILE *stream, const char *format, va_list list)
int vdprintf(int fd, const char *format, va_list list)

# The inline forms of getc_unlocked() and putc_unlocked() call these when the buffer is used up.
int __uflow(FILE *stream)
int __overflow(FILE *stream, int character)

# What programs built before glibc 2.28 call for getc() and putc().
int _IO_getc(FILE *stream)
int _IO_putc(int character, FILE *stream)

# What programs built with _FORTIFY_SOURCE call instead.
size_t __fread_chk(void *buffer, size_t room, size_t size, size_t count, FILE *stream)
char *__fgets_chk(char *buffer, size_t room, int size, FILE *stream)
size_t __fread_unlocked_chk(void *buffer, size_t room, size_t size, size_t count, FILE *stream)
char *__fgets_unlocked_chk(char *buffer, size_t room, int size, FILE *stream)
int __vprintf_chk(int level, const char *format, va_list list)
int __vdprintf_chk(int fd, int level, const char *format, va_list list)
int __vfprintf_chk(FILE *stream, int level, const char *format, va_list list)
END_MODULE
