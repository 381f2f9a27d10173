// NVIDIA's own occupancy calculator, callable from ctypes.
#include <cuda_occupancy.h>

extern "C" int blocks_per_sm(const int* v) {
    cudaOccDeviceProp card;
    card.computeMajor = v[0];
    card.computeMinor = v[1];
    card.maxThreadsPerMultiprocessor = v[2];
    card.sharedMemPerMultiprocessor = v[3];
    card.sharedMemPerBlockOptin = v[4];
    card.reservedSharedMemPerBlock = v[5];
    card.maxThreadsPerBlock = 1024;
    card.regsPerBlock = card.regsPerMultiprocessor = 65536;
    card.warpSize = 32;
    card.sharedMemPerBlock = 48 * 1024;
    card.numSms = 1;

    cudaOccFuncAttributes kernel;
    kernel.maxThreadsPerBlock = 1024;
    kernel.numRegs = v[6];
    kernel.sharedSizeBytes = v[7];
    kernel.numBlockBarriers = v[8];
    kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
    kernel.maxDynamicSharedSizeBytes = v[4] - v[7];

    cudaOccDeviceState state;
    cudaOccResult result;
    if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &card, &kernel, &state, v[9], v[10])) return -1;
    return result.activeBlocksPerMultiprocessor;
}
