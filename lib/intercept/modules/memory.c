// SPDX-License-Identifier: MIT
#include <dsutrace/module.h>

/* A template would record where the address goes, and not the address. */
DSU_WRAPPER(int, posix_memalign, void **out, size_t alignment, size_t size)
{
	void *address;
	int result;

	DSU_EMIT("posix_memalign__in", alignment, size);
	result = DSU_NEXT(posix_memalign)(out, alignment, size);
	address = result ? NULL : *out;
	DSU_EMIT("posix_memalign__out", result, address);
	return result;
}
