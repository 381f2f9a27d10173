// Fixes the tile's width at compile time, so the inner loop unrolls and its addresses become constants.
template <int Width>
__global__ void tiled(int m, int n, int k, float alpha, const float* __restrict__ a, const float* __restrict__ b,
                      float beta, float* __restrict__ c) {
    __shared__ float a_tile[Width][Width];
    __shared__ float b_tile[Width][Width];
    int x = threadIdx.x, y = threadIdx.y;
    size_t row = blockIdx.y * Width + y;
    size_t column = blockIdx.x * Width + x;

    float sum = 0.0f;
    for (int start = 0; start < k; start += Width) {
        a_tile[y][x] = row < m && start + x < k ? a[row * k + start + x] : 0.0f;
        b_tile[y][x] = start + y < k && column < n ? b[(size_t)(start + y) * n + column] : 0.0f;
        __syncthreads();
#pragma unroll
        for (int i = 0; i < Width; ++i) sum += a_tile[y][i] * b_tile[i][x];
        __syncthreads();
    }
    if (row < m && column < n) {
        float* out = c + row * n + column;
        *out = beta == 0.0f ? alpha * sum : alpha * sum + beta * *out;
    }
}
