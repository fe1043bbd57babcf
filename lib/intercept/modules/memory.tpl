# SPDX-License-Identifier: MIT
# posix_memalign() is in memory.c.
BEGIN_MODULE
NAME memory
DESC "Allocating and mapping memory"

void *malloc(size_t size)
void *calloc(size_t count, size_t size)
void *realloc(void *address, size_t size)
void *aligned_alloc(size_t alignment, size_t size)
void *memalign(size_t alignment, size_t size)
void *valloc(size_t size)
void *pvalloc(size_t size)
void free(void *address)

void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
void *mmap64(void *address, size_t size, int protection, int flags, int fd, off64_t offset)
void *mremap(void *address, size_t old_size, size_t size, int flags, ...)
int munmap(void *address, size_t size)
END_MODULE
