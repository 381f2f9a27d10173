// A block for each row of c, whose threads stride along it. Reuse is as poor as before, and the grid is only m blocks.
#include "scale.cuh"

extern "C" __global__ void row_strip(int n, int k, float alpha, const float* __restrict__ a,
                                     const float* __restrict__ b, float beta, float* __restrict__ c) {
    size_t row = blockIdx.x;
    for (int column = threadIdx.x; column < n; column += blockDim.x) {
        float sum = 0.0f;
        for (int i = 0; i < k; ++i) sum += a[row * k + i] * b[(size_t)i * n + column];
        scale_into(c + row * n + column, alpha, sum, beta);
    }
}
