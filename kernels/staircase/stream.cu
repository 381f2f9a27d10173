// Each block sums its own slice of a large array. All blocks share one memory system, so the last few run faster.
#include "../block_sum.cuh"

extern "C" __global__ void stream(int vectors, const uint4* __restrict__ x, unsigned* total) {
    const uint4* mine = x + (size_t)blockIdx.x * vectors;
    unsigned sum = 0;
#pragma unroll 4
    for (int i = threadIdx.x; i < vectors; i += blockDim.x) {
        uint4 v = mine[i];
        sum += v.x + v.y + v.z + v.w;
    }
    add_block_to(total, sum);
}
