// Each row of the grid reads the whole array once more. __ldcg keeps the data out of L1.
#include "../block_sum.cuh"

template <int Depth> __global__ void reread(const uint4* __restrict__ x, unsigned* total) {
    const uint4* mine = x + blockIdx.x * blockDim.x * Depth + threadIdx.x;
    unsigned sum = 0;
#pragma unroll
    for (int step = 0; step < Depth; ++step) {
        uint4 v = __ldcg(mine + step * blockDim.x);
        sum += v.x + v.y + v.z + v.w;
    }
    add_block_to(total, sum);
}
