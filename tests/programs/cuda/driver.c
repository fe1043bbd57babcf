// SPDX-License-Identifier: MIT
/*
 * driver [FAKE_CUPTI FAULT]: does what CUDA's driver does for a profiler when it starts, and then
 * runs the stand-in's work between two calls of fsync().
 */
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	const char *path = getenv("CUDA_INJECTION64_PATH");
	int (*start)(void) = path ? dlsym(dlopen(path, RTLD_NOW), "InitializeInjection") : NULL;
	void (*run_on_gpu)(const char *fault);

	printf("%d\n", start ? start() : -1);
	if (argc < 3)
		return 0;
	run_on_gpu = dlsym(dlopen(argv[1], RTLD_NOW), "run_on_gpu");
	fsync(-1);
	run_on_gpu(argv[2]);
	fsync(-1);
	if (!strcmp(argv[2], "_exit"))
		_exit(0);
	if (!strcmp(argv[2], "kill"))
		raise(SIGKILL);
	return 0;
}
