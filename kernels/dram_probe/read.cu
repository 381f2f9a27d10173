// Only reads. The sum of all words proves that each was loaded.
#include "../block_sum.cuh"

template <int Depth> __global__ void read_all(size_t vectors, const uint4* __restrict__ x, unsigned* total) {
    size_t first = (size_t)blockIdx.x * blockDim.x * Depth + threadIdx.x;
    unsigned sum = 0;
#pragma unroll
    for (int step = 0; step < Depth; ++step) {
        size_t i = first + step * blockDim.x;
        uint4 v = i < vectors ? __ldcs(x + i) : make_uint4(0, 0, 0, 0);
        sum += v.x + v.y + v.z + v.w;
    }
    add_block_to(total, sum);
}
