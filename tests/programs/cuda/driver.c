// SPDX-License-Identifier: MIT
/* Does what CUDA's driver does for a profiler when it starts. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
	const char *path = getenv("CUDA_INJECTION64_PATH");
	int (*start)(void) = path ? dlsym(dlopen(path, RTLD_NOW), "InitializeInjection") : NULL;

	printf("%d\n", start ? start() : -1);
	return 0;
}
