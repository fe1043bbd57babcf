// SPDX-License-Identifier: MIT
/* A template would record where an address goes and not the address, and a dim3 as bytes. */
#include <cuda_runtime_api.h>
#include <dsutrace/module.h>

#define LIST(...) __VA_ARGS__

/* Its parameters and arguments are those after the size. */
#define ALLOCATION(name, parameters, ...)                                       \
	DSU_WRAPPER(cudaError_t, name, void **out, size_t size LIST parameters) \
	{                                                                       \
		cudaError_t result;                                             \
		void *address;                                                  \
                                                                                \
		DSU_EMIT(#name "__in", size, ##__VA_ARGS__);                    \
		result = DSU_NEXT(name)(out, size, ##__VA_ARGS__);              \
		address = result || !out ? NULL : *out;                         \
		DSU_EMIT(#name "__out", result, address);                       \
		return result;                                                  \
	}

#define LAUNCH(name)                                                                       \
	DSU_WRAPPER(cudaError_t, name, const void *function, dim3 grid, dim3 block,        \
		    void **arguments, size_t shared, cudaStream_t stream)                  \
	{                                                                                  \
		unsigned int grid_x = grid.x, grid_y = grid.y, grid_z = grid.z;            \
		unsigned int block_x = block.x, block_y = block.y, block_z = block.z;      \
		cudaError_t result;                                                        \
                                                                                           \
		DSU_EMIT(#name "__in", function, grid_x, grid_y, grid_z, block_x, block_y, \
			 block_z, shared, stream);                                         \
		result = DSU_NEXT(name)(function, grid, block, arguments, shared, stream); \
		DSU_EMIT(#name "__out", result);                                           \
		return result;                                                             \
	}

/* clang-format off */
ALLOCATION(cudaMalloc, ())
ALLOCATION(cudaMallocHost, ())
ALLOCATION(cudaHostAlloc, (, unsigned int flags), flags)
ALLOCATION(cudaMallocManaged, (, unsigned int flags), flags)
ALLOCATION(cudaMallocAsync, (, cudaStream_t stream), stream)
ALLOCATION(cudaMallocAsync_ptsz, (, cudaStream_t stream), stream)
LAUNCH(cudaLaunchKernel)
LAUNCH(cudaLaunchKernel_ptsz)
LAUNCH(cudaLaunchCooperativeKernel)
LAUNCH(cudaLaunchCooperativeKernel_ptsz)
LAUNCH(__cudaLaunchKernel)
LAUNCH(__cudaLaunchKernel_ptsz)
