# SPDX-License-Identifier: MIT
BEGIN_MODULE
NAME posixio
DESC "Opening, reading, writing and waiting for descriptors"
RECORD_ERRNO

BEGIN_INCLUDE
#include <poll.h>
#include <sys/eventfd.h>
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
int mkstemp(char *pattern)
int mkstemp64(char *pattern)
int mkstemps(char *pattern, int suffix_length)
int mkstemps64(char *pattern, int suffix_length)
int mkostemp(char *pattern, int flags)
int mkostemp64(char *pattern, int flags)
int mkostemps(char *pattern, int suffix_length, int flags)
int mkostemps64(char *pattern, int suffix_length, int flags)
int memfd_create(const char *name, unsigned int flags)
int eventfd(unsigned int count, int flags)
int pipe(int *fds)
int pipe2(int *fds, int flags)
int close(int fd)
int close_range(unsigned int first, unsigned int last, int flags)
void closefrom(int first)
int dup(int fd)
int dup2(int fd, int to)
int dup3(int fd, int to, int flags)
int fcntl(int fd, int command, ...)
int fcntl64(int fd, int command, ...)
int flock(int fd, int operation)
int lockf(int fd, int command, off_t size)
int lockf64(int fd, int command, off64_t size)

ssize_t read(int fd, void *buffer, size_t size)
ssize_t pread(int fd, void *buffer, size_t size, off_t offset)
ssize_t pread64(int fd, void *buffer, size_t size, off64_t offset)
ssize_t readv(int fd, const struct iovec *parts, int count)
ssize_t preadv(int fd, const struct iovec *parts, int count, off_t offset)
ssize_t preadv64(int fd, const struct iovec *parts, int count, off64_t offset)
ssize_t preadv2(int fd, const struct iovec *parts, int count, off_t offset, int flags)
ssize_t preadv64v2(int fd, const struct iovec *parts, int count, off64_t offset, int flags)
int eventfd_read(int fd, eventfd_t *value)

ssize_t write(int fd, const void *buffer, size_t size)
ssize_t pwrite(int fd, const void *buffer, size_t size, off_t offset)
ssize_t pwrite64(int fd, const void *buffer, size_t size, off64_t offset)
ssize_t writev(int fd, const struct iovec *parts, int count)
ssize_t pwritev(int fd, const struct iovec *parts, int count, off_t offset)
ssize_t pwritev64(int fd, const struct iovec *parts, int count, off64_t offset)
ssize_t pwritev2(int fd, const struct iovec *parts, int count, off_t offset, int flags)
ssize_t pwritev64v2(int fd, const struct iovec *parts, int count, off64_t offset, int flags)
int eventfd_write(int fd, eventfd_t value)

ssize_t sendfile(int to, int from, off_t *offset, size_t size)
ssize_t sendfile64(int to, int from, off64_t *offset, size_t size)
ssize_t copy_file_range(int from, off64_t *from_offset, int to, off64_t *to_offset, size_t size, unsigned int flags)
ssize_t splice(int from, off64_t *from_offset, int to, off64_t *to_offset, size_t size, unsigned int flags)
ssize_t vmsplice(int fd, const struct iovec *parts, size_t count, unsigned int flags)

off_t lseek(int fd, off_t offset, int whence)
off64_t lseek64(int fd, off64_t offset, int whence)
int ftruncate(int fd, off_t size)
int ftruncate64(int fd, off64_t size)
int fallocate(int fd, int mode, off_t offset, off_t size)
int fallocate64(int fd, int mode, off64_t offset, off64_t size)
int posix_fallocate(int fd, off_t offset, off_t size)
int posix_fallocate64(int fd, off64_t offset, off64_t size)
int fsync(int fd)
int fdatasync(int fd)
int sync_file_range(int fd, off64_t offset, off64_t size, unsigned int flags)
int syncfs(int fd)
void sync(void)

int poll(struct pollfd *fds, nfds_t count, int timeout_ms)
int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask)
int select(int count, fd_set *readable, fd_set *writable, fd_set *exceptional, struct timeval *timeout)
int pselect(int count, fd_set *readable, fd_set *writable, fd_set *exceptional, const struct timespec *timeout,
	    const sigset_t *mask)

# What programs built with _FORTIFY_SOURCE call instead.
int __open_2(const char *path, int flags)
int __open64_2(const char *path, int flags)
int __openat_2(int dirfd, const char *path, int flags)
int __openat64_2(int dirfd, const char *path, int flags)
ssize_t __read_chk(int fd, void *buffer, size_t size, size_t room)
ssize_t __pread_chk(int fd, void *buffer, size_t size, off_t offset, size_t room)
ssize_t __pread64_chk(int fd, void *buffer, size_t size, off64_t offset, size_t room)
int __poll_chk(struct pollfd *fds, nfds_t count, int timeout_ms, size_t room)
int __ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask, size_t room)
END_MODULE
