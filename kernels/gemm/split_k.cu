// Splits k among blockIdx.z, for a c with too few tiles to fill the card. add_up.cu then makes c from the parts.
#include "../parts.cuh"
#include "pipelined.cuh"

template <int Rows, int Columns, int Vector>
__global__ void __launch_bounds__(Threads, Tiling<Rows, Columns, Vector>::Largest ? 1 : 2)
split_k(int m, int n, int k, const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ sums) {
    Part<Tiling<Rows, Columns, Vector>::Depth> part(k, blockIdx.z, gridDim.z);
    make_tile<Rows, Columns, Vector>(m, n, part.length, k, 1.0f, a + part.first, b + (size_t)part.first * n, 0.0f,
                                     sums + (size_t)blockIdx.z * m * n);
}
