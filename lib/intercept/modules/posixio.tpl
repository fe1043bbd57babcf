# SPDX-License-Identifier: MIT
BEGIN_MODULE
NAME posixio
DESC "Opening, reading, writing and waiting for descriptors"

BEGIN_INCLUDE
#include <poll.h>
#include <sys/select.h>
#include <sys/uio.h>
END_INCLUDE

# The mode is there only with O_CREAT or O_TMPFILE.
int open(const char *path, int flags, ...)
int open64(const char *path, int flags, ...)
int openat(int dirfd, const char *path, int flags, ...)
int openat64(int dirfd, const char *path, int flags, ...)
int creat(const char *path, mode_t mode)
int creat64(const char *path, mode_t mode)
int close(int fd)
int dup(int fd)
int dup2(int fd, int to)
int dup3(int fd, int to, int flags)

ssize_t read(int fd, void *buffer, size_t size)
ssize_t pread(int fd, void *buffer, size_t size, off_t offset)
ssize_t pread64(int fd, void *buffer, size_t size, off64_t offset)
ssize_t readv(int fd, const struct iovec *parts, int count)
ssize_t preadv(int fd, const struct iovec *parts, int count, off_t offset)
ssize_t preadv64(int fd, const struct iovec *parts, int count, off64_t offset)

ssize_t write(int fd, const void *buffer, size_t size)
ssize_t pwrite(int fd, const void *buffer, size_t size, off_t offset)
ssize_t pwrite64(int fd, const void *buffer, size_t size, off64_t offset)
ssize_t writev(int fd, const struct iovec *parts, int count)
ssize_t pwritev(int fd, const struct iovec *parts, int count, off_t offset)
ssize_t pwritev64(int fd, const struct iovec *parts, int count, off64_t offset)

off_t lseek(int fd, off_t offset, int whence)
off64_t lseek64(int fd, off64_t offset, int whence)
int ftruncate(int fd, off_t size)
int ftruncate64(int fd, off64_t size)
int fsync(int fd)
int fdatasync(int fd)

int poll(struct pollfd *fds, nfds_t count, int timeout_ms)
int select(int count, fd_set *readable, fd_set *writable, fd_set *exceptional, struct timeval *timeout)

# What programs built with _FORTIFY_SOURCE call instead.
int __open_2(const char *path, int flags)
int __open64_2(const char *path, int flags)
int __openat_2(int dirfd, const char *path, int flags)
int __openat64_2(int dirfd, const char *path, int flags)
ssize_t __read_chk(int fd, void *buffer, size_t size, size_t room)
ssize_t __pread_chk(int fd, void *buffer, size_t size, off_t offset, size_t room)
ssize_t __pread64_chk(int fd, void *buffer, size_t size, off64_t offset, size_t room)
int __poll_chk(struct pollfd *fds, nfds_t count, int timeout_ms, size_t room)
END_MODULE
