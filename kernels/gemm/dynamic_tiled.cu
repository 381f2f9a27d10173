// Adds shared memory: a block stages one square tile of a and one of b, so each global load serves a row of threads.
// The tile's width is the block's, known only at run time, so the inner loop pays for its own addressing.
#include "scale.cuh"

extern "C" __global__ void dynamic_tiled(int m, int n, int k, float alpha, const float* __restrict__ a,
                                         const float* __restrict__ b, float beta, float* __restrict__ c) {
    extern __shared__ float tiles[];
    int width = blockDim.x, x = threadIdx.x, y = threadIdx.y;
    float *a_tile = tiles, *b_tile = tiles + width * width;
    size_t row = blockIdx.y * width + y;
    size_t column = blockIdx.x * width + x;

    float sum = 0.0f;
    for (int start = 0; start < k; start += width) {
        // Zeros beyond the edges keep ragged sizes right, and let every thread reach the barriers.
        a_tile[y * width + x] = row < m && start + x < k ? a[row * k + start + x] : 0.0f;
        b_tile[y * width + x] = start + y < k && column < n ? b[(size_t)(start + y) * n + column] : 0.0f;
        __syncthreads();
        for (int i = 0; i < width; ++i) sum += a_tile[y * width + i] * b_tile[i * width + x];
        __syncthreads();
    }
    if (row < m && column < n) scale_into(c + row * n + column, alpha, sum, beta);
}
