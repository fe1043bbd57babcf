// SPDX-License-Identifier: MIT
/* Calls CUDA's runtime, and prints each result. Without a GPU these are errors. */
#include <cuda_runtime_api.h>
#include <stdio.h>

#define SHOW(function, ...) printf("%s %d\n", #function, function(__VA_ARGS__))

int main(void)
{
	char text[64] = "";
	void *buffer = NULL;

	SHOW(cudaSetDevice, 0);
	SHOW(cudaMalloc, &buffer, 4096);
	SHOW(cudaMemcpy, buffer, text, sizeof(text), cudaMemcpyHostToDevice);
	SHOW(cudaLaunchKernel, text, (dim3){ 1, 2, 3 }, (dim3){ 4, 5, 6 }, NULL, 7, NULL);
	SHOW(cudaStreamSynchronize, NULL);
	SHOW(cudaFree, buffer);
	SHOW(cudaDeviceReset);
	return 0;
}
