// Adds wide loads and warp shuffles: a thread sums 16 floats in registers, and a block needs only one barrier.
#include "../block_sum.cuh"

constexpr int Loads = 4;

extern "C" __global__ void shuffles(long long n, const float* __restrict__ x, float* total) {
    long long first = (long long)blockIdx.x * blockDim.x * Loads + threadIdx.x, vectors = n / 4;
    float sum = first < n % 4 ? x[4 * vectors + first] : 0.0f;
#pragma unroll
    for (int load = 0; load < Loads; ++load) {
        long long i = first + load * blockDim.x;
        float4 v = i < vectors ? __ldcs(reinterpret_cast<const float4*>(x) + i) : make_float4(0, 0, 0, 0);
        sum += (v.x + v.y) + (v.z + v.w);
    }
    add_block_to(total, sum);
}
