// SPDX-License-Identifier: MIT
/* Stands in for libcuda, of the version that -DVERSION gives. */
#include <cuda.h>

#ifndef VERSION
#define VERSION CUDA_VERSION
#endif

CUresult cuDriverGetVersion(int *version)
{
	*version = VERSION;
	return CUDA_SUCCESS;
}
