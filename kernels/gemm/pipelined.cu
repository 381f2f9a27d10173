// Adds a pipeline, and a tile for each warp. Asynchronous copies fill later stages of shared memory while this one is
// multiplied, and registers are filled one step ahead, so that the FMA units wait for neither.
#include "pipelined.cuh"

template <int Rows, int Columns, int Vector>
__global__ void __launch_bounds__(Threads, Tiling<Rows, Columns, Vector>::Largest ? 1 : 2)
pipelined(int m, int n, int k, float alpha, const float* __restrict__ a, const float* __restrict__ b, float beta,
          float* __restrict__ c) {
    make_tile<Rows, Columns, Vector>(m, n, k, k, alpha, a, b, beta, c);
}
