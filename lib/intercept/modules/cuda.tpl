# SPDX-License-Identifier: MIT
# Allocations and launches are in cuda.c, and what runs on the GPU in the other C files.
BEGIN_MODULE
NAME cuda
DESC "CUDA's runtime calls, and the GPU's kernels and copies"

BEGIN_INCLUDE
#include <cuda_runtime_api.h>
END_INCLUDE

cudaError_t cudaGetDeviceCount(int *count)
cudaError_t cudaSetDevice(int device)
cudaError_t cudaDeviceSynchronize(void)

cudaError_t cudaFree(void *address)
cudaError_t cudaFreeHost(void *address)
cudaError_t cudaHostRegister(void *address, size_t size, unsigned int flags)
cudaError_t cudaHostUnregister(void *address)
cudaError_t cudaMemcpyPeer(void *to, int to_device, const void *from, int from_device, size_t size)
cudaError_t cudaMemcpyPeerAsync(void *to, int to_device, const void *from, int from_device, size_t size,
				cudaStream_t stream)

cudaError_t cudaStreamCreate(cudaStream_t *stream)
cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned int flags)
cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned int flags, int priority)
cudaError_t cudaStreamDestroy(cudaStream_t stream)
cudaError_t cudaEventSynchronize(cudaEvent_t event)

cudaError_t cudaMemcpy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind)
cudaError_t cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
		size_t height, enum cudaMemcpyKind kind)
cudaError_t cudaMemcpy3D(const struct cudaMemcpy3DParms *parameters)
cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *from, size_t size, size_t offset,
		enum cudaMemcpyKind kind)
cudaError_t cudaMemcpyFromSymbol(void *to, const void *symbol, size_t size, size_t offset,
		enum cudaMemcpyKind kind)
cudaError_t cudaMemset(void *address, int value, size_t size)
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, enum cudaMemcpyKind kind,
		cudaStream_t stream)
cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
		size_t height, enum cudaMemcpyKind kind, cudaStream_t stream)
cudaError_t cudaMemcpy3DAsync(const struct cudaMemcpy3DParms *parameters, cudaStream_t stream)
cudaError_t cudaMemcpyToSymbolAsync(const void *symbol, const void *from, size_t size, size_t offset,
		enum cudaMemcpyKind kind, cudaStream_t stream)
cudaError_t cudaMemcpyFromSymbolAsync(void *to, const void *symbol, size_t size, size_t offset,
		enum cudaMemcpyKind kind, cudaStream_t stream)
cudaError_t cudaMemsetAsync(void *address, int value, size_t size, cudaStream_t stream)
cudaError_t cudaFreeAsync(void *address, cudaStream_t stream)
cudaError_t cudaStreamSynchronize(cudaStream_t stream)
cudaError_t cudaStreamQuery(cudaStream_t stream)
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned int flags)
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned int flags)
cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream)
cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *data)
cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *configuration, const void *function,
		void **arguments)

# What nvcc --default-stream per-thread calls instead.
cudaError_t cudaMemcpy_ptds(void *to, const void *from, size_t size, enum cudaMemcpyKind kind)
cudaError_t cudaMemcpy2D_ptds(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
		size_t height, enum cudaMemcpyKind kind)
cudaError_t cudaMemcpy3D_ptds(const struct cudaMemcpy3DParms *parameters)
cudaError_t cudaMemcpyToSymbol_ptds(const void *symbol, const void *from, size_t size, size_t offset,
		enum cudaMemcpyKind kind)
cudaError_t cudaMemcpyFromSymbol_ptds(void *to, const void *symbol, size_t size, size_t offset,
		enum cudaMemcpyKind kind)
cudaError_t cudaMemset_ptds(void *address, int value, size_t size)
cudaError_t cudaMemcpyAsync_ptsz(void *to, const void *from, size_t size, enum cudaMemcpyKind kind,
		cudaStream_t stream)
cudaError_t cudaMemcpy2DAsync_ptsz(void *to, size_t to_pitch, const void *from, size_t from_pitch,
		size_t width, size_t height, enum cudaMemcpyKind kind, cudaStream_t stream)
cudaError_t cudaMemcpy3DAsync_ptsz(const struct cudaMemcpy3DParms *parameters, cudaStream_t stream)
cudaError_t cudaMemcpyToSymbolAsync_ptsz(const void *symbol, const void *from, size_t size, size_t offset,
		enum cudaMemcpyKind kind, cudaStream_t stream)
cudaError_t cudaMemcpyFromSymbolAsync_ptsz(void *to, const void *symbol, size_t size, size_t offset,
		enum cudaMemcpyKind kind, cudaStream_t stream)
cudaError_t cudaMemsetAsync_ptsz(void *address, int value, size_t size, cudaStream_t stream)
cudaError_t cudaFreeAsync_ptsz(void *address, cudaStream_t stream)
cudaError_t cudaStreamSynchronize_ptsz(cudaStream_t stream)
cudaError_t cudaStreamQuery_ptsz(cudaStream_t stream)
cudaError_t cudaStreamWaitEvent_ptsz(cudaStream_t stream, cudaEvent_t event, unsigned int flags)
cudaError_t cudaEventRecord_ptsz(cudaEvent_t event, cudaStream_t stream)
cudaError_t cudaEventRecordWithFlags_ptsz(cudaEvent_t event, cudaStream_t stream, unsigned int flags)
cudaError_t cudaGraphLaunch_ptsz(cudaGraphExec_t graph, cudaStream_t stream)
cudaError_t cudaLaunchHostFunc_ptsz(cudaStream_t stream, cudaHostFn_t function, void *data)
cudaError_t cudaLaunchKernelExC_ptsz(const cudaLaunchConfig_t *configuration, const void *function,
		void **arguments)
END_MODULE
