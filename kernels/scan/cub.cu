// CUB's own scan.
#include <cub/device/device_scan.cuh>

template <class T> cudaError_t inclusive_sum(unsigned n, const T* x, T* y, void* workspace, size_t room, cudaStream_t stream) {
    return cub::DeviceScan::InclusiveSum(workspace, room, x, y, n, stream);
}
