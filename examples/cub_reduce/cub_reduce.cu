#include <cub/device/device_reduce.cuh>

cudaError_t sum(int n, const float* x, float* total, void* workspace, size_t room, cudaStream_t stream) {
    auto add = [] __host__ __device__(float a, float b) { return a + b; };
    return cub::DeviceReduce::Reduce(workspace, room, x, total, n, add, 0.0f, stream);
}
